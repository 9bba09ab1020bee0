"""Scans with which two finished models can be compared at established places, though both have learned from those."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from app.positioning.arrays import Bools, Ints
from app.positioning.observation import TransmitterId
from app.positioning.sparse import masked, row_numbers
from app.positioning.survey import Survey
from workers.training.dataset import SEED, Dataset
from workers.training.gridding import stacked

PROBES = 600
PARTNERS = 4


def probes(dataset: Dataset, among: Bools, moved: frozenset[TransmitterId]) -> tuple[Survey, Ints]:
    """Reports as they were measured, and the visit of each. What has `moved` since is left out.

    Each takes half of its readings from a report in a cell nearby and lies halfway to it, so that no model gains by
    knowing the reports by heart. Scans with CSI, and those of a named zone, stay whole.
    """
    rng, survey = np.random.default_rng(SEED), dataset.as_measured()
    rows = np.flatnonzero(among)
    rows = rows[np.argsort(rng.exponential(size=len(rows)) / dataset.weight[rows])[:PROBES]]
    asked, partner = survey.take(rows), _partners(survey, dataset.cell, rows, among, rng)
    own, other = asked.levels, survey.levels[partner]
    tosses, offsets = rng.random(own.shape[1] + len(rows)) < 0.5, rng.permutation(len(rows))
    still = np.array([transmitter not in moved for transmitter in survey.transmitters], bool)

    def half(levels: csr_array, side: bool) -> csr_array:
        return masked(levels, (tosses[levels.indices + offsets[row_numbers(levels)]] == side) & still[levels.indices])

    places = (asked.places + survey.places[partner]) / 2
    return replace(asked, levels=half(own, True) + half(other, False), places=places), dataset.visit[rows]


def _partners(survey: Survey, cell: Ints, rows: Ints, among: Bools, rng: np.random.Generator) -> Ints:
    partner = rows.copy()
    crossed = survey.placed[rows] & ~np.array([bool(survey.channels[row]) for row in rows], bool)
    candidates = rng.permutation(np.flatnonzero(among & survey.placed))
    candidates = candidates[np.unique(cell[candidates], return_index=True)[1]]
    if crossed.any() and len(candidates) > PARTNERS:
        points = stacked(survey.places, survey.floor)
        nearest = KDTree(points[candidates]).query(points[rows[crossed]], k=list(range(2, PARTNERS + 2)))[1]
        chosen = candidates[np.asarray(nearest)[np.arange(crossed.sum()), rng.integers(PARTNERS, size=crossed.sum())]]
        partner[crossed] = np.where(survey.floor[chosen] == survey.floor[rows[crossed]], chosen, rows[crossed])
    return partner
