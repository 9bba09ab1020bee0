"""Smooths a device's marks with what came after each, as well as before.

The track z is the cubic smoothing spline that minimises  Σ w·|z − mark|² + STIFFNESS·∫|z″|² + DRAG·∫|z′|².
Its equations have five bands, so the time is linear in the marks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # it loads `linalg` and `sparse` on first use
from msgspec.structs import astuple

from app.positioning.arrays import Bools, Floats
from app.positioning.presence.trail import Mark

# In s³/m² and s/m², against weights of 1 / radius². The drag only keeps a track from coasting through a long gap.
STIFFNESS, DRAG = 10.0, 0.02
# A mark that lies this many squared radii off the track counts half, as under a Cauchy distribution.
WILD = 2.0
_ROUNDS = 3
# Scans from one spot share most of their error, so more than these say little more.
_MOST_SCANS = 10
# A long mark gives two points, this far inside its ends: at the ends themselves the device was still moving.
_SETTLING_S = 2.0
_LEAST_GAP_S, _LEAST_RADIUS_M = 0.2, 0.05


class SmoothTrack(NamedTuple):
    """Oldest first. `places` and `radius_m` are NaN in a zone that is only a name, and so is an unknown floor."""

    time_s: Floats
    places: Floats
    floor: Floats
    radius_m: Floats
    in_zone: Bools
    resumes: Bools

    def between(self, since_s: float, until_s: float) -> "SmoothTrack":
        """With a point at either end if the device was here then, since one that stands still leaves few."""
        track = self._with_point_at(since_s)._with_point_at(until_s)
        within = (track.time_s >= since_s) & (track.time_s <= until_s)
        return SmoothTrack._make(column[within] for column in track)

    def _with_point_at(self, time_s: float) -> "SmoothTrack":
        after = int(np.searchsorted(self.time_s, time_s))
        if after in (0, len(self.time_s)) or self.time_s[after] == time_s or self.resumes[after]:
            return self
        before = after - 1
        place, stride = self.places[before], self.places[after] - self.places[before]
        if self.floor[after] == self.floor[before] and np.isfinite(stride).all():
            place = place + stride * (time_s - self.time_s[before]) / (self.time_s[after] - self.time_s[before])
        point = time_s, place, self.floor[before], self.radius_m[before], self.in_zone[before], False
        return SmoothTrack._make(
            np.insert(column, after, value, axis=0) for column, value in zip(self, point, strict=True)
        )


def in_hindsight(marks: Sequence[Mark]) -> SmoothTrack:
    table = np.array(list(map(astuple, marks)), float).reshape(-1, len(Mark.__struct_fields__))
    table = table[np.argsort(table[:, 0], kind="stable")]
    mark, time_s, share = _points(table[:, 0] / 1_000, table[:, 1] / 1_000, table[:, 2] > 0)
    _, _, resumes, in_zone, floor, scans, *millimetres = table[mark].T
    x, y, scan_radius_m, radius_m = np.array(millimetres) / 1_000
    resumes, placed = (resumes > 0) & (np.diff(mark, prepend=-1) != 0), scans > 0
    joined = ~resumes[1:] & (floor[1:] == floor[:-1]) & placed[1:] & placed[:-1]
    precision = 1 / scan_radius_m.clip(_LEAST_RADIUS_M) ** 2
    places = _smoothed(time_s, np.column_stack([x, y]), precision, share * scans.clip(1, _MOST_SCANS), joined)
    places[~placed], radius_m[~placed] = np.nan, np.nan
    return SmoothTrack(time_s, places, floor, radius_m, in_zone > 0, resumes)


def _points(start_s: Floats, span_s: Floats, resumes: Bools) -> tuple[np.ndarray, Floats, Floats]:
    """Each point's mark, time and share of that mark's weight. A track begins and ends where its positions did."""
    long, lasting = span_s > 2 * _SETTLING_S, span_s > 0
    first, last = resumes.copy(), np.roll(resumes, -1)
    first[:1] = last[-1:] = True
    inset_s = np.minimum(span_s / 2, _SETTLING_S)
    time_s = np.column_stack([start_s, start_s + inset_s, start_s + span_s - inset_s, start_s + span_s])
    share = np.where(long[:, None], [0.01, 0.5, 0.5, 0.01], [0.01, 1.0, 0.0, 0.01])
    mark, column = np.nonzero(np.column_stack([first & lasting, np.ones_like(long), long, last & lasting]))
    # Marks overlap where two processes answered a device at once.
    order = np.argsort(time_s[mark, column], kind="stable")
    return mark[order], time_s[mark, column][order], share[mark, column][order]


def _smoothed(time_s: Floats, places: Floats, precision: Floats, scans: Floats, joined: Bools) -> Floats:
    if len(time_s) < 3:
        return places
    diagonal, count = scipy.sparse.diags_array, len(time_s)
    gap_s = np.diff(time_s).clip(_LEAST_GAP_S)
    velocity = diagonal([-1 / gap_s, 1 / gap_s], offsets=[0, 1], shape=(count - 1, count)).tocsr()
    change = velocity[1:] - velocity[:-1]
    stiffness = STIFFNESS * (joined[1:] & joined[:-1]) * 2 / (gap_s[1:] + gap_s[:-1])
    penalty = change.T @ diagonal(stiffness) @ change + velocity.T @ diagonal(DRAG * joined * gap_s) @ velocity
    bands = np.array([np.pad(penalty.diagonal(offset), (0, offset)) for offset in range(3)])
    # Solving for the correction keeps large coordinates exact.
    strain, correction, own = -(penalty @ places), np.zeros_like(places), bands[0].copy()
    for _ in range(_ROUNDS):
        bands[0] = own + scans * precision / (1 + (correction**2).sum(axis=1) * precision / WILD)
        correction = scipy.linalg.solveh_banded(bands, strain, lower=True)
    smoothed: Floats = places + correction
    return smoothed
