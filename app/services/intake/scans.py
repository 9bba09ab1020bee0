"""Scans as they are sent, made fit to store and to locate."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from app.positioning.freshness import Level, best_of_each, fresh, measured, observe, observe_fresh
from app.positioning.observation import Channel, Observation
from app.services.intake.csi_entries import read_entry
from app.storage.scan_blobs import pack_scan
from hereabouts.errors import InvalidInputError
from hereabouts.wire.levels import RANGE_LIMITS_M, is_range, refuse_another_unit
from hereabouts.wire.scans import BleReading, RangeReading, Scan, WifiReading
from hereabouts.wire.transmitters import canonical_id, opts_out

EMPTY_SCAN = (
    "the scan is empty: it needs a reading in `wifi`, `ble`, `csi` or `ranges` "
    "(networks named …_nomap do not count, nor does an `rssi` that is no negative dBm, such as 0 or 127)"
)


class SiftedScan(Struct, gc=False):
    """Opted-out networks are gone, and CSI and ranges are tidy. Levels may repeat, in any spelling."""

    wifi: list[WifiReading]
    ble: list[BleReading]
    channels: list[Channel]
    ranges: list[RangeReading]
    warnings: list[str]
    opted_out: list[str]

    def __bool__(self) -> bool:
        return bool(self.wifi or self.ble or self.channels or self.ranges)

    def asked(self) -> Observation:
        """Of a scan that was sifted for its fresh levels."""
        channels = self.channels and list(map(_single_precision, self.channels))
        return observe_fresh(self.wifi, self.ble, channels, self.ranges, canonical_id)

    def tidy(self) -> "TidyScan":
        """Respells the readings in place, which spares a copy of each."""
        for reading in self.wifi:
            if (bssid := canonical_id(reading.bssid)) != reading.bssid:
                reading.bssid = bssid
        for beacon in self.ble:
            beacon.id = canonical_id(beacon.id)
        wifi = best_of_each([reading.bssid for reading in self.wifi], self.wifi)
        ble = self.ble and best_of_each([beacon.id for beacon in self.ble], self.ble)
        return TidyScan(wifi, ble, self.channels, self.ranges, self.warnings, self.opted_out)


class TidyScan(SiftedScan):
    """Each transmitter has its canonical id and one reading, which is a measurement."""

    def observation(self) -> Observation:
        return observe(self.wifi, self.ble, list(map(_single_precision, self.channels)), self.ranges)

    def packed(self, offline: Sequence[str] = ()) -> bytes:
        return pack_scan(self.wifi, self.ble, self.channels, self.ranges, list(map(canonical_id, offline)))


def tidy(scan: Scan) -> TidyScan:
    return sift(scan).tidy()


def sift(scan: Scan, only_fresh: bool = False) -> SiftedScan:
    """A locate needs `only_fresh` levels, and is spared all work on the many others of a large scan."""
    wifi = scan.wifi
    opted_out = [canonical_id(reading.bssid) for reading in wifi if reading.ssid and opts_out(reading.ssid)]
    if opted_out:
        private = set(opted_out)
        wifi = [reading for reading in wifi if canonical_id(reading.bssid) not in private]
    wifi, ble = _kept("wifi", wifi, only_fresh), scan.ble and _kept("ble", scan.ble, only_fresh)
    sifted = SiftedScan(wifi, ble, [], [], [], opted_out)
    for entry in scan.csi:
        channels, warning = read_entry(entry)
        sifted.channels += [channel for channel in channels if channel.transmitter not in opted_out]
        if warning:
            sifted.warnings.append(warning)
    if scan.ranges:
        _add_ranges(sifted, scan.ranges)
    return sifted


def _kept(field: str, readings: list[Level], only_fresh: bool) -> list[Level]:
    kept = fresh(readings) if only_fresh else measured(readings)
    if readings and not kept:
        refuse_another_unit(field, [reading.rssi for reading in readings])
    return kept


def _add_ranges(sifted: SiftedScan, given: list[RangeReading]) -> None:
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
        if not sifted:
            raise InvalidInputError(complaint)
        sifted.warnings.append(complaint)
    sifted.ranges = [reading for reading in ranges.values() if reading.id not in sifted.opted_out]


def _range_rank(reading: RangeReading) -> tuple[float, float, float]:
    """The fresher one counts, then the more exact, and then the shorter, since echoes make ranges long."""
    return reading.age_ms or 0, reading.accuracy_m or math.inf, reading.distance_m


def _single_precision(channel: Channel) -> Channel:
    dtype = np.complex64 if np.iscomplexobj(channel.values) else np.float32
    return Channel(channel.transmitter, channel.values.astype(dtype, copy=False), channel.rssi)
