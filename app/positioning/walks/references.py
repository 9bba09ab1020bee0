"""The scans whose place is known so far, and what they say about other walks' scans."""

from dataclasses import dataclass

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.sparse import directions
from app.positioning.survey import NONE, Survey
from app.positioning.walks.evidence import Evidence, RadioFixes
from app.positioning.walks.fusing import Fused
from app.positioning.walks.measurements import RADIO_MEMORY_M, PositionMeasurements, distinct, independence
from app.positioning.walks.plane import VARIANCE_PER_SQUARED_RADIUS, as_points
from app.positioning.walks.similarity import DistanceCurve, most_alike

# Scans further apart than this are not of the same place.
MAX_MATCH_M = 20.0
# Even scans that sound the same are a few steps apart.
LEAST_MATCH_VARIANCE = 2.0**2
# A scan beside the others is left this share of the distance at which it is expected to lie.
SLACK_SHARE = 0.3
# Reckoned distances are trusted only while the sensors missed no more time than this for each metre counted.
MAX_UNSEEN_S_PER_M = 0.2
# What all matches of a walk get wrong together, as a share of the least variance of one.
SHARED_MATCH_ERROR = 0.1


@dataclass(frozen=True)
class Matches:
    """Scans of one walk that each lie near the weighted mean of a few scans from elsewhere."""

    rows: Ints  # of the survey
    others: Ints  # matches × NEIGHBOURS, rows of the survey
    weights: Floats  # matches × NEIGHBOURS, each row summing to 1
    variances: Floats  # of that statement, if the others' places were exact
    slack_m: Floats  # a miss up to this size is to be expected, and pulls nothing
    radio_fixes: RadioFixes


