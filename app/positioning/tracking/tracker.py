"""Answers a scan with the help of its device's past.

The filter decides the share K of the new scan. The answer's cells are K × the scan's own probabilities, plus (1 − K) ×
a narrow bell around the prediction. Their mean is the filter's estimate, and with K = 1 they are the single scan's.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from app.positioning.arrays import Floats
from app.positioning.beliefs import Beliefs, Fix
from app.positioning.geometry import Geometry
from app.positioning.model import Model
from app.positioning.observation import Observation
from app.positioning.tracking.filtering import Blend, Course, Sample, advance, begin
from app.positioning.tracking.prediction import Facing, steps_since
from app.positioning.tracking.zones import ZoneState, margin_past, steady_zone, zone_of
from app.positioning.walks.plane import VARIANCE_PER_SQUARED_RADIUS
from hereabouts.wire.positions import Position
from hereabouts.wire.walks import Imu

# In two minutes one can cross most buildings.
FORGET_AFTER_S = 120.0
# Fewer readings cannot fix a place, so such a scan is trusted only as far as it is usual there.
ENOUGH_READINGS = 3
# Cells further from the prediction than this many cell sizes get nothing of the bell.
BELL_REACH = 3
_LEAST_RADIUS_M = 0.01


class Track(Struct, array_like=True, frozen=True, gc=False):
    """All that is kept of a device's past: about 160 bytes and a zone's name."""

    time_s: float
    checksum: int | None = None  # of the last scan, to know it when a phone repeats it
    course: Course | None = None  # None where answers have no coordinates
    zone: ZoneState | None = None
    facing: Facing | None = None


class Followed(NamedTuple):
    track: Track
    position: Position | None  # with the steady zone
    late: bool = False  # the scan says where the device was, so it is answered alone and the track stays as it is


class Step(NamedTuple):
    """A device's newest scans, which are from one spot."""

    track: Track | None
    burst: Sequence[Observation]
    time_s: float
    imu: Imu | None = None
    news: float = 1.0  # the share of the readings that were not in its previous scan


def follow_all(
    model: Model, steps: Sequence[Step], geometry: Geometry, top: int, version: int
) -> tuple[list[Followed], Beliefs]:
    """One step each of some devices, and what the model made of their scans alone."""
    beliefs = model.beliefs([step.burst for step in steps])
    followed = [
        follow(step.track, model, beliefs.row(n), step.burst, step.time_s, step.imu, geometry, top, version)
        for n, step in enumerate(steps)
    ]
    return followed, beliefs


def follow(
    track: Track | None,
    model: Model,
    beliefs: Beliefs,
    observations: Sequence[Observation],
    time_s: float,
    imu: Imu | None,
    geometry: Geometry,
    top: int,
    version: int,
) -> Followed:
    """`beliefs` is the model's one row for the scans."""
    zones, rotation_deg = geometry.zones, geometry.origin.rotation_deg if geometry.origin else 0.0
    if track is None or abs(time_s - track.time_s) > FORGET_AFTER_S:
        track = Track(time_s)
    (position,) = model.positions(beliefs, top, version)
    if position is None:
        return Followed(track, None)
    if time_s < track.time_s:
        position.zone = zone_of(position, zones)
        return Followed(track, position, late=True)

    checksum, trust, course, facing = _checksum(observations), _trust(beliefs), None, None
    repeated = checksum == track.checksum
    if position.x is not None and position.y is not None and position.floor is not None:
        variance = VARIANCE_PER_SQUARED_RADIUS * max(position.accuracy_m or 0.0, _LEAST_RADIUS_M) ** 2
        sample = Sample(complex(position.x, position.y), position.floor, variance, trust, repeated)
        blend, elapsed_s = begin(sample), time_s - track.time_s
        if track.course:
            legs, facing = steps_since(imu, elapsed_s, rotation_deg, track.facing)
            onward = advance(track.course, sample, elapsed_s, legs)
            if onward.share < 1 and (probabilities := _blended(model, beliefs, onward)) is not None:
                blend = onward
                # Ranges are finer than the cells, whose mean would then only come near the filter's estimate.
                fixes = [fix and Fix(*blend.course.place, 0.0) for fix in beliefs.fixes]
                blended = replace(beliefs, probabilities=probabilities, fixes=fixes)
                position = model.positions(blended, top, version)[0] or position
                position.accuracy_m = round(math.sqrt(blend.course.error / VARIANCE_PER_SQUARED_RADIUS), 2)
        course = blend.course

    position.zone, margin = zone_of(position, zones), 0.0
    zone = track.zone or ZoneState(position.zone)
    if position.zone != zone.zone:
        margin = trust * margin_past(zone.zone, position, zones, model.cells, beliefs.probabilities[0])
    zone = steady_zone(zone, position.zone, margin, 0.0 if repeated else trust)
    if course or zone.zone:
        position.zone = zone.zone
    return Followed(Track(time_s, checksum, course, zone, facing), position)


def _trust(beliefs: Beliefs) -> float:
    trust, known = beliefs.trust.item(), beliefs.known.item()
    return trust if known >= ENOUGH_READINGS else min(trust, known / max(beliefs.expected.item(), known))


def _blended(model: Model, beliefs: Beliefs, blend: Blend) -> Floats | None:
    """One row of probabilities. None if the model has no cells on the track's floor."""
    cells, place = model.cells, blend.predicted
    squared = np.square(cells.places[:, 0] - place.real) + np.square(cells.places[:, 1] - place.imag)
    elsewhere = (cells.floor != blend.course.floor) | np.isnan(squared)
    squared[elsewhere] = np.inf
    nearest = squared.min()
    if nearest == np.inf:
        return None
    near = np.flatnonzero(squared < nearest + (BELL_REACH * model.cell_size_m) ** 2)
    bell = np.exp((nearest - squared[near]) / model.cell_size_m**2)
    probabilities = np.where(elsewhere, 0, beliefs.probabilities)
    probabilities *= blend.share / probabilities.sum() if blend.share else 0
    probabilities[0, near] += bell * ((1 - blend.share) / bell.sum())
    return probabilities


def _checksum(observations: Sequence[Observation]) -> int:
    checksum = 0
    for observation in observations:
        checksum = zlib.crc32(msgspec.msgpack.encode((observation.wifi, observation.ble, observation.ranges)), checksum)
        for channel in observation.channels:
            checksum = zlib.crc32(channel.values[:1].tobytes(), checksum)
    return checksum
