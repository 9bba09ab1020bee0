"""A simulated venue whose transmitters a test can replace, move and switch off."""

from dataclasses import dataclass, replace

import numpy as np

from app.positioning.geometry import Geometry
from app.positioning.observation import Channel, Observation
from app.positioning.survey import Entry, Survey
from workers.training.calibration import calibrate
from workers.training.registry import RECIPES

DAY_S = 86_400
CELL_M = 2.0
WIDTH_M, DEPTH_M = 48.0, 16.0
FLOORS = 2
FAINTEST_DBM = -88


@dataclass(frozen=True)
class Venue:
    hung: dict[str, tuple[float, float, int]]  # x, y and floor by transmitter

    @classmethod
    def standard(cls):
        spots = [(x, y, floor) for floor in range(FLOORS) for x in (2, 11, 20, 29, 38, 46) for y in (1, 15)]
        return cls({f"ap{number}": spot for number, spot in enumerate(spots)})

    def renamed(self, names):
        return Venue({f"new-{name}" if name in names else name: spot for name, spot in self.hung.items()})

    def changed(self, **spots):
        return Venue({name: spot for name, spot in (self.hung | spots).items() if spot})

    def scan(self, x, y, floor, rng, gain_db=0.0):
        spots = np.array(list(self.hung.values()))
        distances = np.sqrt((spots[:, 0] - x) ** 2 + (spots[:, 1] - y) ** 2 + 4)
        dbm = gain_db - 35 - 35 * np.log10(distances) - 18 * abs(spots[:, 2] - floor) + rng.normal(0, 3, len(spots))
        return Observation(
            {name: level for name, level in zip(self.hung, dbm.round().tolist(), strict=True) if level > FAINTEST_DBM}
        )

    def reports(self, count, *, day=0, seed=0, east_m=WIDTH_M, gain_db=0.0, **fields):
        """Single scans at random places west of `east_m`, a minute apart."""
        rng = np.random.default_rng([seed, day])
        spots = zip(
            rng.uniform(0, east_m, count),
            rng.uniform(0, DEPTH_M, count),
            rng.integers(0, FLOORS, count).tolist(),
            strict=True,
        )
        return [
            Entry(self.scan(*spot, rng, gain_db), day * DAY_S + 60 * number, *spot, **fields)
            for number, spot in enumerate(spots)
        ]


VENUE = Venue.standard()


def unlabelled(entries):
    return [entry._replace(x=None, y=None, floor=0) for entry in entries]


def calibrated(entries, method="knn", active=None, cell_size_m=CELL_M, **options):
    return calibrate(Survey.of(entries), Geometry(cell_size_m), method, active, lambda *_: None, **options)


def matched(entries, active=None, **options):
    return calibrated(entries, "auto", active, recipes=[each for each in RECIPES if each.name == "match"], **options)


def answers(model, entries, top=5):
    return model.positions(model.beliefs([[entry.observation] for entry in entries]), top, 1)


def errors(model, entries):
    pairs = zip(answers(model, entries), entries, strict=True)
    return np.array([np.hypot(a.x - entry.x, a.y - entry.y) if a else WIDTH_M for a, entry in pairs])


def inside_radius(model, entries):
    return np.mean(errors(model, entries) <= [answer.accuracy_m for answer in answers(model, entries)])


def as_beacons(entries):
    """What a phone that may not scan for Wi-Fi would send from the same places."""
    return [e._replace(observation=Observation(ble=e.observation.wifi)) for e in entries]


def as_one_link(entries):
    """What a CSI receiver that listens to one access point would send."""
    levels = [{"ap4": entry.observation.wifi.get("ap4", FAINTEST_DBM)} for entry in entries]
    link = [Channel("ap4", np.ones((1, 1, 64), np.float32))]
    return [e._replace(observation=Observation(heard, link)) for e, heard in zip(entries, levels, strict=True)]


def as_loudest_only(entries):
    return [
        e._replace(observation=Observation(dict([max(e.observation.wifi.items(), key=lambda r: r[1])])))
        for e in entries
    ]


def hearing_also(entry, **levels):
    return entry._replace(observation=replace(entry.observation, wifi=entry.observation.wifi | levels))