class ReferenceScans:
    """It begins with the located reports. What earlier placements made of the walks is never read."""

    def __init__(self, survey: Survey, walks: dict[int, Evidence]) -> None:
        self._walks, self._walk_of = walks, survey.walk
        self._prints = directions(survey.levels)
        heard = np.diff(survey.levels.indptr) > 0
        self.known = (survey.walk == NONE) & survey.placed & heard
        self.places = np.where(self.known, as_points(survey.places), 0)
        self._variances = np.where(self.known, VARIANCE_PER_SQUARED_RADIUS * np.nan_to_num(survey.accuracy_m) ** 2, 0)
        self._floors, self._on_floor = survey.floor.copy(), self.known.copy()
        self._times = np.zeros(len(survey))
        self.rows: dict[int, Ints] = {}  # each walk's distinct scans, in order of time
        by_walk = np.argsort(survey.walk, kind="stable")
        sorted_walks = survey.walk[by_walk]
        for walk, evidence in walks.items():
            rows = by_walk[slice(*np.searchsorted(sorted_walks, (walk, walk + 1)))]
            if len(rows) != len(evidence.scan_times):
                # Without all of its scans, the rest cannot be paired with their times.
                self.rows[walk] = rows[:0]
                continue
            self._times[rows] = evidence.scan_times
            rows = rows[heard[rows] & evidence.fresh]
            self.rows[walk] = rows[distinct(self._times[rows], evidence.reckoning)]
        self._distance_curve = self._learn_distance_curve()

    def nodes(self, walk: int, rows: Ints) -> Ints:
        """Where some of a walk's scans are among its evidence's `times`."""
        return np.searchsorted(self._walks[walk].times, self._times[rows])

    def add(self, walk: int, fused: Fused) -> None:
        rows = self.rows[walk]
        nodes = self.nodes(walk, rows)
        self.known[rows], self.places[rows] = fused.usable[nodes], fused.places[nodes]
        self._variances[rows], self._floors[rows] = fused.variances[nodes], fused.floors[nodes]
        self._on_floor[rows] = fused.floor_known[nodes]

    def remove(self, walk: int) -> None:
        self.known[self.rows[walk]] = self._on_floor[self.rows[walk]] = False

    def match(self, walks: list[int], reach_m: float = MAX_MATCH_M) -> dict[int, Matches]:
        """Matches each walk's scans with the known ones that are not its own. Walks with no match are left out."""
        if self._distance_curve is None or not walks:
            return {}
        asked = np.concatenate([self.rows[walk] for walk in walks])
        others, dissimilarity = most_alike(self._prints, self._walk_of, asked, np.flatnonzero(self.known))
        apart_m = self._distance_curve(dissimilarity)
        floors = np.where(self._on_floor[asked], self._floors[asked], self._floors[others[:, 0]])
        apart_m[(apart_m > reach_m) | (self._floors[others] != floors[:, None])] = np.inf
        nearest_first = np.argsort(apart_m, axis=1, kind="stable")
        others, apart_m = np.take_along_axis(others, nearest_first, 1), np.take_along_axis(apart_m, nearest_first, 1)
        ends = np.cumsum([len(self.rows[walk]) for walk in walks])[:-1]
        parts = zip(walks, np.split(others, ends), np.split(apart_m, ends), strict=True)
        return {walk: self._matches(walk, near, metres) for walk, near, metres in parts if np.isfinite(metres).any()}

    def _matches(self, walk: int, others: Ints, apart_m: Floats) -> Matches:
        matched = np.isfinite(apart_m[:, 0])
        rows, others, apart_m = self.rows[walk][matched], others[matched], apart_m[matched]
        floors, valid = self._floors[others[:, 0]], np.isfinite(apart_m)
        others = np.where(valid, others, others[:, :1])
        squared_m = np.where(valid, apart_m, 0) ** 2
        weights = valid / (squared_m + LEAST_MATCH_VARIANCE) ** 2
        weights /= weights.sum(axis=1, keepdims=True)
        places, expected = np.vecdot(weights, self.places[others]), np.vecdot(weights, squared_m)
        # Neighbours that lie far from each other show that alike scans occur in several places.
        scatter = np.vecdot(weights, np.abs(self.places[others] - places[:, None]) ** 2)
        variances = expected + scatter + LEAST_MATCH_VARIANCE
        # Neighbours that lie closer to each other than to the scan are all on one side of it.
        slack_m = SLACK_SHARE * np.sqrt(np.maximum(expected - scatter, 0))
        # Where the other walks end, many scans lean on their last few, which count no more for that.
        neighbour = np.unique(others, return_inverse=True)[1]
        leaning = np.vecdot(weights, np.bincount(neighbour.ravel(), weights.ravel())[neighbour])
        times = self._times[rows]
        shares = independence(times, self._walks[walk].reckoning, RADIO_MEMORY_M) / np.maximum(leaning, 1)

        inherited = np.vecdot(weights, self._variances[others])
        # One walk's errors are much the same all along it, and those of different walks average out.
        sources = len(np.unique(self._walk_of[others[:, 0]]))
        shared_variance = float(np.median(inherited) / sources + SHARED_MATCH_ERROR * variances.min())
        radio_fixes = RadioFixes(
            PositionMeasurements.single(times, places, variances + inherited, shares), floors, shared_variance
        )
        return Matches(rows, others, weights, variances, slack_m, radio_fixes)

    def _learn_distance_curve(self) -> DistanceCurve | None:
        reports: Ints = np.flatnonzero(self.known)
        reports = reports[np.argsort(self._floors[reports], kind="stable")]
        rows, places = [reports], [self.places[reports]]
        # A group is a floor's reports, or a part of a walk that the sensors followed.
        group_starts = [np.diff(self._floors[reports], prepend=np.inf) != 0]
        for walk, scans in self.rows.items():
            path, walked_m, unseen_s = self._walks[walk].reckoning.totals(self._times[scans])
            rows.append(scans)
            places.append(path)
            lost_s = np.diff(unseen_s, prepend=-np.inf)
            group_starts.append(lost_s > MAX_UNSEEN_S_PER_M * np.diff(walked_m, prepend=0))
        groups = np.concatenate(group_starts).cumsum()
        return DistanceCurve.learn(self._prints, np.concatenate(rows), np.concatenate(places), groups)
