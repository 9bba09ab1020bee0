"""A close comparison of a scan with the few surveyed spots that it might be from.

No one distance suits every building, but a product of several that err in different ways does. Some compare the scan
with single scans, which keep a spot's own detail. The others compare it with a smooth map, which has less noise.

Each distance is made of sums over the scan's own readings, and of totals that are known beforehand. So a locate costs
what the scan hears, however much the site has. Where scans hear hundreds of addresses, those that are copies of each
other are compared as one *pool*.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.blending import softmax
from app.positioning.methods.neighbours import tallied
from app.positioning.methods.pools import Readings, pool_weights
from app.positioning.methods.shortlist import SpotRanking
from app.positioning.ranking import largest

SHORTLIST = 32
# More at a time would no longer fit the processor's cache.
SCANS_AT_ONCE = 64
# A transmitter that is heard less often than this around a spot is as good as unknown there.
RARE = 0.02
# A reading may be this much louder than the map's mean, and than its level when heard: about 6 and 3 dB.
MEAN_MARGIN, LEVEL_MARGIN = 0.2, 0.1


class Term(NamedTuple):
    """A vote is divided by (distance + floor) ^ power. The floor keeps one perfect match from deciding alone."""

    power: float
    floor: float


# To a single scan: the Sørensen distance, the share of its loudness that the asked scan lacks, and the mean difference
# of the levels that both hear.
_SCAN_TERMS = Term(2.8, 0.01), Term(0.65, 0.03), Term(1.8, 0.03)
_MAP_TERMS = (
    Term(1.6, 0.03),  # one minus the correlation of the levels
    Term(1.7, 0.003),  # the variance of their difference. Neither of these two minds a phone's gain.
    Term(1.0, 0.03),  # the share of the map's loudness from transmitters that the scan does not hear
    Term(1.7, 0.05),  # the share of the scan's loudness beyond the mean's margin
    Term(1.8, 0.03),  # and beyond the level's
    Term(2.8, 0.1),  # the map's power, since a loud map excuses much
)
# Of the geometric mean of the rates at which the scan's transmitters are heard around the spot.
_RATE_POWER = 2.5
# Where two scans share few transmitters, one more is imagined that differs by this much, in loudness.
_UNSHARED_DIFFERENCE = 0.2
# Likewise, levels that hardly vary correlate with nothing.
_LEAST_VARIATION = 0.02
_TINY = 1e-3


def moment_rows(rates: Floats, levels: Floats) -> Floats:
    """The map of a transmitter at a spot, from how often it is heard there and how loud it then is."""
    return np.column_stack([rates, rates * levels, rates * levels**2, np.log1p(rates / RARE)])


def level_rows(rates: Floats, levels: Floats, scans: Floats) -> Floats:
    """What a reading of it is held against: two ceilings, and a few scans."""
    return np.column_stack([rates * levels + MEAN_MARGIN, levels + LEVEL_MARGIN, scans])


_RATE, _MEAN, _SQUARE, _FAMILIARITY = range(4)
_MEAN_CEILING, _LEVEL_CEILING, _SCANS = 0, 1, slice(2, None)


class _MomentSums(NamedTuple):
    """Of each column of the `moment_rows`, over a scan's readings. Each is columns × scans × spots."""

    plain: Floats
    by_level: Floats  # each times the reading
    by_square: Floats


class _LevelSums(NamedTuple):
    """Likewise of the `level_rows`."""

    plain: Floats
    lower: Floats  # of the column or the reading, whichever is less
    shared: Floats  # of 1 where the column is not 0
    shared_level: Floats  # of the reading where the column is not 0


