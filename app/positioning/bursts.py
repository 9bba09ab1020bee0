"""Several scans from one spot."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from statistics import fmean, median

import numpy as np

from app.positioning.arrays import Bools, Floats
from app.positioning.observation import Observation


class Bursts:
    """Their scans in one row. Nearly always each has one, and there is then nothing to do."""

    def __init__(self, bursts: Sequence[Sequence[Observation]]) -> None:
        self.scans, self.sizes = list(chain.from_iterable(bursts)), list(map(len, bursts))
        self._are_single = len(self.scans) == len(bursts)

    def sums(self, by_scan: Floats | Bools) -> Floats:
        return np.add.reduceat(by_scan, np.cumsum(self.sizes) - self.sizes, dtype=np.float32)

    def means(self, by_scan: Floats | Bools) -> Floats:
        return np.asarray(by_scan if self._are_single else self.sums(by_scan) / self.sizes, np.float32)

    def for_each_scan(self, by_burst: Floats) -> Floats:
        return by_burst if self._are_single else by_burst.repeat(self.sizes)


def merged(burst: Sequence[Observation]) -> Observation:
    """Each transmitter at its mean level, and each anchor at its median range."""
    return Observation(
        wifi=_typical([scan.wifi for scan in burst], fmean),
        channels=[channel for scan in burst for channel in scan.channels],
        ble=_typical([scan.ble for scan in burst], fmean),
        ranges=_typical([scan.ranges for scan in burst], median),
        offline=burst[-1].offline,
        range_accuracy_m=_typical([scan.range_accuracy_m for scan in burst], median),
    )


def _typical(scans: Sequence[dict[str, float]], average: Callable[[list[float]], float]) -> dict[str, float]:
    readings = defaultdict(list)
    for address, value in chain.from_iterable(map(dict.items, scans)):
        readings[address].append(value)
    return {address: average(values) for address, values in readings.items()}
