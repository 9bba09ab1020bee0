"""The table that scans are matched with: a few scans of each surveyed spot, beside its smooth map."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from app.positioning.arrays import Floats, Ints
from app.positioning.methods.matching import RARE, Matching, level_rows, moment_rows
from app.positioning.methods.pools import pool_weights
from app.positioning.sparse import heard, row_numbers, with_data
from workers.training.dataset import Dataset, TrainingSet, WarmStart
from workers.training.gridding import stacked
from workers.training.methods.knn import votes
from workers.training.methods.pooling import pools_of
from workers.training.methods.spot_maps import Groups, SpotMaps

# A spot with more scans keeps the means of so many runs of them. NumPy fetches rows of 4 or 8 numbers far the fastest.
FEW_SCANS, MANY_SCANS = 2, 6
# A densely surveyed area must not attract scans, so spots within about this distance share one say.
CROWDING_M = 2.0
_NO_SAY = -1e4


def fit(training: TrainingSet, _start: WarmStart | None) -> Matching:
    assert training.bands is not None
    dataset = training.dataset.in_spots()
    spots = SpotMaps.of(replace(training, dataset=dataset))
    shortlist, spot_counts = (
        spots.index() or spots.shortlist(),
        heard(spots.members.averaging @ spots.scans).sum(axis=0),
    )
    pools = pools_of(spots.scans, spots.likenesses(), spot_counts, training.bands.argmax(axis=1))
    by_band = np.column_stack([pool_weights(shortlist.weights * on_band, pools) for on_band in training.bands.T])
    if pools is not None:
        spots = spots.pooled(pools, dataset.cells)
    members, rates = spots.members, spots.rates
    few = FEW_SCANS if len(members.number) <= FEW_SCANS * members.count else MANY_SCANS
    runs = Groups(few * members.number + members.runs(few), members.row_weight, few * members.count)

    scans = (runs.averaging @ with_data(spots.scans, spots.scans.data**2)).sqrt()
    spot, starts = row_numbers(rates), rates.indptr[:-1]
    listed = np.column_stack([scans[run::few].toarray()[spot, rates.indices] for run in range(few)])
    levels = spots.means.data / (rates.data + RARE / 4)
    slots = np.arange(rates.nnz) - starts[spot] + 1
    row_rates, row_levels, row_scans = (np.insert(each, starts, 0, axis=0) for each in (rates.data, levels, listed))
    means = rates.data * levels

    says = runs.weight.reshape(-1, few) / (members.weight * _crowding(dataset, spots.cell))[:, None]
    places = np.where(runs.weight[:, None] > 0, runs.averaging @ dataset.survey.places[dataset.labelled], np.nan)
    cell = np.empty_like(spots.cell)
    cell[members.number] = training.dataset.cell[dataset.labelled]
    cells, shares = votes(training.dataset, cell.repeat(few), places)
    return Matching(
        shortlist=shortlist,
        bands=training.bands,
        moments=moment_rows(row_rates, row_levels),
        levels=level_rows(row_rates, row_levels, row_scans),
        starts=starts + np.arange(members.count),
        slots=with_data(rates, slots.astype(np.min_scalar_type(slots.max(initial=0)))).toarray(),
        totals=np.stack([with_data(rates, each.copy()) @ by_band for each in (means**2, means, *listed.T)], axis=1),
        priors=np.log(says, out=np.full_like(says, _NO_SAY), where=says > 0).astype(np.float32),
        cells=cells.reshape(members.count, few, -1),
        shares=shares.reshape(members.count, few, -1),
        cell_count=len(training.dataset.cells),
        pools=pools,
    )


def _crowding(dataset: Dataset, cell: Ints) -> Floats:
    """How many spots share each one's ground, which for a named zone is all of it."""
    crowding, places = np.bincount(cell)[cell].astype(float), dataset.cells.places[cell]
    if (placed := ~np.isnan(places[:, 0])).any():
        tree = KDTree(stacked(places, dataset.cells.layer[cell])[placed])
        pairs = tree.sparse_distance_matrix(tree, 3 * CROWDING_M, output_type="ndarray")
        crowding[placed] = np.bincount(pairs["i"], np.exp(-((pairs["v"] / CROWDING_M) ** 2) / 2))
    return crowding
