"""What the readers of receivers' messages share.

A message holds strangers' addresses, and may hold a key. So a fault is only counted, and no error quotes it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import msgspec

from hereabouts.wire.beacons import APPLE, ibeacon_in
from hereabouts.wire.sightings import Sighting

# What decoding a message can raise.
MALFORMED = msgspec.DecodeError, ValueError, RecursionError
_APPLE_SECTION = b"\xff" + APPLE.to_bytes(2, "little")


@dataclass(slots=True)
class Heard:
    """What some messages said. `online` has the last word of each receiver that spoke of itself."""

    sightings: list[Sighting] = field(default_factory=list)
    online: dict[str, bool] = field(default_factory=dict)
    malformed: int = 0
    aliases: Counter[str] = field(default_factory=Counter)  # by receiver, the sightings that repeat a packet

    def add_packet(self, sightings: Sequence[Sighting]) -> None:
        """One packet, under each id by which its tag may be enrolled."""
        self.sightings += sightings
        for alias in sightings[1:]:
            self.aliases[alias.receiver] += 1

    @contextmanager
    def counting_faults(self) -> Iterator[None]:
        try:
            yield
        except MALFORMED:
            self.malformed += 1


def is_online(status: bytes) -> bool:
    """From the text of a receiver's greeting, or of its will."""
    if (word := status.strip().lower()) not in (b"online", b"offline"):
        raise ValueError("no status")
    return word == b"online"


def ibeacons_in(advertisement_hex: str) -> list[str]:
    """An advertisement is a row of sections, each with its length first."""
    rest = bytes.fromhex(advertisement_hex)
    while rest:
        section, rest = rest[1 : 1 + rest[0]], rest[1 + rest[0] :]
        if section.startswith(_APPLE_SECTION) and (name := ibeacon_in(section[len(_APPLE_SECTION) :])):
            return [name]
    return []
