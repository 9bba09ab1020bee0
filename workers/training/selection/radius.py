"""What a model needs to say how sure it is: the radius, and how much a scan usually hears."""

from collections.abc import Collection
from math import hypot

import numpy as np
from scipy.spatial import KDTree

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.beliefs import Radius
from app.positioning.observation import TransmitterId
from app.positioning.sparse import heard, row_numbers
from app.positioning.survey import NONE
from workers.training.dataset import Dataset
from workers.training.gridding import nearest_among, numbered, square_numbers, stacked
from workers.training.prepare.weights import age_s
from workers.training.selection.metrics import Errors, quantiles
from workers.training.selection.misfit import misled_share

COVERAGE = 0.68
# Of a circle that holds 68% of a square cell.
CELL_RADIUS = 0.47
# A spread is a noisy guide to the error, so one of these shares of the usual one is added to each.
BASE_SHARES = (0.3, 0.7, 1.2)
# A CSI survey can leave out only a few spots. They do not choose the share, and have half the say in the gain.
BETWEEN_SPOTS_SHARE, BETWEEN_SPOTS_GAIN = 0.7, 0.9
# Even where every held-out answer was exact, a scan that is torn between places is not.
LEAST_GAIN = 0.5
# With nothing held out: signal strength is seldom better than this.
UNTESTED_M = 2.0
MIN_REPORTS = 10
# Another day and phone cost `match` about this much anywhere, and it has this weight beside a first survey's own base.
USUAL_BASE_M, USUAL_SAY = 2.0, 0.4
# What a first survey holds out leaves holes in its map, which the finished one does not have.
WITHOUT_HOLES = 0.9
# A guess from one transmitter is not at the very centre of its range, so it misses by more than that range's spread.
REACH_GAIN = 1.3
# Were every twin wrong, the radius would need this share of that reach, in simulated buildings.
WRONG_TWIN_REACHES = 0.2
GAP_NEIGHBOURS = 6
WALK_CELLS = 3
RECENT_SCANS = 500
# Phones change their Bluetooth address every 15 minutes. One that was heard for less than this is not expected again.
PASSING_S = 1_800


def fit_radius(dataset: Dataset, result: Errors | None, fold: Ints, unproven: bool, recognises: bool = False) -> Radius:
    """Scales hypot(base, spread) until it holds 68% of the held-out errors.

    If the held-out reports are `unproven`, the base is drawn towards what holds in other buildings.
    """
    least_m = CELL_RADIUS * (dataset.cell_size_m if recognises else dataset.spot_size_m)
    if recognises and result and dataset.survey.placed.any():
        # A spot that CSI recognises has its own radius, and no spread to scale. This one is for everywhere else.
        on_spot = _revisits(dataset, fold, max(_gap_m(dataset), least_m / 4))
        result = result._replace(error_m=np.where(on_spot, np.nan, result.error_m))
    if result is None or np.count_nonzero(measured := ~np.isnan(result.error_m)) < MIN_REPORTS:
        base_m, gain = max(least_m, _untested_m(dataset)), 1.0
    else:
        held = fold != NONE
        error_m = _as_for_users(dataset, result.error_m, fold, least_m / 4, unproven)
        # A walk is placed by the same map that is being tested, so its own error does not show.
        error_m = np.hypot(error_m, (np.nan_to_num(dataset.survey.accuracy_m) * (dataset.survey.walk != NONE))[held])
        shares = (BETWEEN_SPOTS_SHARE,) if recognises else BASE_SHARES
        base_m, gain = _tightest(
            error_m[measured], result.spread_m[measured], dataset.weight[held][measured], least_m / 4, shares
        )
        if recognises:
            base_m, gain = (each * (BETWEEN_SPOTS_GAIN / gain) ** 0.5 for each in (base_m, gain))
        if unproven:
            base_m, gain = WITHOUT_HOLES * base_m * (USUAL_BASE_M / base_m) ** USUAL_SAY, WITHOUT_HOLES * gain
    reach_m = REACH_GAIN * _reach_m(dataset)
    base_m = hypot(base_m, WRONG_TWIN_REACHES * reach_m * misled_share(dataset, fold == 0) ** 0.5)
    return Radius(base_m, gain, max(reach_m, 3 * base_m))


def _as_for_users(dataset: Dataset, error_m: Floats, fold: Ints, least_m: float, unproven: bool) -> Floats:
    """A held-out report from a surveyed point flatters the model, since people stand between the points too.

    So its error is widened by the gap between them. Any other does it an injustice, as the map was thinner by the fold.
    Among `unproven` ones, which flatter in other ways, that holds only for the long hole that a walk leaves.
    """
    held = fold != NONE
    kept_share = 1 - held.sum() / dataset.labelled.sum() / len(np.unique(fold[held]))
    if unproven:
        cells = np.bincount(numbered(np.column_stack([dataset.visit, dataset.cell]))[0][:, 0])[dataset.visit[held]]
        return np.where(cells >= WALK_CELLS, error_m * kept_share, error_m)
    gap_m = _gap_m(dataset)
    return np.where(_revisits(dataset, fold, max(gap_m, least_m)), np.hypot(error_m, gap_m), error_m * kept_share)


