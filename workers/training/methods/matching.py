"""The surveyed spots that scans are matched with: a few scans of each, and a smooth map around it."""

import numpy as np
from scipy.linalg import qr, solve
from scipy.sparse import csr_array, vstack
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.methods.linear import Linear
from app.positioning.methods.matching import RARE, Matching
from app.positioning.sparse import heard, unit_rows, with_data
from workers.training.dataset import SEED, Dataset, TrainingSet, WarmStart
from workers.training.gridding import numbered, stacked
from workers.training.methods.knn import votes

# A spot with more scans keeps the means of this many runs of them.
MAX_SCANS = 8
# A named zone is larger than a cell, so it is split into up to so many spots, by time.
MAX_ZONE_SPOTS = 8
# Walls shade signals over about this distance, in any building.
LENGTH_M = 10.0
# The noise of a spot's mean, as a share of the map's variance: a + b / reports. Repeats soon stop helping.
SPOT_NOISE, REPORT_NOISE, MAX_REPEATS = 0.02, 0.12, 4.0
# A densely surveyed area must not attract scans, so spots within about this distance share one say.
CROWDING_M = 2.0
# Each spot lists as many transmitters as this share of the spots need.
LISTED_QUANTILE, MAX_LISTED = 0.97, 400
# The shortlist has as many directions as keep this share of the maps, which a large campus needs more of.
KEPT_SHARE, MIN_RANK, MAX_RANK = 0.97, 128, 512
CHUNK_ROWS = 2_000
_NO_SAY = -1e4


