"""How far off a model's answers are, and whether one set of answers is really better than another."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.cells import Cells
from app.positioning.survey import NONE, Survey
from hereabouts.wire.records import Score

# In comparisons, a wrong floor or zone is as bad as being this far off: a walk to the stairs and back.
WRONG_LAYER_M = 15.0
QUANTILES = np.linspace(0, 1, 21)


class Errors(NamedTuple):
    """How each of some located reports was answered."""

    error_m: Floats  # horizontal. NaN where the report or the answer only names a zone.
    spread_m: Floats
    right: Bools  # the floor, or for a report that only names a zone, that zone
    placed: Bools
    zone: NDArray[np.str_]  # the report's own, if it only names one

    @property
    def cost_m(self) -> Floats:
        return np.asarray(np.nan_to_num(self.error_m) + WRONG_LAYER_M * ~self.right)


def errors(cells: Cells, probabilities: Floats, truth: Survey) -> Errors:
    estimate = cells.estimate(probabilities)
    best, placed = estimate.probabilities.argmax(axis=1), truth.placed
    in_zone = ~cells.placed[best]
    right = placed & ~in_zone & (cells.floor[best] == truth.floor)
    for row in np.flatnonzero(truth.zone != NONE):
        right[row] = cells.zone[best[row]] == truth.zones[truth.zone[row]]
    error_m = np.where(in_zone, np.nan, np.linalg.norm(estimate.places - truth.places, axis=1))
    zone = np.where(truth.zone == NONE, "", np.array([*truth.zones, ""])[truth.zone])
    return Errors(error_m, estimate.spread_m, right, placed, zone)


def summarise(result: Errors, weight: Floats) -> Score | None:
    """The score over the reports that have weight."""
    counted = weight > 0
    if not counted.any():
        return None

    def mean(values: Floats | Bools, rows: Bools) -> float | None:
        rows = rows & counted
        return round(float(np.average(values[rows], weights=weight[rows])), 4) if rows.any() else None

    measured = counted & ~np.isnan(result.error_m)
    score = Score(
        count=int(counted.sum()),
        mean_m=mean(result.error_m, measured),
        floor_rate=mean(result.right, result.placed),
        zone_rate=mean(result.right, ~result.placed),
        zone_rates=_zone_rates(result, weight, counted & ~result.placed),
    )
    if measured.any():
        score.quantiles_m = quantiles(result.error_m[measured], weight[measured], QUANTILES).round(3).tolist()
        score.median_m, score.p90_m = score.quantiles_m[10], score.quantiles_m[18]
    return score


def _zone_rates(result: Errors, weight: Floats, rows: Bools) -> dict[str, float]:
    names, zone = np.unique(result.zone[rows], return_inverse=True)
    rates = np.bincount(zone, (weight * result.right)[rows]) / np.bincount(zone, weight[rows])
    return dict(zip(names.tolist(), rates.round(4).tolist(), strict=True))


def quantiles(values: Floats, weight: Floats, levels: Floats | float) -> Floats:
    return np.asarray(np.quantile(values, levels, weights=weight, method="inverted_cdf"))


def advantage(gains: Floats, weight: Floats, visit: Ints) -> tuple[float, float]:
    """The weighted mean of `gains` and its standard error, in which each visit is one observation."""
    mean = float(np.average(gains, weights=weight))
    deviations = np.bincount(np.unique(visit, return_inverse=True)[1], weight * (gains - mean)) / weight.sum()
    visits = len(deviations)
    return mean, float(np.sqrt((deviations**2).sum() * visits / (visits - 1))) if visits > 1 else np.inf
