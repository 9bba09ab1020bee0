"""What a model makes of some scans, before that becomes positions, and how it sets their radius."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from app.positioning.arrays import Floats


@dataclass(frozen=True)
class Radius:
    """accuracy_m = √(base² + (gain · spread)² + ((1 − trust) · reach)²)."""

    base_m: float
    gain: float
    reach_m: float  # how far off it is to know no more than that a transmitter was heard


class Fix(NamedTuple):
    """An answer that the cells alone do not give: ranges are finer than they are, and equipment has its own radius."""

    x: float
    y: float
    accuracy_m: float


@dataclass(frozen=True, slots=True)
class Beliefs:
    """Where each of n bursts may have been taken. Counts are means over a burst's scans."""

    probabilities: Floats  # n × cells, each row summing to 1
    heard: Floats  # transmitters in the scan
    known: Floats  # of those, how many the model knows
    expected: Floats  # how many known ones a scan usually has at the likeliest cell
    trust: Floats  # 1 for an ordinary scan, less for one that barely matches the map, 0 when there is no answer
    outside: Sequence[bool]  # it is from beyond the surveyed ground
    base_m: Sequence[float]  # that of the `Radius`, or less as far as CSI recognises a surveyed spot
    fixes: Sequence[Fix | None]
    excess_db: Sequence[float | None]  # how much louder it is than the equipment's map, once that has learned levels
    contradicted: Sequence[bool] = ()  # a loud transmitter belongs elsewhere. Empty without a survey to say so.