def _tightest(
    error_m: Floats, spread_m: Floats, weight: Floats, least_m: float, shares: tuple[float, ...]
) -> tuple[float, float]:
    """Of the bases and gains that hold 68% of the errors, those that follow them best by the quantile loss."""
    options = []
    for share in shares:
        usual_m = max(least_m, share * float(quantiles(spread_m, weight, 0.5)))
        shape_m = np.hypot(usual_m, spread_m)
        gain = float(quantiles(error_m / shape_m, weight, COVERAGE))
        excess_m = error_m - gain * shape_m
        options.append((weight @ (excess_m * (COVERAGE - (excess_m < 0))), gain * usual_m, gain))
    _, base_m, gain = min(options)
    return max(least_m, base_m), max(gain, LEAST_GAIN)


def _revisits(dataset: Dataset, fold: Ints, within_m: float) -> Bools:
    """For each held-out report, whether the candidates had another from the same square of that width."""
    held, spot = fold != NONE, square_numbers(dataset.survey, within_m)
    together = numbered(np.column_stack([spot, fold])[held])[1]
    return np.asarray(np.bincount(spot[dataset.labelled])[spot[held]] > np.bincount(together)[together])


def _gap_m(dataset: Dataset) -> float:
    """The root mean square distance from halfway between two nearby surveyed cells to the nearest report."""
    surveyed = np.unique(dataset.cell[dataset.survey.placed])
    points = stacked(dataset.cells.places[surveyed], dataset.cells.layer[surveyed])
    near = points[nearest_among(points, GAP_NEIGHBOURS + 1)[1]]
    placed = dataset.survey.placed
    reported = np.unique(stacked(dataset.survey.places[placed], dataset.cells.layer[dataset.cell[placed]]), axis=0)
    gaps_m = KDTree(reported).query(((near + points[:, None]) / 2)[near[..., 2] == points[:, None, 2]])[0]
    # The way to a distant building is no place to stand.
    return float(np.sqrt(np.mean(np.minimum(gaps_m, np.quantile(gaps_m, 0.9)) ** 2)))


def _untested_m(dataset: Dataset) -> float:
    """The gap between surveyed cells, what the reports claim for themselves, and what the radio allows."""
    placed = dataset.survey.placed
    if not placed.any():
        return 0.0
    extent_m = float(np.hypot(*np.ptp(dataset.survey.places[placed], axis=0)))
    claimed_m = float(np.median(np.nan_to_num(dataset.survey.accuracy_m[placed])))
    return hypot(_gap_m(dataset), claimed_m, min(UNTESTED_M, extent_m / 2))


def _reach_m(dataset: Dataset) -> float:
    """The root mean square spread of the places where a typical transmitter is heard."""
    rows = np.flatnonzero(dataset.survey.placed)
    if not len(rows):
        return 0.0
    places = dataset.survey.places[rows] - dataset.survey.places[rows].mean(axis=0)
    moments = np.column_stack([np.ones(len(rows)), places, (places**2).sum(axis=1)])
    sums = heard(dataset.survey.levels[rows]).T @ moments
    sums = sums[sums[:, 0] > 0] if sums.any() else moments.sum(axis=0, keepdims=True)
    means = sums / sums[:, :1]
    return float(quantiles(np.sqrt(np.abs(means[:, 3] - (means[:, 1:3] ** 2).sum(axis=1))), sums[:, 0], 0.5))


def usual_hearing(dataset: Dataset, known: Collection[TransmitterId]) -> Floats:
    """How many `known` transmitters a scan has in each cell."""
    is_known, is_beacon = _kinds(dataset, known)
    lasting = is_known * ~(is_beacon & (_heard_for_s(dataset) < PASSING_S)) if is_beacon.any() else is_known
    rows = np.flatnonzero(dataset.labelled)
    counts, weight = (
        (heard(dataset.survey.levels) @ (lasting if lasting.any() else is_known))[rows],
        dataset.weight[rows],
    )
    cells, shares = dataset.targets(rows, blur_cells=2.0)
    sums, totals = (
        np.bincount(cells.ravel(), (shares * each[:, None]).ravel(), len(dataset.cells))
        for each in (weight * counts, weight)
    )
    expected = np.where(totals > 0, sums / totals.clip(1e-300), np.average(counts, weights=weight))
    return np.asarray(np.maximum(expected, 1), np.float32)


def known_share(dataset: Dataset, known: Collection[TransmitterId]) -> float:
    """The share of a recent scan's transmitters that is `known`."""
    is_known, is_beacon = _kinds(dataset, known)
    recent = heard(dataset.measured[np.argsort(age_s(dataset.survey), kind="stable")[:RECENT_SCANS]])
    present = (recent @ (~dataset.gone * np.where(is_beacon, is_known, 1))).sum()
    return float((recent @ (is_known * ~dataset.gone)).sum() / present) if present else 1.0


def _kinds(dataset: Dataset, known: Collection[TransmitterId]) -> tuple[Floats, Bools]:
    """For each transmitter: 1 if it is `known`, and whether it is a beacon."""
    names = dataset.survey.transmitters
    is_beacon = np.array([name.technology == "ble" for name in names], bool)
    return np.array([name in known for name in names], np.float32), is_beacon


def _heard_for_s(dataset: Dataset) -> Floats:
    """For each transmitter, the time from its first hearing to its last."""
    time_s, columns = dataset.survey.time_s[row_numbers(dataset.measured)], dataset.measured.indices
    first, last = (np.full(dataset.measured.shape[1], start) for start in (np.inf, -np.inf))
    np.minimum.at(first, columns, time_s)
    np.maximum.at(last, columns, time_s)
    return np.asarray(last - first)
