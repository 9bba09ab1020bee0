"""Answers scans with the help of their devices' pasts.

The filters decide the share K of the new scan. The answer's cells are K × the scan's own probabilities, plus (1 − K) ×
a narrow bell around the prediction. Their mean is the filters' estimate, and with K = 1 they are the single scan's.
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
from app.positioning.tracking.filtering import MIN_TRUST, Blend, Course, Sample, advance, begin
from app.positioning.tracking.gain import Gain
from app.positioning.tracking.prediction import Facing, steps_since
from app.positioning.tracking.zones import ZoneState, margin_past, steady_zone, zone_of
from app.positioning.walks.plane import VARIANCE_PER_SQUARED_RADIUS
from hereabouts.wire.positions import Position
from hereabouts.wire.walks import Imu

# In two minutes one can cross most buildings.
FORGET_AFTER_S = 120.0
# Fewer readings cannot fix a place, so such a scan is trusted only as far as it is usual there. They may also be the
# same twice by chance.
ENOUGH_READINGS = 3
# A thin scan is all that there is to hear, once so many before it had just the same transmitters.
SAME_THIN_SCANS = 3
# A repeated scan is no news, but in the end even that changes a zone.
REPEAT_WEIGHT = 0.2
# The bell is one cell wide, and ends at so many.
BELL_REACH = 3
_LEAST_RADIUS_M = 0.01


class Track(Struct, array_like=True, frozen=True, gc=False):
    """All that is kept of a device's past: about 250 bytes and a few zones' names."""

    time_s: float
    checksum: int | None = None  # of the last scan, to know it when a phone repeats it
    course: Course | None = None  # None where answers have no coordinates
    zone: ZoneState | None = None
    facing: Facing | None = None
    gain: Gain = Gain()
    thin: tuple[int, int] = (0, 0)  # a checksum of the last thin scan's transmitters, and how many before had them


class Step(NamedTuple):
    """A device's newest scans, which are from one spot."""

    track: Track | None
    burst: Sequence[Observation]
    time_s: float
    imu: Imu | None = None
    news: float = 1.0  # the share of the readings that were not in its previous scan


class Followed(NamedTuple):
    track: Track
    position: Position | None  # with the steady zone
    late: bool = False  # the scan says where the device was, so it is answered alone and the track stays as it is
    sample: Sample | None = None  # what hindsight should smooth


class _Filtered(NamedTuple):
    track: Track  # with its zone still to be steadied
    blend: Blend | None = None  # if the past has a say
    trust: float = 0.0
    news: float = 0.0
    elapsed_s: float = 0.0  # negative for a late scan
    sample: Sample | None = None


def follow_all(
    model: Model, steps: Sequence[Step], geometry: Geometry, top: int, version: int, for_drift: bool = True
) -> tuple[list[Followed], Beliefs]:
    """One step each of some devices, and what the model made of their scans alone."""
    bursts = [list(map(step.track.gain.levelled, step.burst)) if step.track else step.burst for step in steps]
    beliefs = model.beliefs(bursts, for_drift)
    has_past = any(step.track and step.track.course for step in steps)
    positions = model.positions(beliefs, 0 if has_past else top, version)
    rotation_deg = geometry.origin.rotation_deg if geometry.origin else 0.0
    filtered = [
        _filtered(model, step, alone, beliefs, row, rotation_deg)
        for row, (step, alone) in enumerate(zip(steps, positions, strict=True))
    ]
    if has_past:
        positions = model.positions(_blended(model, beliefs, [each.blend for each in filtered]), top, version)
    followed = [
        _in_steady_zone(each, position, probabilities, model, geometry)
        for each, position, probabilities in zip(filtered, positions, beliefs.probabilities, strict=True)
    ]
    return followed, beliefs


