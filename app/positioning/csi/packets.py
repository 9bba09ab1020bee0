"""From raw packets to comparable ones: no junk positions, no receiver gain, no outliers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.positioning.arrays import Bools, Floats, Ints, Numbers
from app.positioning.csi.layout import Band, bands, in_fft_order

# A mean over this many packets has a tenth of one packet's noise. More would only cost time.
MAX_PACKETS = 128
# Beside a narrow frame lies noise, 20 dB weaker or more. Fading seldom takes 13 dB from a whole band.
_EMPTY_BAND_POWER = 0.05
# Fading never lifts a subcarrier to five times the amplitude that nine in ten stay below.
_SPIKE_FACTOR = 5.0
_SPIKE_QUANTILE = 0.9
# A packet this many times further (squared) from its capture's mean than the average packet is an outlier.
# That catches them while they are under a third of the capture.
_OUTLIER_FACTOR = 2.0
# Below this squared distance, a tenth of the mean amplitude, a difference is ordinary noise.
_ORDINARY_DISTANCE = 0.01


@dataclass(frozen=True, slots=True)
class Packets:
    """The packets of many captures in one band, capture after capture, each with a mean power of 1."""

    band: Band
    values: Numbers  # packets × links × the band's subcarriers
    amplitudes: Floats
    gain_db: Floats  # each packet's mean power as it came
    captures: Ints  # the captures that have any packet here
    counts: Ints  # how many each has

    @classmethod
    def of(cls, band: Band, values: Numbers, amplitudes: Floats, gain_db: Floats, owners: Ints) -> Self:
        counts = np.bincount(owners)
        captures = np.flatnonzero(counts)
        return cls(band, values, amplitudes, gain_db, captures, counts[captures])

    def mean(self, quantity: NDArray[Any]) -> NDArray[Any]:
        """Each capture's mean of something that every packet has."""
        sums = np.add.reduceat(quantity, np.cumsum(self.counts) - self.counts)
        return sums / self.counts.astype(np.float32).reshape(-1, *(1,) * (quantity.ndim - 1))

    def without_outliers(self) -> Self:
        """Collisions and frames sent with another antenna mapping look unlike the rest of their capture."""
        distances = ((self.amplitudes - np.repeat(self.mean(self.amplitudes), self.counts, 0)) ** 2).mean((1, 2))
        limits = _OUTLIER_FACTOR * self.mean(distances) + _ORDINARY_DISTANCE
        kept = distances <= np.repeat(limits, self.counts)
        if kept.all():
            return self
        owners = np.repeat(self.captures, self.counts)
        return self.of(self.band, self.values[kept], self.amplitudes[kept], self.gain_db[kept], owners[kept])


def clean(captures: Sequence[Numbers]) -> Iterator[tuple[int, Packets]]:
    """Each band's number and packets. `captures` are arrays of packets × links × subcarriers, alike in the last two."""
    thinned = [capture[:: -(-len(capture) // MAX_PACKETS) or 1] for capture in captures]
    owners = np.repeat(np.arange(len(thinned)), [len(capture) for capture in thinned])
    raw = np.concatenate(thinned)
    layout = bands(raw.shape[2])
    parts = [raw[:, :, band.positions] for band in layout]
    if not in_fft_order(raw.shape[2]):
        parts = [_mended(part) for part in parts]
    amplitudes = [np.abs(part) for part in parts]
    powers = np.array([np.square(amplitude, dtype=np.float64).mean((1, 2)) for amplitude in amplitudes])
    filled: Bools = powers > np.maximum(_EMPTY_BAND_POWER * powers.max(0), np.finfo(np.float32).tiny)
    for number, (band, rows) in enumerate(zip(layout, filled & np.isfinite(powers), strict=True)):
        if rows.any():
            gains = (powers[number, rows] ** -0.5).astype(np.float32)[:, None, None]
            scaled = parts[number][rows] * gains, amplitudes[number][rows] * gains
            packets = Packets.of(band, *scaled, 10 * np.log10(powers[number, rows]), owners[rows])
            yield number, packets.without_outliers()


def _mended(values: Numbers) -> Numbers:
    """In a layout that we cannot know, zeros and spikes mark pilots and guards. Each takes its neighbour's value."""
    levels = np.abs(values).max(1)
    rank = int(_SPIKE_QUANTILE * levels.shape[1])
    sound = (levels > 0) & (levels / _SPIKE_FACTOR <= np.partition(levels, rank)[:, rank, None])
    if sound.all():
        return values
    sources = np.maximum.accumulate(np.where(sound, np.arange(levels.shape[1]), sound.argmax(1)[:, None]), axis=1)
    return np.take_along_axis(values, sources[:, None], 2)


def unit(values: Numbers) -> Numbers:
    """Only the phase of each complex value. Zero stays zero."""
    return values / np.maximum(np.abs(values), np.finfo(np.float32).eps)


def between_links(values: Numbers) -> Numbers:
    """Each link times the conjugate of the one before, which cancels the phase that a packet adds to all of them."""
    return values[:, 1:] * values[:, :-1].conj()
