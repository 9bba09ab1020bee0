"""From a site's equipment and reports to the `Hardware` of its model."""

from dataclasses import replace

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.cells import Cells
from app.positioning.equipment.equipment_map import EquipmentMap
from app.positioning.equipment.hardware import Hardware
from app.positioning.equipment.range_map import RangeMap
from app.positioning.survey import NONE, Survey
from workers.training.dataset import SEED
from workers.training.equipment.anchors import UWB
from workers.training.equipment.coverage import DENSITIES, well_surveyed
from workers.training.equipment.ground import lay_ground
from workers.training.equipment.listening import Listening
from workers.training.equipment.misplaced import misplaced_radios
from workers.training.equipment.mounts import Mounts, Place
from workers.training.equipment.radio_map import RadioMapFitter
from workers.training.equipment.range_checks import evident_errors, misplaced_anchors, placed_by_ranges
from workers.training.equipment.range_map import fit_range_map
from workers.training.equipment.ranging import Ranging, Spots
from workers.training.gridding import square_numbers
from workers.training.prepare.weights import fair_share, vagueness

# Its maps are smooth, so more reports than these would not change them.
MAX_LOCATED, MAX_UNLABELLED = 10_000, 4_000

_Places = tuple[Floats, Ints]  # each report's place and floor


class HardwareFitter:
    """It first checks the list against the reports. `surveyed` are the cells that the experts score."""

    def __init__(self, listed: Mounts, site: Survey, surveyed: Cells, cell_size_m: float) -> None:
        self._rows = _sample(site, cell_size_m)
        survey = self._survey = site.take(self._rows)
        self.listed = self.mounts = listed
        self.ground, self._ranging = lay_ground(listed, survey, surveyed, cell_size_m), Ranging.of(listed, survey)
        listenings = [Listening.of(technology, listed, survey) for technology in ("wifi", "ble") if len(listed)]
        self.moved, self.siblings = dict[str, Place](), dict[str, str]()
        for listening in listenings:
            self.moved |= misplaced_radios(listening, listed, self.ground, survey)
            self.siblings |= listening.siblings
        placed = self._settle_kind_of_ranges() if len(listed) and survey.ranged.any() else None
        if placed:
            spots, surveyed_ranges = self._ranged_spots(placed), bool(survey.placed[survey.ranged].mean() > 0.5)
            self.moved |= misplaced_anchors(self._ranging, listed, spots, surveyed_ranges)
        if self.moved:
            self.mounts = listed.moved(self.moved)
            self.ground = lay_ground(self.mounts, survey, surveyed, cell_size_m)
            placed = placed and self._placed_by(self._ranging)
        cell = self._cell = self.ground.cells_of(survey)
        if placed:  # a scan that ranges have placed teaches the levels nearly as well as a located one
            cell = np.where(survey.labelled, cell, self.ground.nearest(*placed))
        self._radio_maps = [RadioMapFitter(each, self.mounts, self.ground, cell) for each in listenings]

    def options(self, hidden: Bools | None = None) -> list[Hardware]:
        """Without the site's `hidden` reports: one for each of the `DENSITIES`, if it has equipment."""
        survey, ground = self._survey, self.ground
        hidden = np.zeros(len(survey), bool) if hidden is None else hidden[self._rows]
        cell = np.where(hidden, NONE, self._cell)
        scored = ground.surveyed if len(ground.surveyed) else np.arange(len(ground.cells))
        hardware = Hardware(ground.cells, scored, None, self._range_map(self._ranging, cell))
        if not self._radio_maps:
            return [hardware]
        wifi, ble = (each.fit(hidden) for each in self._radio_maps)
        rows = (cell != NONE) & survey.fingerprinted
        worth = np.zeros(len(ground.cells))
        np.maximum.at(worth, cell[rows], 1 / vagueness(survey)[rows])
        return [
            replace(hardware, equipment=EquipmentMap(wifi, ble, ground.priors, well_surveyed(ground, worth, density)))
            for density in DENSITIES
        ]

    def _range_map(self, ranging: Ranging, cell: Ints) -> RangeMap | None:
        where = self._survey.places, self._survey.floor, cell
        ranges, levels = ranging.ranges.spots(*where), ranging.levels.spots(*where)
        return fit_range_map(ranging, self.mounts, self.ground, ranges, levels)

    def _placed_by(self, ranging: Ranging) -> _Places:
        survey = self._survey
        by_list = None if survey.labelled.all() else self._range_map(ranging, np.full(len(survey), NONE))
        return placed_by_ranges(by_list, survey) if by_list else (survey.places, survey.floor)

    def _ranged_spots(self, placed: _Places) -> Spots:
        return self._ranging.ranges.spots(*placed, self.ground.nearest(*placed))

    def _settle_kind_of_ranges(self) -> _Places:
        """And returns where ranges of that kind put the reports."""
        count = len(self._ranging.ids)
        exact = replace(self._ranging, usual=[UWB] * count)
        placed = self._placed_by(exact)
        if evident := evident_errors(exact, self.listed, self._ranged_spots(placed)):
            self._ranging = replace(exact, usual=[evident] * count)
        return placed if evident == UWB else self._placed_by(self._ranging)


def _sample(survey: Survey, cell_size_m: float) -> Ints:
    rng = np.random.default_rng(SEED)
    located, unlabelled = np.flatnonzero(survey.labelled), np.flatnonzero(~survey.labelled)
    located = located[fair_share(square_numbers(survey, cell_size_m)[located], rng.random(len(located)), MAX_LOCATED)]
    return np.sort(np.append(located, rng.permutation(unlabelled)[:MAX_UNLABELLED]))
