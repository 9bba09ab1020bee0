"""The size of CSI as a signal strength, for receivers whose CSI is scaled by it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median
from typing import NamedTuple

from app.positioning.csi.features import batches
from app.positioning.csi.packets import clean
from app.positioning.observation import Observation


class Receiver(NamedTuple):
    """All that a scan tells about the kind of receiver that took it."""

    links: int
    subcarriers: int
    has_phase: bool


Gains = dict[int, dict[str, float]]  # dB, by the scan's number and the transmitter


@dataclass(frozen=True)
class GainScale:
    """The survey showed that the gain of this kind of receiver follows the signal's level."""

    links: int
    subcarriers: int
    has_phase: bool
    offset_db: float  # from a gain to dBm
    # A scan whose median gain lies outside these comes from another tool, which may not keep the level at all.
    least_db: float
    most_db: float

    @property
    def receiver(self) -> Receiver:
        return Receiver(self.links, self.subcarriers, self.has_phase)


def measure_gains(scans: Sequence[Observation]) -> dict[Receiver, Gains]:
    """The mean power of each transmitter's packets, without junk positions, empty bands and outliers."""
    found: dict[Receiver, Gains] = defaultdict(lambda: defaultdict(dict))
    for owners, captures in batches(scans):
        _, links, subcarriers = captures[0].shape
        by_band = defaultdict(list)
        for _, packets in clean(captures):
            for capture, gain_db in zip(packets.captures.tolist(), packets.mean(packets.gain_db).tolist(), strict=True):
                by_band[owners[capture]].append(gain_db)
        for (scan, transmitter), gains_db in by_band.items():
            found[Receiver(links, subcarriers, captures[0].dtype.kind == "c")][scan][transmitter] = fmean(gains_db)
    return found


def with_gain_as_level(
    scans: Sequence[Observation], gains: Mapping[Receiver, Gains], scales: Sequence[GainScale]
) -> list[Observation]:
    """`gains` were measured in the scans. An RSSI always takes precedence."""
    levelled = list(scans)
    for scale in scales:
        for number, heard in gains.get(scale.receiver, {}).items():
            if scale.least_db <= median(heard.values()) <= scale.most_db:
                levels = {name: gain_db + scale.offset_db for name, gain_db in heard.items()}
                levelled[number] = replace(levelled[number], wifi=levels | levelled[number].wifi)
    return levelled
