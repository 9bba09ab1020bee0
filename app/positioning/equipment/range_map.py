"""Positions from ranges: first over the cells, and then over ever smaller squares within the likeliest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, log
from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Floats, Ints, Numbers
from app.positioning.blending import softmax
from app.positioning.cells import Cells
from app.positioning.equipment.radios import Siblings
from app.positioning.observation import Observation
from app.positioning.ranking import largest, take_likeliest

# The shortest ranges are the best, and more than these add little.
MAX_RANGES = 12
# Heavy tails, as a few ranges are wild.
DEGREES_OF_FREEDOM = 3
# Wi-Fi round-trip times are short in the open, and grow by every wall on the way.
RTT_BIAS_M, RTT_SCALE = -0.5, 1.09
# Expected ranges and levels are stored in steps of this, in metres and decibels.
STEP = 0.02
# An anchor's level errs together with its range, and with the others by the phone's gain.
LEVEL_SAY = 0.7
# Each round splits so many squares into nine, until they are no wider than so many times the noise.
SPLIT_SQUARES, FINE_ENOUGH, MAX_ROUNDS = 12, 2.0, 4
# Within a square, the distance to an anchor varies by this share of its width.
BLUR = 12**-0.5
_NINTHS = np.array([x + 1j * y for x in (-1, 0, 1) for y in (-1, 0, 1)], np.complex64) / 3
_MIDDLE = 4


class Ranged(NamedTuple):
    """For each scan."""

    probabilities: Floats  # scans × cells
    places: Numbers  # x + iy
    spread_m: Floats
    misfit_m: Floats  # by how much a middling range misses the answer, beyond its noise


class Ranges(NamedTuple):
    """Each is scans × a few × 1."""

    anchor: Ints
    distance_m: Floats
    variance: Floats
    weight: Floats  # 0 where a scan with fewer ranges is filled up

    def fit(self, off_m: Floats, widths_m: Floats) -> Floats:
        """scans × squares: the log-likelihood by Student's t, of ranges that are `off_m` from those of each square."""
        variance = DEGREES_OF_FREEDOM * (self.variance + (BLUR * widths_m) ** 2)
        terms = DEGREES_OF_FREEDOM / 2 * np.log(variance) - (DEGREES_OF_FREEDOM + 1) / 2 * np.log(variance + off_m**2)
        return np.asarray((self.weight.swapaxes(1, 2) @ terms)[:, 0])


class _Squares(NamedTuple):
    """Each is scans × squares."""

    points: Numbers
    heights_m: Floats
    widths_m: Floats
    mass: Floats
    fit: Floats
    off_m: Floats  # × ranges


