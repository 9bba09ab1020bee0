"""One walk's track from its own evidence and the radio map's sightings, and how it is reported."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.walks import gnss
from app.positioning.walks.clues import Clues, stuck
from app.positioning.walks.evidence import Evidence, Sightings
from app.positioning.walks.floors import floors_at
from app.positioning.walks.plane import VARIANCE_PER_SQUARED_RADIUS, Points
from app.positioning.walks.smoothing import Equations, smooth
from hereabouts.wire.walks import TrackPoint

# A vaguer label would blur the map more than it adds. Such a scan stays unlabelled.
MAX_SCAN_RADIUS_M = 20.0
# With no anchor or fix, a walk is placed only if this many of its scans agree with the map and with its steps.
MIN_SIGHTINGS = 3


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
    sightings_believed: int
    equations: Equations  # for fitting it together with other walks

    @property
    def usable(self) -> Bools:
        return self.floor_known & (self.variances <= VARIANCE_PER_SQUARED_RADIUS * MAX_SCAN_RADIUS_M**2)

    def narrowed(self, nodes: Ints, sightings: Sightings) -> "Fused":
        """With the variances that it has once `sightings`, taken at `nodes`, count too."""
        clues = sightings.clues
        _, _, variances = self.equations.with_clues(
            nodes, clues.places[:, 0], clues.shares / clues.variances[:, 0]
        ).solve()
        variances = np.minimum(variances + sightings.shared_variance, self.variances)
        return replace(self, variances=variances, sightings_believed=len(clues))


def fuse(evidence: Evidence, sightings: Sightings, kept_share: float = 1.0) -> Fused | None:
    """None if nothing places the walk. The sightings stay in its equations with `kept_share` of their weight."""
    times, own = evidence.times, evidence.own_clues
    floors, floor_known = floors_at(times, evidence.stated_floors, sightings)
    on_floor = sightings.floors == floors[np.searchsorted(times, sightings.clues.times)]
    clues = Clues.joined([own, sightings.clues.take(on_floor & ~stuck(sightings.clues, evidence.reckoning))])
    if not len(clues):
        return None
    track = smooth(evidence.reckoning, times, clues)
    believed = track.belief > 0.5
    sightings_believed = int(believed[len(own) :].sum())
    if not believed[: len(own)].any() and sightings_believed < MIN_SIGHTINGS:
        return None

    is_own, variances = np.arange(len(clues)) < len(own), track.variances
    if sightings_believed:
        _, _, unaided = track.equations(clues, is_own * 1.0).solve()
        variances = np.minimum(variances + sightings.shared_variance, np.maximum(unaided, variances))
    equations = track.equations(clues, np.where(is_own, 1, kept_share))
    fixes_believed = int(believed[: len(evidence.fixes)].sum())
    return Fused(
        track.places, track.gains, variances, floors, floor_known, fixes_believed, sightings_believed, equations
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
        "scans that match the map": fused.sightings_believed,
        "metres of steps": round(evidence.reckoning.walked_m[-1]),
    }
    detail = "placed by " + ", ".join(f"{name}: {count}" for name, count in counts.items() if count)
    if unlabelled:
        detail += f". Scans left unlabelled, because they are repeats or their place is too uncertain: {unlabelled}"
    return detail
