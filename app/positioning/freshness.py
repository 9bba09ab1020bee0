"""Which readings of a scan describe the place where it was taken."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from app.positioning.observation import Channel, Observation
from app.positioning.packet_levels import without_gaps
from hereabouts.wire.levels import is_measured
from hereabouts.wire.scans import BleReading, RangeReading, WifiReading

# Scan results include cached entries, and someone who is walking heard those some metres back.
MAX_READING_AGE_MS = 5_000

_Reading = TypeVar("_Reading", bound=WifiReading | BleReading | RangeReading)


def observe(
    wifi: Sequence[WifiReading],
    ble: Sequence[BleReading],
    channels: Sequence[Channel] = (),
    ranges: Sequence[RangeReading] = (),
) -> Observation:
    """For a stored scan, which may hold levels that mean "unknown". Each list holds canonical ids, each once."""
    return observe_measured(
        [reading for reading in wifi if is_measured(reading.rssi)],
        [beacon for beacon in ble if is_measured(beacon.rssi)],
        [each if each.rssi is None else replace(each, rssi=without_gaps(each.rssi)) for each in channels] or (),
        ranges,
    )


def observe_measured(
    wifi: Sequence[WifiReading],
    ble: Sequence[BleReading],
    channels: Sequence[Channel],
    ranges: Sequence[RangeReading] = (),
    to_learn: bool = True,
) -> Observation:
    """For a scan whose every level is a measurement. Only learning needs the frequencies."""
    heard = _fresh(wifi)
    levels: dict[str, float] = {reading.bssid: reading.rssi for reading in heard}
    for channel in channels:
        if channel.rssi is not None:
            levels.setdefault(channel.transmitter, float(channel.rssi.mean()))
    frequencies = {reading.bssid: reading.frequency for reading in heard if reading.frequency} if to_learn else {}
    beacons = {beacon.id: beacon.rssi for beacon in _fresh(ble)} if ble else {}
    if not ranges:
        return Observation(levels, channels, beacons, frequencies)
    # A range is too exact to be used late, unless the whole scan is.
    readings: list[WifiReading | BleReading | RangeReading] = [*wifi, *ble, *ranges]
    ranged = [reading for reading in _fresh(readings) if isinstance(reading, RangeReading)]
    distances = {reading.id: reading.distance_m for reading in ranged}
    accuracies = {reading.id: reading.accuracy_m for reading in ranged if reading.accuracy_m}
    return Observation(levels, channels, beacons, frequencies, distances, accuracies)


def _fresh(readings: Sequence[_Reading]) -> Sequence[_Reading]:
    recent = [reading for reading in readings if not reading.age_ms or reading.age_ms <= MAX_READING_AGE_MS]
    if recent or not readings:
        return recent
    # A throttled phone hands over a whole scan late. Its newest readings still belong together.
    oldest_ms = min(reading.age_ms or 0 for reading in readings) + MAX_READING_AGE_MS
    return [reading for reading in readings if (reading.age_ms or 0) <= oldest_ms]
