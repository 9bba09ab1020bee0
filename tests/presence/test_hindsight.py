"""The smoother, on simulated marks."""

import numpy as np
import pytest
from scipy.optimize import minimize

from app.positioning.presence import hindsight
from app.positioning.presence.hindsight import in_hindsight
from app.positioning.presence.trail import Mark


def marks(time_s, places, radius_m=1.0, floors=None):
    floors = floors or [0] * len(places)
    millimetres, radius_mm = np.round(1_000 * np.array(places)).astype(int).tolist(), round(1_000 * radius_m)
    rows = zip(time_s, floors, millimetres, strict=True)
    return [
        Mark(round(1_000 * at), 0, False, False, floor, 1, x, y, radius_mm, radius_mm) for at, floor, (x, y) in rows
    ]


def test_the_track_is_the_minimum_of_its_stated_cost(monkeypatch):
    monkeypatch.setattr(hindsight, "_ROUNDS", 1)
    rng = np.random.default_rng(0)
    time_s, x = np.cumsum(rng.uniform(0.5, 4, 12)).round(3), rng.normal(0, 3, 12).round(3)
    gap_s = np.diff(time_s)

    def cost(z):
        velocity, between_s = np.diff(z) / gap_s, (gap_s[1:] + gap_s[:-1]) / 2
        bending = (np.diff(velocity) ** 2 / between_s).sum()
        return ((z - x) ** 2).sum() / 4 + hindsight.STIFFNESS * bending + hindsight.DRAG * (velocity**2 * gap_s).sum()

    track = in_hindsight(marks(time_s, np.column_stack([x, x]), radius_m=2))
    assert track.places[:, 0] == pytest.approx(minimize(cost, x).x, abs=1e-3)


@pytest.mark.parametrize("offset_m", [0, 1e7])
def test_a_noisy_walk_with_a_wild_scan_comes_out_near_its_path(offset_m):
    rng, time_s = np.random.default_rng(0), np.arange(200.0)
    path = offset_m + 10 * np.column_stack([np.cos(time_s / 10), np.sin(time_s / 10)])
    scans = path + rng.normal(0, 1.5, path.shape)
    scans[100] += 40
    error_m = np.hypot(*(in_hindsight(marks(time_s, scans, radius_m=2)).places - path).T)
    assert error_m.mean() < 0.45 * np.median(np.hypot(*(scans - path).T))
    assert error_m[100] < 2


def test_nothing_is_smoothed_across_floors():
    places = [(0, 0)] * 5 + [(30, 0)] * 5
    assert in_hindsight(marks(range(10), places, floors=[0] * 5 + [1] * 5)).places == pytest.approx(np.array(places))
