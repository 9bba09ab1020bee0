"""A simulated walker with a known path, and what a phone in their hand would record."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from app.positioning.origin import Origin
from app.positioning.survey import Entry, Survey
from app.positioning.walks.placing import ScannedWalk
from hereabouts.wire.walks import Anchor, GnssFix, Imu, Walk
from tests.methods.venue import VENUE

ORIGIN = Origin(49.45, 11.08)
SENSORS = ("accelerometer", "gyroscope", "magnetometer", "rotation_vector")
SPEED_M_S = 1.15
GRAVITY, FIELD = (0, 0, 9.81), (0, 20, -44)
TURN_S = 0.6


@dataclass
class Walker:
    """`route` holds corners x + iy. A corner that is given twice is a pause."""

    route: list[complex]
    stride: float = 1.0  # over the usual
    compass_deg: float = 0.0  # how far the phone points left of the path
    pause_s: float = 20.0
    floor: int = 0
    seed: int = 0

    def __post_init__(self):
        self.corners = np.array(self.route, complex)
        lengths = np.abs(np.diff(self.corners))
        self.corner_s = np.append(0, np.where(lengths, lengths / SPEED_M_S, self.pause_s).cumsum())
        self.end_s = float(self.corner_s[-1])

    def at(self, times):
        return np.interp(times, self.corner_s, self.corners)

    def imu(self, sensors=SENSORS, rate_hz=50, pitch_deg=25, steel_deg=0.0):
        rng, times = np.random.default_rng(self.seed), np.arange(0, self.end_s, 1 / rate_hz)
        moving = np.abs(self.at(times + 0.01) - self.at(times)) > 0
        ahead = self.at(times + TURN_S / 2) - self.at(times - TURN_S / 2)
        last_moved = np.maximum.accumulate(np.where(np.abs(ahead) > 0, np.arange(len(times)), 0))
        yaw = np.unwrap(np.angle(ahead[last_moved])) - np.pi / 2 + np.radians(self.compass_deg)
        bent = yaw + np.radians(steel_deg) * np.sin(times / 3)
        true, magnetic = (
            Rotation.from_euler("ZX", np.column_stack([angle, np.full(len(times), np.radians(pitch_deg))]))
            for angle in (yaw, bent)
        )
        bounce = 3.1 * moving * np.sin(2 * np.pi * times * SPEED_M_S / (0.64 * self.stride))
        readings = {
            "accelerometer": true.inv().apply(np.outer(bounce, (0, 0, 1)) + GRAVITY)
            + rng.normal(0, 0.1, (len(times), 3)),
            "gyroscope": true.inv().apply(np.outer(np.gradient(yaw, times), (0, 0, 1))),
            "magnetometer": magnetic.inv().apply(FIELD),
            "rotation_vector": magnetic.as_quat(canonical=True)[:, :3],
        }
        return Imu(**{name: np.column_stack([times, readings[name]]).tolist() for name in sensors})

    def anchor(self, t=0.0, **fields):
        place = complex(self.at(t))
        return Anchor(t=t, x=place.real, y=place.imag, accuracy_m=0.5, **fields)

    def fixes(self, times, noise_m=2.0, origin=ORIGIN):
        errors = np.random.default_rng(self.seed).normal(0, noise_m, (len(times), 2)) @ (1, 1j)
        return [fix(t, place, origin) for t, place in zip(times, self.at(times) + errors, strict=True)]

    def recording(self, venue=VENUE, scan_s=2.0, **walk):
        rng, times = np.random.default_rng(self.seed), np.arange(0.5, self.end_s, scan_s)
        scans = [venue.scan(place.real, place.imag, self.floor, rng) for place in self.at(times)]
        return ScannedWalk(Walk(**({} if "imu" in walk else {"imu": self.imu()}), **walk), times.tolist(), scans)

    def misses(self, points):
        return np.array([abs(complex(point.x, point.y) - self.at(point.t)) for point in points])


def fix(t, place, origin=ORIGIN, accuracy_m=3.0, satellites=12):
    return GnssFix(float(t), *origin.to_earth(place.real, place.imag), accuracy_m, satellites)


def survey_of(recordings, reports=(), placements=None):
    """Each walk's scans, at the places in `placements` if there are any, after the located `reports`."""
    entries = list(reports)
    for walk, recording in enumerate(recordings):
        points = placements[walk].scan_places if placements else [None] * len(recording.scan_times)
        for time_s, scan, point in zip(recording.scan_times, recording.observations, points, strict=True):
            entries.append(Entry(scan, time_s, *((point.x, point.y, point.floor) if point else ()), walk=walk))
    return Survey.of(entries)
