"""A radio map from equipment: the fading of a usual building, corrected by whatever scans there are."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.blending import softmax
from app.positioning.equipment.radio_map import SHARE_PER_DB, SHARE_STEPS, RadioMap
from app.positioning.survey import NONE
from hereabouts.wire.transmitters import is_mac_address
from workers.training.equipment.gains import gains_db
from workers.training.equipment.ground import Ground
from workers.training.equipment.inferring import loudest_places
from workers.training.equipment.listening import Listening
from workers.training.equipment.mounts import Fading, Mounts, in_parts, levels_along
from workers.training.equipment.smoothing import PATCHES_PER_WIDTH, Smoothing
from workers.training.gridding import stacked

# No radio's expected share is smaller, so one wrong place cannot veto the right cell.
LEAST_SHARE = 0.003
# Unlabelled scans are placed by the map, and the map is fitted to them, so many times.
ROUNDS = 2
# Shadows are alike over this share of the spacing.
SHADOW_SPACINGS = 0.4
# The usual fading is worth as much as the located scans of one cell. Unlabelled ones are worth this much in an area of
# one spacing squared, however many they are, and a single one no more than that.
UNLABELLED_WORTH, MOST_UNLABELLED_WORTH = 4.0, 0.3
# A radio's usual share is worth this much of a scan, and its usual noise so many cells.
SHARE_WORTH, NOISE_WORTH = 0.1, 10.0
# A reading's usual difference from the map, widened since the readings of one scan err together.
NOISE_DB, NOISE_WIDENING = 5.5, 1.15
# The levels count in full once scans have covered this share of the ground.
COVERED_SHARE = 0.5
# A listed radio that was never heard is off, or of another technology, if one this near was heard so often.
SILENT_WITHIN_M, SILENT_HEARINGS = 15.0, 30
SCANS_AT_ONCE = 64


class RadioMapFitter:
    """`cell` is each report's on the `ground`, where it has one."""

    def __init__(self, listening: Listening, mounts: Mounts, ground: Ground, cell: Ints) -> None:
        self._listening, self._ground, self._mounts = listening, ground, mounts.take(listening.mounts)
        self._scan, self._radio, self._dbm = listening.flat()
        self._located = cell[listening.rows] != NONE
        self._cell = cell[listening.rows]
        self._smoothing = Smoothing(ground, SHADOW_SPACINGS * float(np.median(self._mounts.spacing_m)))

        table = self._mounts.usual_levels(ground.cells)
        table *= SHARE_PER_DB
        self._is_named = np.array([not is_mac_address(name) for name in self._mounts.ids])
        self._silent = self._never_heard()
        self._shares = self._as_shares(np.exp(table, out=table))
        self._unlearned = RadioMap(
            radios=listening.radios,
            gains_db=gains_db(listening, self._mounts),
            shares=_stored(self._shares),
            levels_dbm=np.zeros((0, 0), np.int8),
            noise_db=np.zeros(0, np.float32),
            learned=0.0,
        )
        self._place_unlabelled(self._unlearned)
        for _ in range(ROUNDS - 1):
            self._place_unlabelled(self.fit())

    def fit(self, hidden: Bools | None = None) -> RadioMap:
        """Without the `hidden` reports."""
        weight = self._weights(np.ones(len(self._cell), bool) if hidden is None else ~hidden[self._listening.rows])
        if not weight.any():
            return self._unlearned
        near = self._smoothing.of_scans(weight, self._cell, np.ones((1, len(self._ground.cells))))[0]
        covered = np.average(near / (near + 1), weights=np.exp(self._ground.priors))
        levels_dbm, noise_db = self._levels(weight[self._scan])
        return replace(
            self._unlearned,
            shares=_stored(self._corrected_shares(weight)),
            levels_dbm=levels_dbm,
            noise_db=noise_db.astype(np.float32),
            learned=float(min(1, covered / COVERED_SHARE)),
        )

    def _never_heard(self) -> Bools:
        """Each listed radio that no scan has heard, although one of the radios around it is heard often."""
        hearings = np.bincount(self._radio, minlength=len(self._mounts))[: len(self._mounts)]
        points = stacked(np.nan_to_num(self._mounts.places), self._mounts.floor)
        apart_m = KDTree(points[hearings >= SILENT_HEARINGS]).query(points)[0]
        return np.asarray((hearings == 0) & (apart_m < SILENT_WITHIN_M))

    def _as_shares(self, amplitudes: Floats) -> Floats:
        """radios × cells, in place. Silent ones take nothing from the others, nor does equipment of another kind.

        Names and MAC addresses in one list are different kinds, such as receivers and access points.
        """
        totals = (np.array([~self._is_named, self._is_named]) & ~self._silent).astype(np.float32) @ amplitudes
        for some in in_parts(len(amplitudes)):
            own = amplitudes[some]
            amplitudes[some] = own / (totals[self._is_named[some].astype(int)] + own * self._silent[some, None])
        return amplitudes

    def _place_unlabelled(self, radio_map: RadioMap) -> None:
        rows, cells, readings = np.flatnonzero(~self._located), self._ground.cells, self._listening.readings
        for some in (rows[first : first + SCANS_AT_ONCE] for first in range(0, len(rows), SCANS_AT_ONCE)):
            found = cells.estimate(softmax(radio_map.scores(readings.take(some)) + self._ground.priors))
            best = found.probabilities.argmax(axis=1)
            nearest = self._ground.nearest(np.where(cells.placed[best, None], found.places, np.nan), cells.floor[best])
            self._cell[some] = np.where(nearest == NONE, best, nearest)

    def _weights(self, used: Bools) -> Floats:
        """For each scan. A device that never moves must not outweigh one that passed."""
        weight = np.zeros(len(used))
        placed = used & self._located
        weight[placed] = 1 / np.bincount(self._cell[placed])[self._cell[placed]]
        # A scan from a part of the site that the list leaves out would be put at the nearest listed radio.
        guessed = used & ~self._located & (self._listening.radios.off_list(self._listening.readings) == 0)
        patch = self._smoothing.patch[self._cell[guessed]]
        each = UNLABELLED_WORTH * (SHADOW_SPACINGS / PATCHES_PER_WIDTH) ** 2 / np.bincount(patch)[patch]
        weight[guessed] = np.minimum(each, MOST_UNLABELLED_WORTH)
        return weight

    def _corrected_shares(self, weight: Floats) -> Floats:
        """Each is scaled by how much of the located scans nearby the radio made up, over how much it should have."""
        listed = self._radio < len(self._mounts)
        scan, radio = self._scan[listed], self._radio[listed]
        amplitude = np.exp(SHARE_PER_DB * (self._dbm[listed] - self._unlearned.gains_db[radio]))
        weight = weight * self._located * (np.bincount(scan, minlength=len(weight)) > 0)
        shares = weight[scan] * amplitude / np.bincount(scan, amplitude)[scan]
        corrected = np.empty_like(self._shares)
        for some in in_parts(len(corrected)):
            seen = self._smoothing.of_readings(shares, self._cell[scan], radio, some)
            due = self._smoothing.of_scans(weight, self._cell, self._shares[some])
            corrected[some] = self._shares[some] * (seen + SHARE_WORTH) / (due + SHARE_WORTH)
        return self._as_shares(corrected)

    def _levels(self, weight: Floats) -> tuple[Ints, Floats]:
        """radios × cells as they are stored, and each radio's noise. `weight` is for each reading."""
        cells, radio, dbm, count = self._ground.cells, self._radio, self._dbm, self._listening.count
        cell, listed = self._cell[self._scan], len(self._mounts)
        placed = (weight > 0) & cells.placed[cell]
        places, floor = loudest_places(
            radio[placed], dbm[placed], cells.places[cell[placed]], cells.floor[cell[placed]], count
        )
        unlisted = Mounts.at(("",) * (count - listed), np.nan_to_num(places[listed:]), floor[listed:])
        # One that was heard at no known place starts the same everywhere.
        known = np.append(np.ones(listed, bool), ~np.isnan(places[listed:, 0]))

        def paths() -> Iterator[tuple[Ints, Floats, Floats]]:
            for first, mounts in ((0, self._mounts), (listed, unlisted)):
                for some in in_parts(len(mounts)):
                    distance, between = (each * known[first + some, None] for each in mounts.take(some).paths(cells))
                    yield first + some, distance, between

        distance, between = np.empty((2, len(dbm)), np.float32)
        for some, distances, betweens in paths():
            own = np.isin(radio, some)
            where = np.searchsorted(some, radio[own]), cell[own]
            distance[own], between[own] = distances[where], betweens[where]
        fading = _fading(distance, between, dbm, weight * (radio < listed))
        off_db = dbm - levels_along((distance, between), fading)
        totals = np.bincount(radio, weight, count)
        # A listed radio is likely as loud as the others. Of an unlisted one nothing is known.
        usual = np.where(np.arange(count) < listed, 1, 1e-3)
        gains = np.bincount(radio, weight * off_db, count) / (totals + usual)
        off_db = off_db - gains[radio]
        stored, summed = np.empty((count, len(cells)), np.int8), (weight * off_db, weight)
        for some, distances, betweens in paths():
            sums, weights = (self._smoothing.of_readings(each, cell, radio, some) for each in summed)
            levels_dbm = levels_along((distances, betweens), fading) + sums / (weights + 1)
            levels_dbm += gains[some, None]
            stored[some] = levels_dbm.round().clip(-128, 0)
        # A hotspot that its owner carries fits no map, and so gets little say.
        squared = (np.bincount(radio, weight * off_db**2, count) + NOISE_WORTH * NOISE_DB**2) / (totals + NOISE_WORTH)
        return stored, NOISE_WIDENING * np.sqrt(squared)


def _fading(distance: Floats, between: Floats, dbm: Floats, weight: Floats) -> Fading:
    """Least squares, drawn a little towards the usual slope and floor loss."""
    terms, pull = np.column_stack([np.ones(len(dbm)), -distance, -between]), np.array([1e-6, 1, 1])
    weighted = terms.T * weight
    return Fading(*np.linalg.solve(weighted @ terms + np.diag(pull), weighted @ dbm + pull * Fading()).tolist())


def _stored(shares: Floats) -> Ints:
    stored = np.empty(shares.shape, np.int8)
    for some in in_parts(len(shares)):
        stored[some] = (np.log(shares[some] + LEAST_SHARE) * SHARE_STEPS).round()
    return stored
