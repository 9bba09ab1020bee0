"""The state of every transmitter, and the reports' levels in terms of those that are there today."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.grid import grid_squares
from app.positioning.sparse import directions, heard, heard_columns, masked, row_numbers
from app.positioning.survey import NONE, Survey
from hereabouts.wire.records import BEACON_MARK, Transmitter, TransmitterState
from workers.training.gridding import numbered
from workers.training.prepare.coarse_map import CoarseRadioMap
from workers.training.prepare.visits import worth
from workers.training.transmitters.lifespans import Lifespans, find_lifespans
from workers.training.transmitters.twins import Maps

# Hearing rates are counted over areas this wide: within one, a transmitter is heard about equally often.
AREA_M = 4.5
# A scan that matches no cell better than this is from somewhere unmapped, or of transmitters that are all new.
MIN_COSINE = 0.5
# A newcomer without a twin is used once so many located scans have heard it. Fewer would map the chance of one visit.
PROVEN_HEARINGS = 60.0
# It is used at once if most scans that hear it have less than this share of their readings from other transmitters.
NEEDED_BELOW_SHARE = 0.5
MAX_TURNS = 5


@dataclass(frozen=True)
class TransmitterStates:
    lifespans: Lifespans
    twin: Ints  # for each transmitter, or `NONE`
    levels: csr_array
    coarse_map: CoarseRadioMap  # on which they were found

    def describe(self, survey: Survey) -> list[Transmitter]:
        life = self.lifespans
        ids = [BEACON_MARK * (technology == "ble") + address for technology, address in survey.transmitters]
        names: tuple[TransmitterState, ...] = ("travelling", "gone", "moved", "new", "alive")
        states = np.argmax([life.travelling, life.gone, life.moved, life.new, np.ones_like(life.new)], axis=0)
        twins = [None if twin == NONE else ids[twin] for twin in self.twin.tolist()]
        listed = heard_columns(survey.levels).tolist()
        return [Transmitter(id=ids[one], state=names[states[one]], twin=twins[one]) for one in listed]


def find_states(survey: Survey, visit: Ints, cell_size_m: float) -> TransmitterStates:
    """`survey` is in order of time. Unlabelled scans are placed by the map, and again once twins have improved it."""
    coarse_map = CoarseRadioMap.over(survey, cell_size_m)
    cells = coarse_map.cells
    squares = grid_squares(np.nan_to_num(cells.places), cells.floor, max(AREA_M, coarse_map.cell_size_m))
    zones = np.where(cells.placed, NONE, np.arange(len(cells)))
    area_of = np.append(numbered(np.column_stack([zones, squares]))[1], NONE)

    levels, moves = survey.levels, 0
    for turn in range(1 if survey.labelled.all() else MAX_TURNS):
        cell = _placed(coarse_map, levels, survey.labelled)
        area = area_of[cell]
        evidence = worth(visit, area)
        life = find_lifespans(survey, area, evidence)
        twin, levels = _rewritten(survey, coarse_map, cell, life, evidence * survey.labelled)
        # Each move that is mended places the scans better, which may show another.
        moves, before = int(life.moved.sum()), moves
        if turn and moves == before:
            break
    return TransmitterStates(life, twin, levels, coarse_map)


def _rewritten(
    survey: Survey, coarse_map: CoarseRadioMap, cell: Ints, life: Lifespans, evidence: Floats
) -> tuple[Ints, csr_array]:
    """The twins, and today's levels. Where a transmitter was before it moved counts as one that is gone."""
    width, movers = len(life.start), np.flatnonzero(life.moved & ~life.travelling)
    before, never = survey.levels[:, movers], np.zeros(len(movers), bool)
    before = masked(before, row_numbers(before) < life.start[movers][before.indices])
    extended = Lifespans(
        start=np.append(life.start, np.zeros_like(movers)),
        end=np.append(life.end, life.start[movers]),
        moved=np.append(life.moved, never),
        travelling=np.append(life.travelling, never),
        reports=life.reports,
    )
    maps = Maps(csr_array(hstack([survey.levels, before], format="csr")), coarse_map, cell, extended)
    twin = maps.twins()
    levels = maps.filled(twin, _usable(maps.own, extended, twin, evidence))
    return np.concatenate([np.arange(width), movers, [NONE]])[twin[:width]], levels[:, :width]


def _placed(coarse_map: CoarseRadioMap, levels: csr_array, labelled: Bools) -> Ints:
    """Each report's cell, guessed where it has no label from the transmitters that both kinds of report hear."""
    cell, asked = coarse_map.cell.copy(), np.flatnonzero(~labelled)
    if len(asked):
        shared = np.intersect1d(heard_columns(levels[asked]), heard_columns(levels[np.flatnonzero(labelled)]))
        for rows, cosines in coarse_map.matches(directions(levels[:, shared]), labelled * 1.0, asked):
            cell[rows] = np.where(cosines.max(axis=1) >= MIN_COSINE, coarse_map.likeliest(cosines), NONE)
    return cell


def _usable(levels: csr_array, life: Lifespans, twin: Ints, evidence: Floats) -> Bools:
    present = ~life.gone & ~life.travelling
    hearings = evidence @ heard(levels)
    mapped = present & (~life.new | (twin != NONE) | (hearings >= PROVEN_HEARINGS))
    deprived = heard(levels) @ mapped < NEEDED_BELOW_SHARE * np.diff(levels.indptr)
    return np.asarray(mapped | (present & ((evidence * deprived) @ heard(levels) > hearings / 2)))
