"""The simulated office's traffic: people who ask where they are, and robots that know."""

import math
import statistics
import threading
import time
from collections import deque

import msgspec
import numpy as np

from app.demo.sites import FROZEN_SITE, SITE
from app.simulation.office import DEPTH_M, FLOORS, ROOMS, WIDTH_M, Spot
from app.simulation.radio import Radio
from app.simulation.walker import Walker
from hereabouts import Client, Location, Query, Report

STEP_S = 1.0
_PEOPLE, _PERSON_M_PER_S = 12, 1.1
_ROBOTS_A_FLOOR, _ROBOT_M_PER_S, _ROBOT_ACCURACY_M = 2, 1.0, 0.3
_REMEMBERED_STEPS = 600


class TrueError(msgspec.Struct):
    """The mean horizontal distance between the people and the answers that they got in one step."""

    elapsed_s: float
    error_m: float
    never_updated_m: float
    model: int | None


class Crowd:
    """`step` runs in one thread, and the rest may be used from another."""

    def __init__(self, radio: Radio, rng: np.random.Generator) -> None:
        self._radio, self._started, self._lock = radio, time.monotonic(), threading.Lock()
        self._people = {f"sim-phone-{n + 1}": Walker(ROOMS, _PERSON_M_PER_S, rng) for n in range(_PEOPLE)}
        self._robots = {
            f"sim-robot-{n + 1}": Walker([room for room in ROOMS if room.floor == floor], _ROBOT_M_PER_S, rng)
            for n, floor in enumerate(FLOORS * _ROBOTS_A_FLOOR)
        }
        self._shown = {site: dict.fromkeys(self._people, (WIDTH_M / 2, DEPTH_M / 2)) for site in (SITE, FROZEN_SITE)}
        self._steps = 0
        self.errors: deque[TrueError] = deque(maxlen=_REMEMBERED_STEPS)
        self.replaced_at_s: list[float] = []

    @property
    def elapsed_s(self) -> float:
        return round(time.monotonic() - self._started, 1)

    def replace_access_points(self) -> None:
        """The service is not told."""
        with self._lock:
            self._radio.replace_half()
            self.replaced_at_s.append(self.elapsed_s)

    def step(self, client: Client) -> None:
        with self._lock:
            elapsed_s = self.elapsed_s
            spots = {name: each.advance(STEP_S) for name, each in (self._people | self._robots).items()}
            scans = {name: self._radio.scan(spot, elapsed_s) for name, spot in spots.items()}
        questions = [Query(wifi=scans[name].wifi, csi=scans[name].csi, device=name) for name in self._people]
        error_m, never_updated_m = (self._mean_error_m(client, site, questions, spots) for site in (SITE, FROZEN_SITE))
        self.errors.append(TrueError(elapsed_s, error_m, never_updated_m, client.site(SITE).model))

        # The people take turns to share a scan, without a place.
        self._steps += 1
        sharer = list(self._people)[self._steps % _PEOPLE]
        places = {name: Location(**spots[name]._asdict(), accuracy_m=_ROBOT_ACCURACY_M) for name in self._robots}
        reports = [
            Report(wifi=scans[name].wifi, csi=scans[name].csi, location=places.get(name), device=name)
            for name in (sharer, *self._robots)
        ]
        client.report(SITE, reports)

    def _mean_error_m(self, client: Client, site: str, questions: list[Query], truth: dict[str, Spot]) -> float:
        """Someone who gets no answer is left where the last one put them, as in an app."""
        shown = self._shown[site]
        for name, answer in zip(self._people, client.locate_batch(site, questions, top=0), strict=True):
            if answer and answer.x is not None and answer.y is not None:
                shown[name] = answer.x, answer.y
        return round(statistics.fmean(math.dist(shown[name], truth[name][:2]) for name in self._people), 2)
