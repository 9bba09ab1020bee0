"""A simulated venue of any size, for timing. It backs no accuracy figure."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from app.positioning.arrays import Floats
from app.simulation.multipath import Multipath
from hereabouts.wire.equipment import Equipment
from hereabouts.wire.reports import Location, Report
from hereabouts.wire.scans import CsiEntry, RangeReading, Scan, WifiReading
from hereabouts.wire.walks import Anchor, Imu, TimedScan, Walk

START = datetime(2024, 1, 1, tzinfo=UTC)
_FLOOR_SPACING_M = 12  # a storey's height and its slab, as the distance that costs as much
_STOREY_M = 3.5
_SENSOR_HZ, _STEP_HZ, _STRIDE_M = 50, 1.8, 0.7


@dataclass(frozen=True)
class Venue:
    width_m: float
    floors: int
    addresses: int
    readings: int  # in a scan
    csi_packets: int = 0
    ranges: int = 0  # in a scan

    @cached_property
    def _transmitters(self) -> Floats:
        rng = np.random.default_rng(0)
        heights = rng.integers(self.floors, size=self.addresses) * _FLOOR_SPACING_M
        return np.column_stack([rng.uniform(0, self.width_m, (self.addresses, 2)), heights])

    @cached_property
    def _names(self) -> list[str]:
        return [(0x5E000000 + 16 * number).to_bytes(6).hex(":") for number in range(self.addresses)]

    @cached_property
    def _multipath(self) -> Multipath:
        return Multipath.of(self.width_m, self.width_m, seed=0)

    def equipment(self) -> list[Equipment]:
        spots = zip(self._names, self._transmitters.tolist(), strict=True)
        return [Equipment(id=name, x=x, y=y, floor=round(z / _FLOOR_SPACING_M)) for name, (x, y, z) in spots]

    def reports(self, count: int, seed: int) -> Iterator[Report]:
        """Fifty phones, one report every ten seconds."""
        rng = np.random.default_rng(seed)
        for first in range(0, count, 1_000):
            size = min(1_000, count - first)
            places, floors = rng.uniform(0, self.width_m, (size, 2)).round(2), rng.integers(self.floors, size=size)
            scans = self._scans(np.column_stack([places, floors * _FLOOR_SPACING_M]), rng)
            for number, (scan, (x, y), floor) in enumerate(zip(scans, places.tolist(), floors.tolist(), strict=True)):
                yield Report(
                    wifi=scan.wifi,
                    csi=scan.csi,
                    ranges=scan.ranges,
                    location=Location(x=x, y=y, floor=floor),
                    time=START + timedelta(seconds=10 * (first + number)),
                    device=f"phone-{number % 50}",
                )

    def scans(self, count: int, seed: int) -> list[Scan]:
        return [Scan(wifi=report.wifi, csi=report.csi, ranges=report.ranges) for report in self.reports(count, seed)]

    def walk(self, seconds: int, seed: int) -> Walk:
        """Circles around the middle of the ground floor, with a scan every two seconds."""
        t, radius_m = np.arange(0, seconds, 1 / _SENSOR_HZ), self.width_m / 3
        angle, zero = t * _STEP_HZ * _STRIDE_M / radius_m, np.zeros(len(t))
        path = np.column_stack([self.width_m / 2 + radius_m * np.c_[np.cos(angle), np.sin(angle)], zero])
        bounce = 9.81 + 4.5 * np.sin(2 * np.pi * _STEP_HZ * t)
        turn = np.sin(((angle + np.pi) % (2 * np.pi) - np.pi) / 2)
        accelerometer, rotation = (np.c_[t, zero, zero, z].round(4).tolist() for z in (bounce, turn))
        scans = self._scans(path[:: 2 * _SENSOR_HZ], np.random.default_rng(seed))
        return Walk(
            start=START + timedelta(days=seed),
            imu=Imu(accelerometer=accelerometer, rotation_vector=rotation),
            anchors=[Anchor(t=0, x=float(path[0, 0]), y=float(path[0, 1]))],
            scans=[TimedScan(t=2 * number, wifi=scan.wifi) for number, scan in enumerate(scans)],
        )

    def _scans(self, points: Floats, rng: np.random.Generator) -> Iterator[Scan]:
        distances, nearest = KDTree(self._transmitters).query(points, self.readings)
        levels = (-35 - 30 * np.log10(1 + distances) + rng.normal(0, 4, np.shape(distances))).round().astype(int)
        for point, heard, dbm in zip(points, np.asarray(nearest).tolist(), levels.tolist(), strict=True):
            if self.csi_packets:
                yield Scan(csi=[self._csi(number, point, rng) for number in heard])
            else:
                yield Scan(
                    wifi=[WifiReading(self._names[n], level) for n, level in zip(heard, dbm, strict=True)],
                    ranges=[self._range(number, point, rng) for number in heard[: self.ranges]],
                )

    def _range(self, number: int, point: Floats, rng: np.random.Generator) -> RangeReading:
        distance_m = np.linalg.norm(
            (self._transmitters[number] - point) * (1, 1, _STOREY_M / _FLOOR_SPACING_M)
        ) + rng.normal(0, 0.5)
        return RangeReading(self._names[number], round(float(distance_m), 2))

    def _csi(self, number: int, point: Floats, rng: np.random.Generator) -> CsiEntry:
        name, source = self._names[number], self._transmitters[number, :2]
        values = self._multipath.channel(name, source, point[:2], rng, packets=self.csi_packets).values
        real, imag = np.round([values.real, values.imag] / np.abs(values).max() * 1_000).astype(int).tolist()
        return CsiEntry(bssid=name, real=real, imag=imag)
