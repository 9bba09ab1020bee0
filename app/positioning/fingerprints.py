"""The fingerprint database: each cell's mean scan over the latest period in which it got reports."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain

import numpy as np
import scipy

from app.positioning.arrays import Bools, Ints
from app.positioning.csi.summary import mean_csi
from app.positioning.grid import grid_squares
from app.positioning.survey import NONE, Survey
from hereabouts.wire.cells import Cell, Fingerprint


@dataclass(frozen=True)
class Membership:
    keys: list[str]  # a lasting name for each cell
    cell: Ints  # each report's, into `keys`
    current: Bools  # whether a report is of its cell's latest period


def membership(labelled: Survey, cell_size_m: float) -> Membership:
    squares = grid_squares(np.nan_to_num(labelled.places), labelled.floor * labelled.placed, cell_size_m)
    distinct, cell = np.unique(np.column_stack([labelled.zone, squares]), axis=0, return_inverse=True)
    keys = [
        f"square {floor} {column} {row}" if zone == NONE else f"zone {labelled.zones[zone]}"
        for zone, floor, column, row in distinct.tolist()
    ]
    latest = np.zeros(len(keys), np.int64)
    np.maximum.at(latest, cell, labelled.period)
    return Membership(keys, cell, labelled.period == latest[cell])


def cells_of(survey: Survey, cell_size_m: float) -> dict[str, Cell]:
    labelled = survey.take(survey.labelled)
    members = membership(labelled, cell_size_m)
    counts = np.bincount(members.cell)
    xs, ys = (np.round(np.bincount(members.cell, axis) / counts, 3).tolist() for axis in labelled.places.T)

    rows = np.flatnonzero(members.current)
    ones = np.ones(len(rows), np.float32)
    current = scipy.sparse.csr_array((ones, (members.cell[rows], rows)), (len(counts), len(labelled)))
    sums, hearings = current @ labelled.levels, current @ labelled.levels.astype(bool)
    sums.sort_indices()
    hearings.sort_indices()
    means = np.round(sums.data.astype(float) / hearings.data, 1)

    cells = {}
    for index, key in enumerate(members.keys):
        own = current.indices[current.indptr[index] : current.indptr[index + 1]]
        span = slice(sums.indptr[index], sums.indptr[index + 1])
        fingerprint = Fingerprint(
            len(own), {}, {}, mean_csi(chain.from_iterable(labelled.channels[r] for r in own.tolist()))
        )
        for column, dbm in zip(sums.indices[span].tolist(), means[span].tolist(), strict=True):
            technology, address = labelled.transmitters[column]
            (fingerprint.wifi if technology == "wifi" else fingerprint.ble)[address] = dbm
        updated = datetime.fromtimestamp(labelled.time_s[own].max(), UTC)
        cells[key] = cell = Cell(reports=int(counts[index]), updated=updated, fingerprint=fingerprint)
        if (zone := labelled.zone[own[0]]) == NONE:
            cell.x, cell.y, cell.floor = xs[index], ys[index], int(labelled.floor[own[0]])
        else:
            cell.zone = labelled.zones[zone]
    return cells
