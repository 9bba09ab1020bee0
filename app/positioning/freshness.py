"""Which readings of a scan describe the place where it was taken."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from app.positioning.observation import Channel, Observation
from app.positioning.packet_levels import without_gaps
from hereabouts.wire.levels import SILENT_DBM
from hereabouts.wire.scans import BleReading, RangeReading, WifiReading

# Scan results include cached entries, and someone who is walking heard those some metres back.
MAX_READING_AGE_MS = 5_000.0

Level = TypeVar("Level", WifiReading, BleReading)


def observe(
    wifi: Sequence[WifiReading],
    ble: Sequence[BleReading],
    channels: Sequence[Channel] = (),
    ranges: Sequence[RangeReading] = (),
) -> Observation:
    """For a scan to learn from. Its ids are canonical, but a stored one may hold levels that mean "unknown"."""
    heard = fresh(wifi)
    known = [each if each.rssi is None else replace(each, rssi=without_gaps(each.rssi)) for each in channels]
    observation = observe_fresh(heard, fresh(ble), known or (), ranges, spell=str)
    observation.frequency_mhz = {reading.bssid: reading.frequency for reading in heard if reading.frequency}
    return observation


def observe_fresh(
    wifi: Sequence[WifiReading],
    ble: Sequence[BleReading],
    channels: Sequence[Channel],
    ranges: Sequence[RangeReading],
    spell: Callable[[str], str],
) -> Observation:
    """`wifi` and `ble` are what `fresh` left, in which a transmitter may repeat. `spell` gives its canonical id."""
    levels: dict[str, float] = {spell(reading.bssid): reading.rssi for reading in wifi}
    if len(levels) < len(wifi):
        levels = _best_levels([spell(reading.bssid) for reading in wifi], wifi)
    for channel in channels:
        if channel.rssi is not None:
            levels.setdefault(channel.transmitter, float(channel.rssi.mean()))
    observation = Observation(levels, channels)
    if ble:
        observation.ble = {spell(beacon.id): beacon.rssi for beacon in ble}
        if len(observation.ble) < len(ble):
            observation.ble = _best_levels([spell(beacon.id) for beacon in ble], ble)
    if ranges:
        # A range is too exact to be used late, unless the whole scan is.
        oldest_ms = _oldest_ms([*wifi, *ble, *ranges])
        ranged = [reading for reading in ranges if (reading.age_ms or 0) <= oldest_ms]
        observation.ranges = {reading.id: reading.distance_m for reading in ranged}
        observation.range_accuracy_m = {reading.id: reading.accuracy_m for reading in ranged if reading.accuracy_m}
    return observation


def fresh(readings: Sequence[Level]) -> list[Level]:
    """Those that are recent, and are measurements."""
    if (recent := measured(readings, MAX_READING_AGE_MS)) or not readings:
        return recent
    return measured(readings, _oldest_ms(measured(readings)))


def best_of_each(ids: Sequence[str], readings: list[Level]) -> list[Level]:
    return readings if len(set(ids)) == len(ids) else list(_best_by_id(ids, readings).values())


def _best_levels(ids: Sequence[str], readings: Sequence[Level]) -> dict[str, float]:
    return {each: reading.rssi for each, reading in _best_by_id(ids, readings).items()}


def _best_by_id(ids: Sequence[str], readings: Sequence[Level]) -> dict[str, Level]:
    """Of a transmitter's readings the fresher one counts, and then the stronger, so that their order never matters."""
    best: dict[str, Level] = {}
    for each, reading in zip(ids, readings, strict=True):
        if best.setdefault(each, reading) is not reading:
            best[each] = max(best[each], reading, key=_rank)
    return best


def _rank(reading: WifiReading | BleReading) -> tuple[float, float]:
    return -(reading.age_ms or 0), reading.rssi


def measured(readings: Sequence[Level], age_ms: float = math.inf) -> list[Level]:
    # No call is made for a reading, which tells in a scan of hundreds.
    return [each for each in readings if (each.age_ms or 0.0) <= age_ms and SILENT_DBM < each.rssi < 0]


def _oldest_ms(readings: Sequence[WifiReading | BleReading | RangeReading]) -> float:
    """A throttled phone hands over a whole scan late. Its newest readings still belong together."""
    newest_ms = min((reading.age_ms or 0 for reading in readings), default=0)
    return MAX_READING_AGE_MS + (newest_ms if newest_ms > MAX_READING_AGE_MS else 0)
