"""A scan as the methods see it: one field for each kind of measurement."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Literal, NamedTuple

from app.positioning.arrays import Floats, Numbers

Technology = Literal["wifi", "ble"]
WifiBand = Literal["2.4 GHz", "5 GHz", "6 GHz"]

_BAND_5_FROM_MHZ, _BAND_6_FROM_MHZ = 4_900, 5_925


class TransmitterId(NamedTuple):
    """One radio can use the same address for Wi-Fi and Bluetooth, at different powers."""

    technology: Technology
    address: str


@dataclass(slots=True)
class Channel:
    """One Wi-Fi transmitter's CSI packets of one shape. With 64, 128 or 256 subcarriers they are in FFT order."""

    transmitter: str
    values: Numbers  # packets × links × subcarriers: complex, or real where only the amplitude is known
    rssi: Floats | None = None  # dBm, one for each packet


@dataclass(slots=True)
class Observation:
    """The fresh readings of one scan, by address."""

    wifi: dict[str, float] = field(default_factory=dict)  # dBm, CSI transmitters that gave an RSSI included
    channels: Sequence[Channel] = ()
    ble: dict[str, float] = field(default_factory=dict)  # dBm
    frequency_mhz: dict[str, int] = field(default_factory=dict)  # of the Wi-Fi readings that gave one
    ranges: dict[str, float] = field(default_factory=dict)  # metres, by anchor
    range_accuracy_m: dict[str, float] = field(default_factory=dict)  # of the ranges that gave one
    offline: frozenset[str] = frozenset()  # receivers that were not listening, so that their silence means nothing

    def wifi_addresses(self) -> Collection[str]:
        return self.wifi.keys() | {channel.transmitter for channel in self.channels} if self.channels else self.wifi

    def dbm(self) -> Iterator[float]:
        """Every level, Wi-Fi first."""
        return chain(self.wifi.values(), self.ble.values())


class TransmitterSet:
    def __init__(self, transmitters: Collection[TransmitterId]) -> None:
        self._wifi = frozenset(address for technology, address in transmitters if technology == "wifi")
        self._ble = frozenset(address for technology, address in transmitters if technology == "ble")

    def __bool__(self) -> bool:
        return bool(self._wifi or self._ble)

    def count_in(self, scan: Observation) -> int:
        return self.hearing(scan)[1]

    def hearing(self, scan: Observation) -> tuple[int, int]:
        """How many transmitters the scan has, and how many of those are in this set."""
        wifi, ble = scan.wifi_addresses(), scan.ble
        known = len(self._wifi.intersection(wifi))
        return len(wifi) + len(ble), known + (len(self._ble.intersection(ble)) if ble else 0)


class TransmitterColumns:
    """Numbers some transmitters in their order. All others get the number after the last."""

    def __init__(self, transmitters: Iterable[TransmitterId]) -> None:
        self.wifi: dict[str, int] = {}
        self.ble: dict[str, int] = {}
        for column, (technology, address) in enumerate(transmitters):
            (self.wifi if technology == "wifi" else self.ble)[address] = column
        self.unknown = len(self.wifi) + len(self.ble)

    def of(self, scan: Observation) -> Iterator[int]:
        """The column of each level in `scan.dbm()`."""
        unknown = repeat(self.unknown)
        return chain(map(self.wifi.get, scan.wifi, unknown), map(self.ble.get, scan.ble, unknown))


def wifi_band(frequency_mhz: int) -> WifiBand:
    return "2.4 GHz" if frequency_mhz < _BAND_5_FROM_MHZ else "5 GHz" if frequency_mhz < _BAND_6_FROM_MHZ else "6 GHz"