@dataclass(frozen=True, eq=False)
class RangeMap:
    """Places are (x, y, height), with NaN in a zone that is known only by name."""

    ids: tuple[str, ...]
    with_siblings: tuple[str, ...]
    untried: tuple[str, ...]  # of unknown kind, and so expected to read the true distance
    anchors: Floats
    noise_m: Floats  # for each anchor: a range's error is noise + growth · range
    growth: Floats
    expected: Ints  # anchors × cells: the range there, with what walls and the anchor's bias add
    heard: tuple[str, ...]  # the anchors whose levels a survey has shown too
    levels: Ints  # those × cells
    noise_db: Floats
    cells: Cells
    centres: Floats  # of the cells' squares
    widths_m: Floats
    priors: Floats  # for each cell: the log of how likely someone is to be there

    def usable(self, scan: Observation) -> list[tuple[float, int, float]]:
        """The distance, anchor and stated accuracy of the scan's shortest ranges."""
        known, found = self._numbers, []
        for name, distance_m in scan.ranges.items():
            if listed := name if name in known else self._siblings.of(name):
                by_wifi = name in scan.wifi and name in self._untried
                true_m = (distance_m - RTT_BIAS_M) / RTT_SCALE if by_wifi else distance_m
                found.append((true_m, known[listed], scan.range_accuracy_m.get(name, 0.0)))
        return sorted(found)[:MAX_RANGES]

    def ranges(self, usable: Sequence[list[tuple[float, int, float]]]) -> Ranges:
        width = max(map(len, usable))
        rows = [[(*each, 1) for each in scan] + [(0, 0, 0, 0)] * (width - len(scan)) for scan in usable]
        distance_m, numbers, stated_m, weight = np.array(rows, np.float32).transpose(2, 0, 1)[..., None]
        anchor = numbers.astype(np.intp)
        noise_m = np.maximum(self.noise_m[anchor] + self.growth[anchor] * np.abs(distance_m), stated_m)
        return Ranges(anchor, distance_m, noise_m * noise_m, weight)

    def by_levels(self, scans: Sequence[Observation]) -> Floats:
        """scans × cells: the log-likelihood of the anchors' own levels."""
        scores = np.zeros((len(scans), len(self.cells)), np.float32)
        for row, scan in enumerate(scans):
            if names := [name for name in scan.ranges if name in scan.wifi and name in self._heard]:
                anchors = [self._heard[name] for name in names]
                off = np.array([[scan.wifi[name]] for name in names], np.float32) - _in_units(self.levels, anchors)
                off /= self.noise_db[anchors, None]
                scores[row] = np.log(off * off + DEGREES_OF_FREEDOM).sum(axis=0)
        return scores * np.float32(-LEVEL_SAY * (DEGREES_OF_FREEDOM + 1) / 2)

    def locate(self, ranges: Ranges, evidence: Floats | float = 0.0) -> Ranged:
        """`evidence` is what else is known: scans × cells, as log-likelihoods."""
        off_m = ranges.distance_m - _in_units(self.expected, ranges.anchor[..., 0])
        fit = ranges.fit(off_m, self._widths)
        probabilities = softmax(fit + self.priors + evidence)
        mass = self.cells.estimate(probabilities).probabilities
        moments, rows = mass @ self._cell_moments, np.arange(len(mass))[:, None]
        best, heaviest = take_likeliest(mass, SPLIT_SQUARES)
        squares = _Squares(
            self._points[best],
            self._heights[best],
            self.widths_m[best],
            heaviest,
            fit[rows, best],
            off_m[rows, :, best],
        )
        for round_ in range(self._rounds):
            if round_:
                best = largest(squares.mass, min(SPLIT_SQUARES, squares.mass.shape[1]))
                squares = _Squares._make(each[rows, best] for each in squares)
            whole, squares = squares, self._split(squares, ranges)
            moments += (squares.mass[:, None] @ _powers(squares.points) - whole.mass[:, None] @ _powers(whole.points))[
                :, 0
            ]
        x, y, squared = (moments[:, 1:] / moments[:, :1]).T
        excess_m = np.abs(squares.off_m[rows[:, 0], squares.mass.argmax(axis=1)]) - np.sqrt(ranges.variance[..., 0])
        middling = ranges.weight.sum(axis=(1, 2)).astype(np.intp) // 2
        misfit_m = -np.sort(-excess_m * ranges.weight[..., 0], axis=1)[rows[:, 0], middling]
        spread_m = np.sqrt(np.abs(squared - x * x - y * y))
        return Ranged(probabilities, x + 1j * y + self._origin, spread_m, np.maximum(misfit_m, 0))

    def _split(self, whole: _Squares, ranges: Ranges) -> _Squares:
        """Each into nine, which share its mass by how well they fit."""
        count, anchor = len(whole.points), ranges.anchor.swapaxes(1, 2)[:, None]
        points = whole.points[..., None] + whole.widths_m[..., None] * _NINTHS
        across, rise = (
            points[..., None] - self._anchor_points[anchor],
            whole.heights_m[..., None, None] - self._anchor_heights[anchor],
        )
        distances = np.sqrt(across.real**2 + across.imag**2 + rise**2)
        off_m = (whole.off_m[:, :, None] + distances[:, :, _MIDDLE, None] - distances).reshape(
            count, -1, anchor.shape[-1]
        )
        widths_m = (whole.widths_m / 3).repeat(9, axis=1)
        fit = ranges.fit(off_m.swapaxes(1, 2), widths_m[:, None])
        mass = np.exp(fit - whole.fit.repeat(9, axis=1), dtype=float) * (whole.mass / 9).repeat(9, axis=1)
        # A closer look that finds a worse fit would find one in the other squares too.
        mass *= np.maximum(whole.mass.sum(axis=1) / mass.sum(axis=1), 1)[:, None]
        return _Squares(points.reshape(count, -1), whole.heights_m.repeat(9, axis=1), widths_m, mass, fit, off_m)

    @cached_property
    def _cell_moments(self) -> Floats:
        return _powers(self._points)

    def _from_origin(self, places: Floats) -> Numbers:
        return np.asarray(np.nan_to_num(places[:, 0] + 1j * places[:, 1] - self._origin), np.complex64)

    @cached_property
    def _rounds(self) -> int:
        return min(max(1, ceil(log(self.widths_m.max() / (FINE_ENOUGH * np.median(self.noise_m)), 3))), MAX_ROUNDS)

    @cached_property
    def _widths(self) -> Floats:
        """One number if they are all alike, which spares a logarithm for each range and cell."""
        return self.widths_m[:1] if np.ptp(self.widths_m) == 0 else self.widths_m

    @cached_property
    def _origin(self) -> complex:
        """Places are measured from this cell, as single precision cannot hold map coordinates."""
        return complex(*np.nan_to_num(self.centres[0, :2]))

    @cached_property
    def _points(self) -> Numbers:
        return self._from_origin(self.centres)

    @cached_property
    def _anchor_points(self) -> Numbers:
        return self._from_origin(self.anchors)

    @cached_property
    def _heights(self) -> Floats:
        return self.centres[:, 2].astype(np.float32)

    @cached_property
    def _anchor_heights(self) -> Floats:
        return np.nan_to_num(self.anchors[:, 2]).astype(np.float32)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.ids)}

    @cached_property
    def _untried(self) -> frozenset[str]:
        return frozenset(self.untried)

    @cached_property
    def _heard(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.heard)}

    @cached_property
    def _siblings(self) -> Siblings:
        return Siblings(self.with_siblings)


def _in_units(steps: Ints, anchors: Ints | list[int]) -> Floats:
    values = steps.take(anchors, axis=0).astype(np.float32)
    values *= STEP
    return values


def _powers(points: Numbers) -> Floats:
    """1, x, y and x² + y², in double precision: a spread of centimetres is a difference of their sums."""
    powers = np.ones((*points.shape, 4))
    powers[..., 1], powers[..., 2] = points.real, points.imag
    powers[..., 3] = powers[..., 1] ** 2 + powers[..., 2] ** 2
    return powers
