"""Scans as they are sent, made fit to store and to locate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.positioning.freshness import observe_measured
from app.positioning.observation import Channel, Observation
from app.services.intake.csi_entries import read_entry
from app.storage.scan_blobs import pack_scan
from hereabouts.errors import InvalidInputError
from hereabouts.wire.levels import RANGE_LIMITS_M, SILENT_DBM, is_measured, is_range, refuse_another_unit
from hereabouts.wire.scans import BleReading, RangeReading, Scan, WifiReading
from hereabouts.wire.transmitters import canonical_id, opts_out

EMPTY_SCAN = (
    "the scan is empty: it needs a reading in `wifi`, `ble`, `csi` or `ranges` "
    "(networks named …_nomap do not count, nor does an `rssi` that is no negative dBm, such as 0 or 127)"
)


@dataclass(slots=True)
class TidyScan:
    """Each transmitter has its canonical id and one reading. Unknown levels and opted-out networks are gone."""

    wifi: list[WifiReading]
    ble: list[BleReading]
    channels: list[Channel]
    ranges: list[RangeReading]
    warnings: list[str]
    opted_out: list[str]

    def __bool__(self) -> bool:
        return bool(self.wifi or self.ble or self.channels or self.ranges)

    def observation(self, to_learn: bool = True) -> Observation:
        channels = list(map(_single_precision, self.channels))
        return observe_measured(self.wifi, self.ble, channels, self.ranges, to_learn)

    def packed(self, offline: Sequence[str] = ()) -> bytes:
        return pack_scan(self.wifi, self.ble, self.channels, self.ranges, list(map(canonical_id, offline)))


def tidy(scan: Scan) -> TidyScan:
    """Respells the ids of `scan` in place, which spares a copy of every reading."""
    wifi: dict[str, WifiReading] = {}
    opted_out = []
    for reading in scan.wifi:
        reading.bssid = bssid = canonical_id(reading.bssid)
        if reading.ssid and opts_out(reading.ssid):
            opted_out.append(bssid)
        # No call is made for an ordinary reading, which tells in a scan of hundreds.
        elif SILENT_DBM < reading.rssi < 0 and wifi.setdefault(bssid, reading) is not reading:
            wifi[bssid] = max(wifi[bssid], reading, key=_rank)
    if scan.wifi and not wifi:
        refuse_another_unit("wifi", [reading.rssi for reading in scan.wifi])
    for bssid in opted_out:
        wifi.pop(bssid, None)

    ble: dict[str, BleReading] = {}
    for beacon in scan.ble:
        beacon.id = canonical_id(beacon.id)
        if is_measured(beacon.rssi) and ble.setdefault(beacon.id, beacon) is not beacon:
            ble[beacon.id] = max(ble[beacon.id], beacon, key=_rank)
    if scan.ble and not ble:
        refuse_another_unit("ble", [beacon.rssi for beacon in scan.ble])

    tidied = TidyScan(list(wifi.values()), list(ble.values()), [], [], [], opted_out)
    for entry in scan.csi:
        channels, warning = read_entry(entry)
        tidied.channels += [channel for channel in channels if channel.transmitter not in opted_out]
        if warning:
            tidied.warnings.append(warning)
    if scan.ranges:
        _add_ranges(tidied, scan.ranges)
    return tidied


def _add_ranges(tidied: TidyScan, given: list[RangeReading]) -> None:
    ranges: dict[str, RangeReading] = {}
    for reading in given:
        reading.id, reading.accuracy_m = canonical_id(reading.id), reading.accuracy_m or None
        if not is_range(reading.distance_m):
            continue
        if reading.id not in ranges or _range_rank(reading) < _range_rank(ranges[reading.id]):
            ranges[reading.id] = reading
    if not ranges:
        complaint = (
            f"no `distance_m` in `ranges` is between {RANGE_LIMITS_M[0]} and {RANGE_LIMITS_M[1]} m, with values such "
            f"as {given[0].distance_m:g}: give metres, and leave out one-sided ranges"
        )
        if not tidied:
            raise InvalidInputError(complaint)
        tidied.warnings.append(complaint)
    tidied.ranges = [reading for reading in ranges.values() if reading.id not in tidied.opted_out]


def _range_rank(reading: RangeReading) -> tuple[float, float, float]:
    """The fresher one counts, then the more exact, and then the shorter, since echoes make ranges long."""
    return reading.age_ms or 0, reading.accuracy_m or math.inf, reading.distance_m


def _rank(reading: WifiReading | BleReading) -> tuple[float, float]:
    """The fresher one counts, and then the stronger, so that their order never matters."""
    return -(reading.age_ms or 0), reading.rssi


def _single_precision(channel: Channel) -> Channel:
    dtype = np.complex64 if np.iscomplexobj(channel.values) else np.float32
    return Channel(channel.transmitter, channel.values.astype(dtype, copy=False), channel.rssi)
