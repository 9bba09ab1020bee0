"""One walk's track from its own evidence and the radio map's radio fixes, and how it is reported."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.walks import gnss
from app.positioning.walks.evidence import Evidence, RadioFixes
from app.positioning.walks.floors import floors_at
from app.positioning.walks.measurements import PositionMeasurements, stuck
from app.positioning.walks.plane import VARIANCE_PER_SQUARED_RADIUS, Points
from app.positioning.walks.smoothing import Equations, smooth
from hereabouts.wire.walks import TrackPoint

# A vaguer label would blur the map more than it adds. Such a scan stays unlabelled.
MAX_SCAN_RADIUS_M = 20.0
# With no anchor or fix, a walk is placed only if this many of its scans agree with the map and with its steps.
MIN_RADIO_FIXES = 3


@dataclass
class Placement:
    """What became of a walk. Every `accuracy_m` is a 68% radius."""

    track: list[TrackPoint]  # empty when nothing can place the walk
    scan_places: list[TrackPoint | None]  # one for each scan
    gnss_accepted: int
    gnss_rejections: dict[str, int]
    detail: str
    evidence: bytes  # for `refine_walks`


@dataclass(frozen=True)
class Fused:
    """A walk's state at each of its evidence's `times`."""

    places: Points
    gains: Points
    variances: Floats
    floors: Ints
    floor_known: Bools
    fixes_believed: int
    radio_fixes_believed: int
    equations: Equations  # for fitting it together with other walks

    @property
    def usable(self) -> Bools:
        return self.floor_known & (self.variances <= VARIANCE_PER_SQUARED_RADIUS * MAX_SCAN_RADIUS_M**2)

    def narrowed(self, nodes: Ints, radio_fixes: RadioFixes) -> "Fused":
        """With the variances that it has once `radio_fixes`, taken at `nodes`, count too."""
        measurements = radio_fixes.measurements
        _, _, variances = self.equations.with_measurements(
            nodes, measurements.places[:, 0], measurements.shares / measurements.variances[:, 0]
        ).solve()
        variances = np.minimum(variances + radio_fixes.shared_variance, self.variances)
        return replace(self, variances=variances, radio_fixes_believed=len(measurements))


def fuse(evidence: Evidence, radio_fixes: RadioFixes, kept_share: float = 1.0) -> Fused | None:
    """None if nothing places the walk. The radio fixes stay in its equations with `kept_share` of their weight."""
    times, own = evidence.times, evidence.own_measurements
    floors, floor_known = floors_at(times, evidence.stated_floors, radio_fixes)
    on_floor = radio_fixes.floors == floors[np.searchsorted(times, radio_fixes.measurements.times)]
    measurements = PositionMeasurements.joined(
        [own, radio_fixes.measurements.take(on_floor & ~stuck(radio_fixes.measurements, evidence.reckoning))]
    )
    if not len(measurements):
        return None
    track = smooth(evidence.reckoning, times, measurements)
    believed = track.belief > 0.5
    radio_fixes_believed = int(believed[len(own) :].sum())
    if not believed[: len(own)].any() and radio_fixes_believed < MIN_RADIO_FIXES:
        return None

    is_own, variances = np.arange(len(measurements)) < len(own), track.variances
    if radio_fixes_believed:
        _, _, unaided = track.equations(measurements, is_own * 1.0).solve()
        variances = np.minimum(variances + radio_fixes.shared_variance, np.maximum(unaided, variances))
    equations = track.equations(measurements, np.where(is_own, 1, kept_share))
    fixes_believed = int(believed[: len(evidence.fixes)].sum())
    return Fused(
        track.places, track.gains, variances, floors, floor_known, fixes_believed, radio_fixes_believed, equations
    )


def report(evidence: Evidence, fused: Fused | None, stored: bytes) -> Placement:
    accepted = fused.fixes_believed if fused else 0
    rejections = dict(Counter(evidence.rejections) + Counter({gnss.CONTRADICTED: len(evidence.fixes) - accepted}))
    if fused is None:
        return Placement([], [None] * len(evidence.scan_times), 0, rejections, _why_unplaced(rejections), stored)

    def points(times: Floats) -> list[TrackPoint]:
        nodes = np.searchsorted(evidence.times, times)
        radii = np.sqrt(fused.variances[nodes] / VARIANCE_PER_SQUARED_RADIUS)
        places = fused.places[nodes].round(3)
        columns = times.round(3), places.real, places.imag, fused.floors[nodes], radii.round(2)
        return [TrackPoint(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]

    usable = evidence.fresh & fused.usable[np.searchsorted(evidence.times, evidence.scan_times)]
    scan_places = [point if keep else None for point, keep in zip(points(evidence.scan_times), usable, strict=True)]
    detail = _how_placed(evidence, fused, int((~usable).sum()))
    track = list({point.t: point for point in points(evidence.track_times)}.values())
    return Placement(track, scan_places, accepted, rejections, detail, stored)


def _why_unplaced(rejections: dict[str, int]) -> str:
    cure = "give the site an origin, so that fixes count" if gnss.NO_ORIGIN in rejections else "add an anchor"
    return (
        "nothing places this walk: it has no anchor, no trusted GNSS fix and too few scans that match the map, "
        f"so its scans are unlabelled. A later calibration may place it, or {cure} and send it under a new id"
    )


def _how_placed(evidence: Evidence, fused: Fused, unlabelled: int) -> str:
    counts = {
        "anchors": len(evidence.anchors),
        "GNSS fixes": fused.fixes_believed,
        "scans that match the map": fused.radio_fixes_believed,
        "metres of steps": round(evidence.reckoning.walked_m[-1]),
    }
    detail = "placed by " + ", ".join(f"{name}: {count}" for name, count in counts.items() if count)
    if unlabelled:
        detail += f". Scans left unlabelled, because they are repeats or their place is too uncertain: {unlabelled}"
    return detail
