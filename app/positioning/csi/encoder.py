"""A scan's CSI and signal strengths as one vector of fixed length, whichever transmitters and shapes it holds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.csi.features import BINS, Block, Kind, Part, extract
from app.positioning.csi.gain import GainScale, measure_gains, with_gain_as_level
from app.positioning.methods.levels import SILENCE_DBM
from app.positioning.methods.parts import Features
from app.positioning.observation import Channel, Observation, TransmitterColumns, TransmitterId

# Trends are positive, so that 0 can stand for "not measured". A level rises by 1 for so many dB above silence.
DB_PER_UNIT = 400.0
# A factor has mean 0 and variance 1, and is stored as if it were a level of -65 dBm ± 4 dB.
FACTOR_MEAN, FACTOR_SPREAD = 40 / DB_PER_UNIT, 4 / DB_PER_UNIT
# Marks a transmitter as heard. It is small because the levels, where there are any, say the same.
HEARD = 20 / DB_PER_UNIT
LEAST_TREND = 1e-3


@dataclass(frozen=True, eq=False)
class Coder:
    """Where the features of one kind go in the vector, for each transmitter that the survey has them from."""

    links: int
    subcarriers: int
    band: int
    part: Part
    transmitters: tuple[str, ...]
    centres: Floats  # transmitters × features
    rows: Ints  # transmitters × (features / BINS): which rows of the detail they are added to
    signs: Floats  # the same shape: whether they are added or subtracted
    # Centred features x enter as weight · x / √(|x|² + softness). Otherwise one transmitter in a deep fade would
    # outweigh all the others, and a visit that missed it would not be recognised.
    weight: float
    softness: float
    factors: Floats  # features × a few: the combinations of features that change slowly with the place
    columns: Ints  # transmitters × the same few: where among the trends those go

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.transmitters)}

    def write(self, block: Block, detail: Floats, trends: Floats) -> Ints:
        """Adds the block's known transmitters to their scans' vectors, and returns those scans."""
        numbers = np.array([self._numbers.get(name, -1) for name in block.transmitters])
        known = numbers >= 0
        numbers, scans = numbers[known], block.scans[known]
        centred = block.values[known] - self.centres[numbers]
        evened = centred * self.weight / np.sqrt(np.vecdot(centred, centred) + self.softness)[:, None]
        rows = evened.reshape(-1, self.rows.shape[1], BINS) * self.signs[numbers, :, None]
        np.add.at(detail, (scans[:, None], self.rows[numbers]), rows)
        if self.factors.size:
            factors = FACTOR_MEAN + FACTOR_SPREAD * (centred @ self.factors)
            trends[scans[:, None], self.columns[numbers]] = np.maximum(factors, LEAST_TREND)
        return scans


@dataclass(frozen=True, eq=False)
class CsiEncoder:
    """The vector is the scan's *detail* followed by its *trends*.

    The detail is `rows` × BINS numbers with a length of 1. It tells spots apart that are a hand's width from each
    other, and says next to nothing about any spot that was not surveyed. Where a site has more rows of features than
    `rows`, several share one with random signs, which keeps inner products (Weinberger and others, "Feature Hashing
    for Large Scale Multitask Learning", 2009).

    The trends change over metres: whether each transmitter was heard, each one's level, then the coders' factors.
    """

    transmitters: tuple[TransmitterId, ...]
    coders: tuple[Coder, ...]
    rows: int
    gain_scales: tuple[GainScale, ...] = ()  # for the kinds of receiver whose gain stands in for a missing RSSI

    @property
    def detail_width(self) -> int:
        return self.rows * BINS

    @cached_property
    def families(self) -> Ints:
        """For each level and factor among the trends, which quantity it is: 0 for a level."""
        found = [np.zeros(len(self.transmitters), np.int64)]
        for coder in self.coders:
            first = coder.columns[:1] - 2 * len(self.transmitters)
            found.append(np.tile(first.ravel() + 1, len(coder.transmitters)))
        return np.concatenate(found)

    @cached_property
    def _width(self) -> int:
        return self.detail_width + len(self.transmitters) + len(self.families)

    @cached_property
    def _coders(self) -> dict[Kind, Coder]:
        return {Kind(coder.links, coder.subcarriers, coder.band, coder.part): coder for coder in self.coders}

    @cached_property
    def _columns(self) -> TransmitterColumns:
        return TransmitterColumns(self.transmitters)

    @cached_property
    def _shapes(self) -> frozenset[tuple[str, int, int]]:
        return frozenset((name, coder.links, coder.subcarriers) for coder in self.coders for name in coder.transmitters)

    def _reads(self, channel: Channel) -> bool:
        return (channel.transmitter, *channel.values.shape[1:]) in self._shapes

    def _without_rssi(self, scan: Observation) -> Observation:
        wanted = self._columns.wifi
        return Observation(
            channels=[
                each for each in scan.channels if each.transmitter in wanted and each.transmitter not in scan.wifi
            ]
        )

    def encode(self, scans: Sequence[Observation]) -> Features:
        """A scan is present if it has CSI from a known transmitter in a known shape."""
        if self.gain_scales:
            scans = with_gain_as_level(scans, measure_gains(list(map(self._without_rssi, scans))), self.gain_scales)
        # Extraction is the costly part, and a capture also holds passers-by.
        readable = [Observation(scan.wifi, list(filter(self._reads, scan.channels)), scan.ble) for scan in scans]
        values, present = self.assemble(scans, extract(readable))
        values[~present] = 0
        return Features(values, present)

    def assemble(self, scans: Sequence[Observation], blocks: Iterable[tuple[Kind, Block]]) -> Features:
        """`encode`, given what `extract` found in the scans. One that is not present still gets its levels."""
        values, present = np.zeros((len(scans), self._width), np.float32), np.zeros(len(scans), bool)
        flat, trends = values[:, : self.detail_width], values[:, self.detail_width :]
        detail = flat.reshape(len(scans), self.rows, BINS)
        for kind, block in blocks:
            if coder := self._coders.get(kind):
                present[coder.write(block, detail, trends)] = True
        to_unit_length(flat)

        senders, count = self._columns.wifi, len(self.transmitters)
        for row, scan in enumerate(scans):
            levels = dict(zip(self._columns.of(scan), scan.dbm(), strict=True))
            levels.pop(self._columns.unknown, None)
            heard = [senders[channel.transmitter] for channel in scan.channels if channel.transmitter in senders]
            trends[row, [*heard, *levels]] = HEARD
            above_silence = (np.fromiter(levels.values(), float) - SILENCE_DBM) / DB_PER_UNIT
            trends[row, count:][list(levels)] = np.maximum(above_silence, LEAST_TREND)
        return Features(values, present)


def to_unit_length(details: Floats) -> None:
    """Scales each row in place. A row of zeros stays so."""
    details /= np.maximum(np.sqrt(np.vecdot(details, details)), np.finfo(np.float32).eps)[:, None]
