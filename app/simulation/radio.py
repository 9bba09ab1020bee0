"""What a phone hears in the simulated office. It backs no claim of accuracy."""

import math
from dataclasses import dataclass, replace

import numpy as np

from app.simulation.multipath import Multipath
from app.simulation.office import DEPTH_M, FLOORS, LAB, WIDTH_M, Spot, walls_between
from hereabouts.wire.scans import CsiEntry, Scan, WifiReading

_LEVEL_AT_1_M_DBM = -38.0
_PATH_LOSS_EXPONENT = 2.6
_WALL_LOSS_DB, _FLOOR_LOSS_DB = 4.5, 17.0
_CEILING_M, _STOREY_M = 1.5, 3.5
_NOISE_DB = 2.5
_SENSITIVITY_DBM = -88
_MISSED_SHARE = 0.03
# New hardware hangs on the old bracket, and is this much louder or quieter.
_NEW_GAIN_DB = 2.0
_BRACKETS = ((3, 3), (4, 16.5), (11, 9.6), (14, 2), (15, 17), (21, 2.5), (23, 16.5), (26, 9.6), (33, 2.5), (33, 16.5))
_CSI_SENDERS = {"lab-sender-1": (0.5, 0.5), "lab-sender-2": (6.7, 7.9)}
_CSI_PACKETS = 3
# Furniture creeps: the lab's CSI changes visibly within minutes, and beyond recognition in this time.
_FULL_CSI_DRIFT_S = 3_600.0


@dataclass(frozen=True)
class AccessPoint:
    number: int
    spot: Spot
    generation: int = 0
    gain_db: float = 0.0

    @property
    def address(self) -> str:
        return f"00:00:5e:{self.generation // 256:02x}:{self.generation % 256:02x}:{self.number:02x}"

    def level_at(self, spot: Spot) -> float:
        """The multi-wall model (COST 231): P = P₁ - 10 n log₁₀ d - walls × L_wall - floors × L_floor."""
        floors = abs(spot.floor - self.spot.floor)
        distance_m = math.hypot(spot.x - self.spot.x, spot.y - self.spot.y, _CEILING_M + floors * _STOREY_M)
        obstacles_db = walls_between(self.spot, spot) * _WALL_LOSS_DB + floors * _FLOOR_LOSS_DB
        return _LEVEL_AT_1_M_DBM + self.gain_db - 10 * _PATH_LOSS_EXPONENT * math.log10(distance_m) - obstacles_db


class Radio:
    """Access points on both floors, and two senders of CSI in the lab."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._replacements = 0
        self._echoes = Multipath.of(LAB.east - LAB.west, LAB.north - LAB.south)
        spots = [Spot(x, y, floor) for floor in FLOORS for x, y in _BRACKETS]
        self.access_points = [AccessPoint(number, spot) for number, spot in enumerate(spots)]

    def replace_half(self) -> None:
        """Gives the east wing new access points, and the next time the west wing."""
        self._replacements += 1
        east = bool(self._replacements % 2)
        self.access_points = [
            replace(each, generation=self._replacements, gain_db=self._rng.normal(0, _NEW_GAIN_DB))
            if (each.spot.x > WIDTH_M / 2) == east
            else each
            for each in self.access_points
        ]

    def scan(self, spot: Spot, elapsed_s: float = 0.0) -> Scan:
        """`elapsed_s` is the time since the survey."""
        levels = {each.address: measure(each.level_at(spot), self._rng) for each in self.access_points}
        wifi = [WifiReading(address, dbm, ssid="simulated") for address, dbm in levels.items() if dbm is not None]
        return Scan(wifi=wifi, csi=self._csi(spot, elapsed_s) if LAB.holds(spot) else [])

    def _csi(self, spot: Spot, elapsed_s: float) -> list[CsiEntry]:
        place, drift = (spot.x - LAB.west, spot.y - LAB.south), elapsed_s / _FULL_CSI_DRIFT_S
        channels = (
            self._echoes.channel(name, source, place, self._rng, drift=drift, packets=_CSI_PACKETS)
            for name, source in _CSI_SENDERS.items()
        )
        return [CsiEntry(each.transmitter, each.values.real.tolist(), each.values.imag.tolist()) for each in channels]


def measure(level_dbm: float, rng: np.random.Generator) -> int | None:
    """None if the packet is too faint, or is missed."""
    dbm = round(level_dbm + rng.normal(0, _NOISE_DB))
    return dbm if dbm >= _SENSITIVITY_DBM and rng.random() > _MISSED_SHARE else None


def survey_spots(spacing_m: float, rng: np.random.Generator) -> list[Spot]:
    """One spot near the middle of each square, row by row."""
    xs, ys = (np.arange(spacing_m / 2, extent, spacing_m).tolist() for extent in (WIDTH_M, DEPTH_M))
    reach = spacing_m / 4
    return [
        Spot(round(x + rng.uniform(-reach, reach), 2), round(y + rng.uniform(-reach, reach), 2), floor)
        for floor in FLOORS
        for y in ys
        for x in xs
    ]
