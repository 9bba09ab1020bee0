"""Which floor a walker is on."""

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.walks.evidence import RadioFixes

# An atrium lets single scans match another floor. A change of floor has to hold for about this many.
FLOOR_VOTES = 7


def floors_at(times: Floats, stated: Floats, radio_fixes: RadioFixes) -> tuple[Ints, Bools]:
    """The floor at each time, and whether it is known. `stated` holds rows of (t, floor) in order of time.

    What the walk states holds. The radio map decides where it states nothing, and between two different statements.
    """
    heard = _heard_floors(times, radio_fixes) if len(radio_fixes.floors) else None
    if not len(stated):
        return np.zeros(len(times), int) if heard is None else heard, np.ones(len(times), bool)
    said_s, said = stated[:, 0], stated[:, 1].astype(int)
    before = np.maximum(np.searchsorted(said_s, times, "right") - 1, 0)
    after = np.where(said_s[before] >= times, before, np.minimum(before + 1, len(said) - 1))
    changing = said[before] != said[after]
    if heard is not None:
        return np.where(changing, heard, said[before]), np.ones(len(times), bool)
    return said[_nearest(said_s, times)], ~changing


def _heard_floors(times: Floats, radio_fixes: RadioFixes) -> Ints:
    floors, votes = np.unique(radio_fixes.floors, return_inverse=True)
    running = np.zeros((len(votes) + 1, len(floors)), int)
    running[np.arange(len(votes)) + 1, votes] = 1
    running = running.cumsum(axis=0)
    nearest = _nearest(radio_fixes.measurements.times, times)
    first = np.clip(nearest - FLOOR_VOTES // 2, 0, max(len(votes) - FLOOR_VOTES, 0))
    tallies = running[np.minimum(first + FLOOR_VOTES, len(votes))] - running[first]
    return np.asarray(floors[tallies.argmax(axis=1)])


def _nearest(known: Floats, times: Floats) -> Ints:
    return np.searchsorted((known[1:] + known[:-1]) / 2, times)
