"""Which addresses belong to one access point. It derives one for each band and network from its own."""

import re

_MAC_ADDRESS = re.compile(r"[0-9a-f]{2}(?::[0-9a-f]{2}){5}")
_LOCAL_BIT = 0x02


def radio_of(address: str) -> str:
    """What a canonical address has in common with its siblings: all but the first byte and the last four bits."""
    return address[3:-1] if _MAC_ADDRESS.fullmatch(address) else address


def same_radio(a: str, b: str) -> bool:
    """Makers count up in the last four bits, or make the address a local one and vary its first byte."""
    if a == b or radio_of(a) != radio_of(b) or not _MAC_ADDRESS.fullmatch(a):
        return a == b
    return a[:2] == b[:2] or bool((int(a[:2], 16) | int(b[:2], 16)) & _LOCAL_BIT)