@dataclass(frozen=True, eq=False)
class Matching:
    shortlist: SpotRanking
    bands: Floats  # transmitters × bands: 1 where it is on that band
    # Each spot's rows in turn. Its first one stands for all transmitters that are never heard there.
    moments: Floats
    levels: Floats
    starts: Ints  # each spot's first row
    slots: Ints  # spots × pools: the row, counted from there
    totals: Floats  # spots × (the map's power, its loudness, that of each scan) × bands
    priors: Floats  # spots × a few: the log of each scan's say
    cells: Ints  # spots × a few × a few: the cells that each scan votes for
    shares: Floats
    cell_count: int
    pools: Ints | None = None  # each transmitter's, unless each is one by itself

    def scores(self, values: Floats) -> Floats:
        if len(values) > SCANS_AT_ONCE:
            return np.vstack([self.scores(values[n : n + SCANS_AT_ONCE]) for n in range(0, len(values), SCANS_AT_ONCE)])
        # A scan with nothing on a band, or with no Bluetooth, is from a radio that does not listen there.
        rough, listens = self.shortlist.scores(values), np.sign(values.dot(self.bands))
        if np.count_nonzero(listens) < listens.size:
            rough /= np.sqrt(listens @ self._band_shares + RARE)
        count = min(SHORTLIST, len(self.starts))
        spots = largest(rough, count)

        readings = Readings.of(values).pooled(self.pools)
        weights = self._weights.take(readings.column)
        powers = np.array([weights, weights * readings.level, weights * readings.level * readings.level])
        moments, levels = self._sums(readings, powers, spots)
        moment_sums, level_sums = _MomentSums(*_columns_first(moments)), _LevelSums(*_columns_first(levels))
        totals = self.totals.take(spots, axis=0).reshape(len(values), -1, len(listens.T)) @ listens[..., None]
        totals = totals.reshape(*spots.shape, -1).transpose(2, 0, 1)
        loudness = np.add.reduceat(powers[1], readings.starts[:-1])[:, None]
        says = _by_scans(level_sums, totals[2:], loudness)
        says += _by_map(moment_sums, level_sums.lower, totals[0], totals[1], loudness)

        weights = softmax((self.priors.take(spots, axis=0) + says.transpose(1, 2, 0)).reshape(len(values), -1))
        votes = self.shares.take(spots, axis=0) * weights.reshape(*spots.shape, -1, 1)
        return tallied(self.cells.take(spots, axis=0), votes, self.cell_count)

    def _sums(self, readings: Readings, powers: Floats, spots: Ints) -> tuple[Floats, Floats]:
        """Each is scans × sums × spots × columns.

        `take` is several times quicker than indexing. `vecmat` spares the copy that a product of matrices makes.
        """
        heard, own = readings.column, readings.level
        first_slots, starts, (count, width) = spots * self.slots.shape[1], self.starts.take(spots), spots.shape
        moment_sums = np.empty((count, len(_MomentSums._fields), width * self.moments.shape[1]), np.float32)
        level_sums = np.empty((count, len(_LevelSums._fields), width * self.levels.shape[1]), np.float32)
        for scan, (first, end) in enumerate(pairwise(readings.starts.tolist())):
            rows = heard[first:end, None] + first_slots[scan]
            rows[:] = self.slots.take(rows)
            rows += starts[scan]
            by, sums = powers[:, first:end], level_sums[scan]
            np.vecmat(by, self.moments.take(rows, axis=0).reshape(end - first, -1), out=moment_sums[scan])
            levels = self.levels.take(rows, axis=0).reshape(end - first, -1)
            sums[0] = by[0].dot(levels)
            sums[1] = by[0].dot(np.minimum(levels, own[first:end, None], out=levels))
            levels[:] = levels > 0
            np.vecmat(by[:2], levels, out=sums[2:])
        return moment_sums.reshape(count, -1, width, self.moments.shape[1]), level_sums.reshape(
            count, -1, width, self.levels.shape[1]
        )

    @cached_property
    def _weights(self) -> Floats:
        return pool_weights(self.shortlist.weights, self.pools)

    @cached_property
    def _band_shares(self) -> Floats:
        """bands × spots: each one's part in the squared length by which the shortlist divides."""
        powers = self.totals[:, 0].T
        return np.asarray(powers / powers.sum(axis=0).clip(_TINY))


class _Product:
    """The log of what the terms leave of a vote."""

    def __init__(self, terms: tuple[Term, ...]) -> None:
        powers, floors = np.array(terms, np.float32).T
        self._powers, self._floors = -powers, floors[:, None]

    def __call__(self, *distances: Floats) -> Floats:
        logs = np.log(np.array(distances).reshape(len(distances), -1) + self._floors)
        product: Floats = self._powers.dot(logs).reshape(distances[0].shape)
        return product


_SCAN_PRODUCT, _MAP_PRODUCT = _Product(_SCAN_TERMS), _Product(_MAP_TERMS)


def _columns_first(sums: Floats) -> Floats:
    return sums.transpose(1, 3, 0, 2).copy()


def _by_scans(sums: _LevelSums, scan_loudness: Floats, loudness: Floats) -> Floats:
    overlap = 2 * sums.lower[_SCANS]
    # |a − b| = a + b − 2 min(a, b)
    difference = sums.plain[_SCANS] + sums.shared_level[_SCANS] - overlap
    return _SCAN_PRODUCT(
        1 - overlap / (scan_loudness + loudness),
        1 - sums.lower[_SCANS] / (scan_loudness + _TINY),
        (difference + _UNSHARED_DIFFERENCE) / (sums.shared[_SCANS] + 1),
    )


def _by_map(sums: _MomentSums, lower: Floats, map_power: Floats, map_loudness: Floats, loudness: Floats) -> Floats:
    # In the correlation, each reading counts as often as the map hears its transmitter.
    shared, ours, theirs = sums.plain[_RATE] + _TINY, sums.by_level[_RATE], sums.plain[_MEAN]
    our_mean = ours / shared
    covariance = sums.by_level[_MEAN] - our_mean * theirs
    our_variation = sums.by_square[_RATE] - our_mean * ours + _LEAST_VARIATION
    their_variation = sums.plain[_SQUARE] - theirs * theirs / shared + _LEAST_VARIATION
    familiarity: Floats = sums.by_level[_FAMILIARITY] / loudness
    return _RATE_POWER * familiarity + _MAP_PRODUCT(
        1 - covariance / np.sqrt(our_variation * their_variation),
        (our_variation + their_variation - 2 * covariance) / (shared + 0.5),
        1 - theirs / (map_loudness + _TINY),
        1 - lower[_MEAN_CEILING] / loudness,
        1 - lower[_LEVEL_CEILING] / loudness,
        map_power,
    )
