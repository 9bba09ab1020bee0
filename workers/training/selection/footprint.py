"""What the surveyed ground sounds like."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from app.positioning.arrays import Ints
from app.positioning.footprint import Footprint
from app.positioning.methods.levels import LevelEncoder
from app.positioning.methods.matching import Matching
from app.positioning.methods.parts import Expert, FeatureEncoder
from app.positioning.methods.shortlist import Shortlist, SpotRanking
from app.positioning.sparse import masked, row_numbers
from app.positioning.survey import NONE
from workers.training.dataset import Dataset
from workers.training.gridding import stacked
from workers.training.methods.levels import level_sets
from workers.training.methods.spot_maps import SpotMaps

# A transmitter may be loud wherever a report this near had it among so many loudest, or within so much of the first.
AROUND_M, LOUD_COUNT, LOUD_DB = 6.0, 5, 12.0
_BEYOND_ANY_DB = 1_024.0


def footprint_of(dataset: Dataset, experts: Sequence[Expert], same_ground: Footprint | None) -> Footprint | None:
    encoder, shortlist = next(_shortlists(dataset, experts, same_ground), (None, None))
    if not isinstance(encoder, LevelEncoder) or shortlist is None:
        return None
    numbers = {name: column for column, name in enumerate(dataset.survey.transmitters)}
    levels = dataset.survey.levels[np.flatnonzero(dataset.labelled)][
        :, [numbers[each] for each in encoder.transmitters]
    ]
    loudest = np.full(levels.shape[1], -np.inf, np.float32)
    np.maximum.at(loudest, levels.indices, levels.data)
    return Footprint(encoder, loudest, shortlist, _loud_around(dataset, encoder, levels))


def _loud_around(dataset: Dataset, encoder: LevelEncoder, levels: csr_array) -> Ints:
    """`levels` are those of the located reports. Wi-Fi and Bluetooth each have their own loudest."""
    is_beacon = np.array([each.technology == "ble" for each in encoder.transmitters])
    scan = 2 * row_numbers(levels) + is_beacon[levels.indices]
    order = np.argsort(scan * _BEYOND_ANY_DB - levels.data, kind="stable")
    counts, rank = np.bincount(scan), np.empty_like(order)
    first, rank[order] = (counts.cumsum() - counts)[scan], np.arange(len(order))
    close = masked(levels, (rank - first < LOUD_COUNT) | (levels.data > levels.data[order[first]] - LOUD_DB))
    cell = dataset.cell[dataset.labelled]
    ones, shape = np.ones(close.nnz, bool), (len(dataset.cells), levels.shape[1])
    own = csr_array((ones, (cell[row_numbers(close)], close.indices)), shape)
    # A named zone is near no other cell, and so gets a layer to itself.
    cells, named = dataset.cells, ~dataset.cells.placed
    tree = KDTree(stacked(np.nan_to_num(cells.places), np.where(named, np.arange(len(cells)), cells.layer)))
    pairs = tree.sparse_distance_matrix(tree, max(AROUND_M, 2 * dataset.cell_size_m), output_type="ndarray")
    near = csr_array((np.ones(len(pairs), bool), (pairs["i"], pairs["j"])))
    return np.packbits((near @ own).toarray(), axis=1, bitorder="little")


def _shortlists(
    dataset: Dataset, experts: Sequence[Expert], same_ground: Footprint | None
) -> Iterator[tuple[FeatureEncoder, SpotRanking]]:
    """First that of `match`, if it is among the `experts`, which then is stored only once."""
    pipelines = (each for expert in experts for each in expert.pipelines)
    yield from (
        (each.encoder, each.classifier.shortlist) for each in pipelines if isinstance(each.classifier, Matching)
    )
    for training in level_sets(dataset):
        if same_ground and isinstance(spots := same_ground.spots, Shortlist):
            yield training.encoder, _carried_over(spots, same_ground.encoder, training.encoder)
        else:
            yield training.encoder, SpotMaps.of(training).shortlist()


def _carried_over(spots: Shortlist, earlier: FeatureEncoder, encoder: FeatureEncoder) -> Shortlist:
    """In terms of today's transmitters, among which there may be a few more faint ones."""
    numbers = {name: column for column, name in enumerate(earlier.transmitters)}
    columns = np.array([numbers.get(name, NONE) for name in encoder.transmitters])
    known = columns != NONE
    weights, projection = np.where(known, spots.weights[columns], 1), spots.projection[columns] * known[:, None]
    return replace(spots, weights=weights, projection=projection)
