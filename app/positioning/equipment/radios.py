"""Which addresses belong to one access point. It derives one for each band and network from its own."""

from collections.abc import Iterable, Mapping

from hereabouts.wire.transmitters import is_mac_address

_LOCAL_BIT = 0x02


def radio_of(address: str) -> str:
    """What a canonical address has in common with its siblings: all but the first byte and the last four bits."""
    return address[3:-1] if is_mac_address(address) else address


def same_radio(a: str, b: str) -> bool:
    """Makers count up in the last four bits, or make the address a local one and vary its first byte."""
    if a == b or radio_of(a) != radio_of(b) or not is_mac_address(a):
        return a == b
    return a[:2] == b[:2] or bool((int(a[:2], 16) | int(b[:2], 16)) & _LOCAL_BIT)


def with_siblings(places: Mapping[str, object]) -> list[str]:
    """One address for each radio. Where addresses of one series hang in several places, they are separate devices."""
    series: dict[str, list[str]] = {}
    for address in filter(is_mac_address, places):
        series.setdefault(radio_of(address), []).append(address)
    return [alike[0] for alike in series.values() if len({places[address] for address in alike}) == 1]


class Siblings:
    """Finds the one of some MAC addresses, each of another radio, that an address is a sibling of."""

    def __init__(self, addresses: Iterable[str]) -> None:
        self._by_radio = {radio_of(address): address for address in addresses}

    def of(self, address: str) -> str | None:
        # Slicing spares most of a large scan's addresses the regular expression.
        found = self._by_radio.get(address[3:-1])
        return found if found and same_radio(found, address) else None
