"""Located sightings as the scans of a survey. No scan mixes two places."""

import math
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from app.positioning.sightings.heard import Heard
from app.positioning.sightings.windows import WINDOW_S, Sweep, Window
from hereabouts.wire.reports import Location

# A surveyed track gives each packet coordinates of its own. Within this they are one place.
SAME_PLACE_M = 0.25


class Surveyed(NamedTuple):
    sweep: Sweep
    location: Location | None

    @property
    def id(self) -> str:
        """The same whenever the log is sent, so that nothing is stored twice."""
        return f"heard-{second_of(self.sweep.time_s)}-{zlib.crc32(msgspec.msgpack.encode(self.location)):08x}"


class Stay(Struct, array_like=True):
    """Where the tag was last, and what was heard there."""

    location: Location | None = None
    window: Window = msgspec.field(default_factory=Window)

    def scans(self, heard: Iterable[Heard]) -> Iterator[Surveyed]:
        """One for each second and place. They do not depend on the order of `heard`, which holds whole seconds."""
        first_round: Surveyed | None = None
        ordered = sorted(heard, key=lambda each: (each.time_s, each.receiver, each.rssi or 0))
        for _, second in groupby(ordered, lambda each: second_of(each.time_s)):
            for group in _by_place(second):
                location = group[0].location
                earlier = group[-1].time_s < self.window.time_s - WINDOW_S
                if moved := earlier or not _same_place(location, self.location):
                    self.location, self.window = location, Window()
                if (sweep := self.window.sweep(group)) is None:
                    continue
                # A scan from before each receiver has had its turn would teach that some do not hear this place.
                if first_round and (moved or not first_round.sweep.since_s.keys() < sweep.since_s.keys()):
                    yield first_round
                first_round = None if sweep.whole else Surveyed(sweep, location)
                if sweep.whole:
                    yield Surveyed(sweep, location)
        if first_round:
            yield first_round


def second_of(time_s: float) -> int:
    return math.floor(time_s / WINDOW_S)


def _by_place(heard: Iterable[Heard]) -> list[list[Heard]]:
    groups: list[list[Heard]] = []
    for each in heard:
        if group := next((group for group in reversed(groups) if _same_place(group[0].location, each.location)), None):
            group.append(each)
        else:
            groups.append([each])
    return groups


def _same_place(one: Location | None, other: Location | None) -> bool:
    if one == other:
        return True
    if not (one and other) or one.x is None or one.y is None or other.x is None or other.y is None:
        return False
    near = math.hypot(one.x - other.x, one.y - other.y) <= SAME_PLACE_M
    return near and replace(one, x=other.x, y=other.y) == other
