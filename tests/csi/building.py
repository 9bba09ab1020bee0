"""A simulated hall, and calibrations on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from app.positioning.freshness import observe
from app.positioning.geometry import Geometry
from app.positioning.model import Model
from app.positioning.model_file import dump_model, load_model
from app.positioning.observation import Channel, Observation
from app.positioning.survey import Entry, Survey
from app.simulation.multipath import Multipath
from workers.training.calibration import calibrate

DAY_S = 86_400


@dataclass
class Hall:
    """Ten access points around a hall that is surveyed at every metre. Any scan misses a quarter of them."""

    width_m: int = 12
    height_m: int = 4
    heard: int = 7
    rssi: bool = True
    phase: bool = False
    scaled: bool = False  # the size of the CSI is the level, as some tools make it
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def __post_init__(self) -> None:
        self.multipath = Multipath.of(self.width_m, self.height_m)
        self.sources = self.rng.uniform(-3, (self.width_m + 3, self.height_m + 3), (10, 2))
        self.spots = np.array([(x + 0.5, y + 0.5) for x in range(self.width_m) for y in range(self.height_m)])

    def scan(self, place: np.ndarray, drift: float = 0.0) -> Observation:
        channels = []
        for number in self.rng.permutation(len(self.sources))[: self.heard]:
            heard = self.multipath.channel(f"ap{number}", self.sources[number], place, self.rng, drift=drift, packets=4)
            values = heard.values if self.phase else np.abs(heard.values)
            if self.scaled:
                level = np.sqrt(np.mean(np.abs(values[..., 2:26]) ** 2, axis=(1, 2)))
                values = values * (10 ** (heard.rssi / 20 + 6) / level)[:, None, None].astype(np.float32)
            channels.append(Channel(heard.transmitter, values, heard.rssi if self.rssi else None))
        return observe([], [], channels)

    def survey(self, visits: int = 1) -> list[Entry]:
        return [
            Entry(self.scan(spot, drift=0.05 * visit), visit * DAY_S + 60 * number, *spot)
            for visit in range(visits)
            for number, spot in enumerate(self.spots)
        ]

    def between(self, count: int = 60) -> np.ndarray:
        return self.rng.uniform(self.spots.min(0), self.spots.max(0), (count, 2))


def trained(entries: Iterable[Entry], method: str = "auto", active: Model | None = None) -> Model:
    """The model as it comes back from storage."""
    return load_model(dump_model(calibrate(Survey.of(entries), Geometry(1.0), method, active, lambda *_: None).model))


def located(model: Model, scans: Sequence[Observation]) -> np.ndarray:
    """Rows of x and y, NaN where there is no answer."""
    positions = model.positions(model.beliefs([[scan] for scan in scans]), top=1, version=1)
    return np.array([(np.nan, np.nan) if found is None else (found.x, found.y) for found in positions])


def mean_error(model: Model, hall: Hall, places: np.ndarray, drift: float = 0.1) -> float:
    return float(np.linalg.norm(located(model, [hall.scan(place, drift) for place in places]) - places, axis=1).mean())
