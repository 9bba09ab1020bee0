"""A close comparison of a scan with the few surveyed spots that it might be from.

No one distance suits every building, but a product of several that err in different ways does. Some compare the scan
with single scans, which keep a spot's own detail. The others compare it with a smooth map, which has less noise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.blending import softmax
from app.positioning.methods.linear import Linear
from app.positioning.methods.neighbours import tallied

SHORTLIST = 32
# More at a time would no longer fit the processor's cache.
SCANS_AT_ONCE = 16
# A transmitter that is heard less often than this around a spot is as good as unknown there.
RARE = 0.02


class Term(NamedTuple):
    """A vote is divided by (distance + floor) ^ power. The floor keeps one perfect match from deciding alone."""

    power: float
    floor: float


# To a single scan: the Sørensen distance, the share of its power that the asked scan lacks, and the mean difference of
# the levels that both hear.
_SCAN_TERMS = Term(3.5, 0.01), Term(0.7, 0.03), Term(2.3, 0.03)
# To the map: the cosine distance, the mean squared difference in level, the same without the phone's gain, and the
# share of transmitters that only one side has. The other terms count that too often, so its power is negative.
_MAP_TERMS = Term(5.3, 0.1), Term(0.7, 0.003), Term(1.3, 0.003), Term(-2.7, 0.01)
# Of the geometric mean of the rates at which the scan's transmitters are heard around the spot.
_RATE_POWER = 3.2
# Where two scans share few transmitters, one more is imagined that differs by this much, in loudness.
_UNSHARED_DIFFERENCE, _UNSHARED_WEIGHT = 0.2, 0.5


@dataclass(frozen=True, eq=False)
class Matching:
    """Each spot lists only the transmitters that are likeliest there, so the size follows the site's area."""

    shortlist: Linear  # scores the spots
    bands: Floats  # transmitters × bands: 1 where it is on that band
    columns: Ints  # spots × listed
    rates: Floats  # the same shape: how often each is heard around the spot
    levels: Floats  # and how loud it then is
    scans: Floats  # spots × a few × listed
    priors: Floats  # spots × a few: the log of each scan's say
    cells: Ints  # spots × a few × a few: the cells that each scan votes for
    shares: Floats
    cell_count: int

    def scores(self, values: Floats) -> Floats:
        if len(values) > SCANS_AT_ONCE:
            return np.vstack([self.scores(values[n : n + SCANS_AT_ONCE]) for n in range(0, len(values), SCANS_AT_ONCE)])
        count, rows = min(SHORTLIST, len(self.columns)), np.arange(len(values))[:, None, None]
        # A scan with nothing on a band, or with no Bluetooth, is from a radio that does not listen there.
        rough, listens = self.shortlist.scores(values), values @ self.bands > 0
        if partly_deaf := not listens.all():
            rough /= np.sqrt(listens @ self._band_shares + RARE)
        spots = rough.argpartition(-count, axis=1)[:, -count:]
        columns, scans, rates = self.columns[spots], self.scans[spots], self.rates[spots]
        if partly_deaf:
            audible = (listens @ self.bands.T)[rows, columns]
            scans, rates = scans * audible[:, :, None], rates * audible
        totals = np.add.reduce([values * values, values, np.sign(values)], axis=2, keepdims=True)
        asked = _Asked(values[rows, columns], *totals)
        says = self.priors[spots] + _by_scans(asked, scans) + _by_map(asked, rates, self.levels[spots])[..., None]
        weights = softmax(says.reshape(len(values), -1)).reshape(*says.shape, 1)
        return tallied(self.cells[spots], self.shares[spots] * weights, self.cell_count)

    @cached_property
    def _band_shares(self) -> Floats:
        """bands × spots: each one's part in the squared length by which the shortlist divides."""
        squares = np.einsum("sl,slb->bs", (self.rates * self.levels**2) ** 2, self.bands[self.columns])
        return np.asarray(squares / squares.sum(axis=0).clip(1e-9))


class _Asked(NamedTuple):
    listed: Floats  # scans × spots × the transmitters that each spot lists
    power: Floats  # scans × 1: the sum of squares
    loudness: Floats
    readings: Floats


class _Product:
    """The log of what the terms leave of a vote."""

    def __init__(self, terms: tuple[Term, ...]) -> None:
        self._powers, self._floors = np.array(terms, np.float32).T

    def __call__(self, *distances: Floats) -> Floats:
        return np.asarray(np.log(np.stack(distances, axis=-1) + self._floors) @ -self._powers)


_SCAN_PRODUCT, _MAP_PRODUCT = _Product(_SCAN_TERMS), _Product(_MAP_TERMS)


def _by_scans(asked: _Asked, scans: Floats) -> Floats:
    listed = asked.listed[:, :, None]
    lower = np.minimum(scans, listed)
    both = np.sign(lower)
    return _SCAN_PRODUCT(
        1 - 2 * np.vecdot(lower, both) / (np.einsum("...i->...", scans) + asked.loudness[..., None]),
        1 - np.vecdot(lower, lower) / _power(scans),
        (np.vecdot(both, np.abs(scans - listed)) + _UNSHARED_DIFFERENCE) / (np.vecdot(both, both) + 1),
    )


def _by_map(asked: _Asked, rates: Floats, levels: Floats) -> Floats:
    heard, means, differences = np.sign(asked.listed), rates * levels, asked.listed - levels
    shared = np.vecdot(rates, heard)
    weighted, weight = rates * heard * differences, shared + _UNSHARED_WEIGHT
    gain = np.vecdot(weighted, heard) / weight
    squared = (np.vecdot(weighted, differences) + _UNSHARED_WEIGHT * _UNSHARED_DIFFERENCE**2) / weight
    familiar: Floats = np.vecdot(np.log1p(rates / RARE), heard) / asked.readings
    return _RATE_POWER * familiar + _MAP_PRODUCT(
        1 - np.vecdot(means, asked.listed) / np.sqrt(_power(means) * asked.power),
        squared,
        squared - gain * gain,
        1 - 2 * shared / (rates.sum(axis=-1) + asked.readings),
    )


def _power(levels: Floats) -> Floats:
    return np.asarray(np.vecdot(levels, levels) + np.float32(1e-9))