def fit(training: TrainingSet, _start: WarmStart | None) -> Matching:
    dataset = training.dataset
    rows = np.flatnonzero(dataset.labelled)
    chunks = np.array_split(rows, len(rows) // CHUNK_ROWS + 1)
    scans = csr_array(vstack([csr_array(training.features(some)) for some in chunks], format="csr"))
    weight, places = dataset.weight[rows] / dataset.weight[rows].mean(), dataset.survey.places[rows]
    spot = _spots(dataset.cell[rows], weight, named=np.isnan(places[:, 0]))
    cell, spot_weight = (
        dataset.cell[rows][np.unique(spot, return_index=True)[1]],
        np.bincount(spot, weight).astype(float),
    )

    means = _averaging(spot, weight, len(cell))
    columns, rates, levels = _maps(dataset, cell, spot_weight, means @ heard(scans), means @ scans)

    few = min(MAX_SCANS, int(np.quantile(np.bincount(spot), 0.95, method="higher")))
    slot = few * spot + _runs(spot, weight, few)
    runs, run_weight = _averaging(slot, weight, few * len(cell)), np.bincount(slot, weight, few * len(cell))
    powers = runs @ with_data(scans, scans.data**2)
    listed = powers[np.arange(few * len(cell))[:, None], columns.repeat(few, axis=0)].toarray()
    says = run_weight.reshape(-1, few) / (spot_weight * _crowding(dataset, cell))[:, None]
    run_places = np.where(run_weight[:, None] > 0, runs @ places, np.nan)
    cells, shares = votes(dataset, cell.repeat(few), run_places)
    return Matching(
        shortlist=_shortlist(columns, rates * levels**2, scans.shape[1]),
        bands=np.ones((scans.shape[1], 1), np.float32) if training.bands is None else training.bands,
        columns=columns,
        rates=rates,
        levels=levels,
        scans=np.sqrt(listed).reshape(len(cell), few, -1),
        priors=np.log(says, out=np.full_like(says, _NO_SAY), where=says > 0).astype(np.float32),
        cells=cells.reshape(len(cell), few, -1),
        shares=shares.reshape(len(cell), few, -1),
        cell_count=len(dataset.cells),
    )


def _spots(cell: Ints, weight: Floats, named: Bools) -> Ints:
    parts = np.where(named, np.clip(np.bincount(cell)[cell] // MAX_SCANS, 1, MAX_ZONE_SPOTS), 1)
    return numbered(np.column_stack([cell, _runs(cell, weight, parts)]))[1]


def _runs(group: Ints, weight: Floats, count: Ints | int) -> Ints:
    """Splits each group's rows, in their order, into at most `count` runs of about equal weight."""
    order, totals = np.argsort(group, kind="stable"), np.bincount(group, weight)
    middle = np.empty(len(group))
    middle[order] = weight[order].cumsum() - weight[order] / 2
    share = (middle - (totals.cumsum() - totals)[group]) / totals[group]
    return np.asarray(np.clip(share * count, 0, count - 1).astype(np.int64))


def _averaging(group: Ints, weight: Floats, count: int) -> csr_array:
    """groups × rows: multiplying by it gives each group's weighted mean."""
    shares = (weight / np.bincount(group, weight)[group]).astype(np.float32)
    return csr_array((shares, (group, np.arange(len(group)))), (count, len(group)))


def _maps(
    dataset: Dataset, cell: Ints, weight: Floats, own_rates: csr_array, own_means: csr_array
) -> tuple[Ints, Floats, Floats]:
    """For each spot: the columns that it lists, the rate at which each is heard there, and its level when it is."""
    layer, places = dataset.cells.layer[cell], dataset.cells.places[cell]
    width = min(MAX_LISTED, own_rates.shape[1])
    columns, needed = np.zeros((len(cell), width), np.int32), np.zeros(len(cell), np.int64)
    rates, levels = np.zeros((2, len(cell), width), np.float32)
    for spots in (np.flatnonzero(layer == each) for each in np.unique(layer)):
        present = np.unique(own_rates[spots].indices)
        own = np.hstack([each[spots][:, present].toarray() for each in (own_rates, own_means)])
        noise = SPOT_NOISE + REPORT_NOISE / np.minimum(weight[spots], MAX_REPEATS)
        smooth = own if np.isnan(places[spots]).any() else _smoothed(places[spots], own, noise)
        rate, mean = np.hsplit(smooth.clip(0), 2)
        rate = rate.clip(max=1)
        importance = rate + own[:, : len(present)]
        best = np.argsort(-importance, axis=1, kind="stable")[:, :width]
        filled = spots[:, None], np.arange(best.shape[1])
        rates[filled], mean = np.take_along_axis(rate, best, 1), np.take_along_axis(mean, best, 1)
        levels[filled] = mean / (rates[filled] + RARE / 4)
        # A floor with few transmitters fills its lists with ones that it never hears.
        spare = np.setdiff1d(np.arange(own_rates.shape[1]), present)[: width - best.shape[1]]
        columns[spots] = np.hstack([present[best], np.tile(spare, (len(spots), 1))])
        needed[spots] = np.count_nonzero(importance > 2 * RARE, axis=1)
    kept = max(1, int(np.quantile(needed, LISTED_QUANTILE, method="higher")))
    return columns[:, :kept].copy(), rates[:, :kept].copy(), levels[:, :kept].copy()


def _smoothed(places: Floats, values: Floats, noise: Floats) -> Floats:
    """By a Gaussian process with a Matérn 3/2 kernel. Its mean is 0: far from where it was heard, nothing is."""
    distances = (cdist(places, places) / LENGTH_M).astype(np.float32)
    kernel = (1 + distances) * np.exp(-np.minimum(distances, 30))
    return np.asarray(kernel @ solve(kernel + np.diag(noise.astype(np.float32)), values, assume_a="pos"))


def _crowding(dataset: Dataset, cell: Ints) -> Floats:
    """How many spots share each one's ground, which for a named zone is all of it."""
    crowding, places = np.bincount(cell)[cell].astype(float), dataset.cells.places[cell]
    if (placed := ~np.isnan(places[:, 0])).any():
        tree = KDTree(stacked(places, dataset.cells.layer[cell])[placed])
        pairs = tree.sparse_distance_matrix(tree, 3 * CROWDING_M, output_type="ndarray")
        crowding[placed] = np.bincount(pairs["i"], np.exp(-((pairs["v"] / CROWDING_M) ** 2) / 2))
    return crowding


def _shortlist(columns: Ints, powers: Floats, width: int) -> Linear:
    """Ranks the spots by the cosine of squared levels, in the maps' main directions."""
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    maps = unit_rows(csr_array((powers.ravel(), columns.ravel(), starts), (len(columns), width)))
    sketch = np.random.default_rng(SEED).standard_normal((width, min(MAX_RANK, width, len(columns))), np.float32)
    for _ in range(2):
        sketch = qr(maps.T @ (maps @ sketch), mode="economic")[0]
    centres = maps @ sketch
    kept = np.vecdot(centres.T, centres.T).cumsum() / len(columns)
    rank = max(MIN_RANK, int(np.searchsorted(kept, KEPT_SHARE)))
    return Linear(sketch[:, :rank].copy(), centres.T[:rank].copy(), np.zeros(len(columns), np.float32))
