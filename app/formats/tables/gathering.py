"""Gathers the readings of one device at one place into scans."""

from collections.abc import Hashable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Protocol, TypeVar

# A sweep of every Wi-Fi channel takes up to about this long.
MAX_SWEEP_S = 5.0
# Phones list cached readings minutes old. Beyond that, a scan number has been used again.
MAX_NUMBERED_SCAN_S = 600.0
# A real scan lists a few addresses twice. With more repeats than this, the readings are of several scans.
MAX_REPEAT_SHARE = 0.2


class Reading(Protocol):
    @property
    def transmitter(self) -> Hashable: ...
    @property
    def time_s(self) -> float | None: ...


_Reading = TypeVar("_Reading", bound=Reading)


def numbered_scans(readings: list[_Reading], is_dated: bool) -> list[list[_Reading]]:
    """For readings that share a scan number."""
    if not is_dated or any(reading.time_s is None for reading in readings):
        return list(_told_apart(readings))
    uses: list[list[_Reading]] = []
    for reading in sorted(readings, key=_time_s):
        if not uses or _time_s(reading) - _time_s(uses[-1][0]) > MAX_NUMBERED_SCAN_S:
            uses.append([])
        uses[-1].append(reading)
    return [scan for use in uses for scan in _told_apart(use)]


def timed_scans(readings: list[_Reading], is_dated: bool) -> list[list[_Reading]]:
    """Readings of one time belong together. The nearest times then join them, as long as they fit one sweep.

    So it does not matter whether a logger stamps each scan, each channel or each reading. A stopwatch's unit is
    unknown, and sets no limit to a sweep.
    """
    timed = sorted((reading for reading in readings if reading.time_s is not None), key=_time_s)
    parts = [part for _, equal in groupby(timed, _time_s) for part in _told_apart(list(equal))]
    # Scans are runs of parts. Each run's ends know one another, and its first has its transmitters.
    first_of, last_of = list(range(len(parts))), list(range(len(parts)))
    heard = [set(map(attrgetter("transmitter"), part)) for part in parts]
    times = [_time_s(part[0]) for part in parts]
    for right in sorted(range(1, len(parts)), key=lambda index: round(times[index] - times[index - 1], 3)):
        first, last = first_of[right - 1], last_of[right]
        too_long = is_dated and times[last] - times[first] > MAX_SWEEP_S
        allowed = int(MAX_REPEAT_SHARE * min(len(heard[first]), len(heard[right])))
        if not too_long and times[right] > times[right - 1] and len(heard[first] & heard[right]) <= allowed:
            heard[first] |= heard[right]
            heard[right] = set()
            first_of[last], last_of[first] = first, last
    runs = (parts[first : last_of[first] + 1] for first in range(len(parts)) if heard[first])
    untimed = [reading for reading in readings if reading.time_s is None]
    return [*([reading for part in run for reading in part] for run in runs), *_cut_at_repeats(untimed)]


def _told_apart(readings: list[_Reading]) -> Iterator[list[_Reading]]:
    """Several scans may share one time or number."""
    repeats = len(readings) - len({reading.transmitter for reading in readings})
    return _cut_at_repeats(readings) if repeats > max(1, MAX_REPEAT_SHARE * len(readings)) else iter([readings])


def _cut_at_repeats(readings: list[_Reading]) -> Iterator[list[_Reading]]:
    scan: dict[Hashable, _Reading] = {}
    for reading in readings:
        if reading.transmitter in scan:
            yield list(scan.values())
            scan = {}
        scan[reading.transmitter] = reading
    if scan:
        yield list(scan.values())


def _time_s(reading: Reading) -> float:
    return reading.time_s or 0.0