def _filtered(
    model: Model, step: Step, alone: Position | None, beliefs: Beliefs, row: int, rotation_deg: float
) -> _Filtered:
    track = step.track or Track(step.time_s)
    elapsed_s = step.time_s - track.time_s
    if abs(elapsed_s) > FORGET_AFTER_S:
        track, elapsed_s = Track(step.time_s, zone=track.zone, gain=track.gain, thin=track.thin), abs(elapsed_s)
    if alone is None or elapsed_s < 0:
        return _Filtered(step.track or track, elapsed_s=elapsed_s)

    known = float(beliefs.known[row]) + (len(step.burst[-1].ranges) if beliefs.fixes[row] else 0)
    checksum = _checksum(step.burst)
    trust, thin = _trust(step.burst[-1], float(beliefs.trust[row]), known, float(beliefs.expected[row]), track.thin)
    repeated = checksum == track.checksum and not thin[1]
    news, course, facing, blend, sample = 0.0 if repeated else step.news, None, None, None, None
    if alone.x is not None and alone.y is not None and alone.floor is not None:
        variance = VARIANCE_PER_SQUARED_RADIUS * max(alone.accuracy_m or 0.0, _LEAST_RADIUS_M) ** 2
        sample = Sample(complex(alone.x, alone.y), alone.floor, variance, trust, news)
        if track.course and track.course.floor in model.cells.floors:
            legs, facing = steps_since(step.imu, elapsed_s, rotation_deg, track.facing)
            blend = advance(track.course, sample, elapsed_s, legs)
            if legs is not None or trust < MIN_TRUST:  # the filters know better than this scan, and do not lag
                sample = sample._replace(place=blend.course.place, variance=blend.course.error)
        course = (blend or begin(sample)).course
    if (excess_db := beliefs.excess_db[row]) is not None:
        gain = track.gain.learned(excess_db, trust * news)
    else:
        gain = track.gain if known < ENOUGH_READINGS else Gain()  # this model could never correct it
    moved = Track(step.time_s, checksum, course, track.zone, facing, gain, thin)
    return _Filtered(moved, blend if blend and blend.share < 1 else None, trust, news, elapsed_s, sample)


def _trust(
    scan: Observation, trust: float, known: float, expected: float, thin: tuple[int, int]
) -> tuple[float, tuple[int, int]]:
    """The scan's trust, and `Track.thin` after it."""
    if known < ENOUGH_READINGS:
        trust = min(trust, known / max(expected - len(scan.offline), known, 1))
    if trust >= MIN_TRUST and (known >= ENOUGH_READINGS or scan.channels):
        return trust, (0, 0)
    heard = zlib.crc32(msgspec.msgpack.encode(sorted([*scan.wifi, *scan.ble, *scan.ranges])))
    before = thin[1] + 1 if heard == thin[0] else 0
    return max(trust, min(before / SAME_THIN_SCANS, 1)), (heard, min(before, SAME_THIN_SCANS))


def _blended(model: Model, beliefs: Beliefs, blends: Sequence[Blend | None]) -> Beliefs:
    some = {row: blend for row, blend in enumerate(blends) if blend}
    if not some:
        return beliefs
    probabilities, fixes, reach_m = beliefs.probabilities.copy(), list(beliefs.fixes), BELL_REACH * model.cell_size_m
    for row, blend in some.items():
        on_floor, squared = model.cells.squared_distances(blend.predicted, blend.course.floor)
        nearest = np.minimum.reduce(squared)
        (near,) = (squared < nearest + reach_m**2).nonzero()
        bell, own = np.exp((nearest - squared.take(near)) / model.cell_size_m**2), beliefs.probabilities[row, on_floor]
        probabilities[row] = 0
        mixed = np.multiply(own, blend.share / max(float(np.add.reduce(own)), 1e-30), out=probabilities[row, on_floor])
        mixed[near] += bell * ((1 - blend.share) / np.add.reduce(bell))
    # Ranges are finer than the cells, and equipment's cells are coarse. Their mean would only come near the estimate.
    for row, blend in some.items() if model.hardware else ():
        fixes[row] = Fix(blend.course.place.real, blend.course.place.imag, 0.0)
    return replace(beliefs, probabilities=probabilities, fixes=fixes)


def _in_steady_zone(
    filtered: _Filtered, position: Position | None, probabilities: Floats, model: Model, geometry: Geometry
) -> Followed:
    track, blend, trust, news, elapsed_s, sample = filtered
    if position is None:
        return Followed(track, None)
    position.zone = zone_of(position, geometry.zones)
    if elapsed_s < 0:
        return Followed(track, position, late=True)
    if blend:
        position.accuracy_m = round(math.sqrt(blend.course.error / VARIANCE_PER_SQUARED_RADIUS), 2)
    zone, margin = track.zone or ZoneState(position.zone), 0.0
    if position.zone != zone.zone:
        margin = trust * margin_past(zone.zone, position, geometry.zones, model.cells, probabilities)
    zone = steady_zone(zone, position.zone, margin, trust * max(news, REPEAT_WEIGHT), elapsed_s)
    if track.course or zone.zone:
        position.zone = zone.zone
    return Followed(msgspec.structs.replace(track, zone=zone), position, sample=sample)


def _checksum(observations: Sequence[Observation]) -> int:
    checksum = 0
    for observation in observations:
        readings = observation.wifi, observation.ble, observation.ranges
        checksum = zlib.crc32(msgspec.msgpack.encode(readings), checksum)
        for channel in observation.channels:
            checksum = zlib.crc32(channel.values[:1].tobytes(), checksum)
    return checksum
