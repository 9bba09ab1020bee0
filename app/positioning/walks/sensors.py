"""Motion sensor rows, however unevenly they came, on one even clock."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from app.positioning.arrays import Floats

# A step takes half a second, and 25 samples describe it well.
TICK_S = 0.02
# A longer silence can hide a whole step.
MAX_SILENCE_S = 0.4
# Fewer than two rows a step cannot show steps.
MIN_RATE_HZ = 4.0
MIN_STRETCH_S = 0.3
# Longer recordings are worked through in pieces of 20 minutes, which bounds the memory.
MAX_STRETCH_TICKS = 60_000


def in_order(rows: Sequence[Sequence[float]]) -> Floats:
    """Rows of (t, x, y, z) by time, each instant once."""
    table = np.fromiter(chain.from_iterable(rows), float, 4 * len(rows)).reshape(-1, 4)
    return table[np.unique(table[:, 0], return_index=True)[1]]


def unbroken_stretches(times: Floats) -> Iterator[Floats]:
    """The even clock's ticks for each part of a recording that is dense enough to show steps."""
    for part in np.split(times, np.flatnonzero(np.diff(times) > MAX_SILENCE_S) + 1):
        if len(part) > 1 and MIN_STRETCH_S <= part[-1] - part[0] <= len(part) / MIN_RATE_HZ:
            ticks = np.arange(part[0], part[-1], TICK_S)
            yield from np.array_split(ticks, len(ticks) // MAX_STRETCH_TICKS + 1)


def around(rows: Floats, ticks: Floats) -> Floats | None:
    """The rows that span `ticks`, or None if the sensor was silent for most of that time."""
    first, last = np.searchsorted(rows[:, 0], (ticks[0] - MAX_SILENCE_S, ticks[-1] + MAX_SILENCE_S))
    near = rows[first:last]
    heard_s = np.minimum(np.diff(near[:, 0]), 2 * MAX_SILENCE_S).sum()
    return near if len(near) > 1 and heard_s >= (ticks[-1] - ticks[0]) / 2 else None


def resampled(rows: Floats, ticks: Floats) -> Floats:
    """Each tick's mean (x, y, z). Averaging, unlike picking, keeps a fast sensor's vibration from aliasing."""
    edges = np.append(ticks, ticks[-1] + TICK_S) - TICK_S / 2
    times = np.concatenate([[min(edges[0], rows[0, 0]) - TICK_S], rows[:, 0], [max(edges[-1], rows[-1, 0]) + TICK_S]])
    values = np.concatenate([rows[:1, 1:], rows[:, 1:], rows[-1:, 1:]])
    areas = np.zeros_like(values)
    np.cumsum((values[1:] + values[:-1]) * (np.diff(times) / 2)[:, None], axis=0, out=areas[1:])
    return np.column_stack([np.diff(np.interp(edges, times, area)) / TICK_S for area in areas.T])


def blurred(values: Floats, width: float) -> Floats:
    """The Gaussian-weighted mean around each sample, `width` samples to a standard deviation."""
    reach = min(int(3 * width) + 1, len(values))
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    total, weight = (np.convolve(series, kernel)[reach:-reach] for series in (values, np.ones(len(values))))
    return np.asarray(total / weight)
