"""How likely each cell is, given the levels of transmitters whose places are known."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.blending import softmax
from app.positioning.equipment.readings import ENOUGH_RADIOS, UNHEARD_DBM, Radios, Readings

# A transmitter's share of a scan grows by e for every 1 / this decibels: about as the amplitude of its wave.
SHARE_PER_DB = 0.12
# The shares weigh as much as so many independent draws, and half of that once levels have been learned.
DRAWS = 8.0
# No one reading counts against a cell by more, as its radio may be listed in the wrong place.
WRONG_PLACE_NATS = 10.0
# Logs of shares are stored in steps of 1 / this.
SHARE_STEPS = 16
# Readings err together, so a scan counts as no more than this many.
MAX_INDEPENDENT = 12
# A scan's mean difference from the map is put down to its device, as far as it exceeds this.
USUAL_GAIN_DB = 4.0
DEGREES_OF_FREEDOM = 6
# Offline receivers are taken to have had no more than this share, or their own places would fit any scan.
MOST_LOST_SHARE = 0.75
# More would no longer fit the processor's cache.
VALUES_AT_ONCE = 60_000
# So many readings share one logarithm. The product of more could overflow.
_FACTORS = 7


@dataclass(frozen=True, eq=False)
class RadioMap:
    """What the radios of one technology should sound like in each cell."""

    radios: Radios
    gains_db: Floats  # for each listed radio: how much louder it is than the others
    shares: Ints  # listed radios × cells: the log of its share of a scan there
    levels_dbm: Ints  # radios × cells
    noise_db: Floats  # for each radio
    learned: float  # from 0, where no scan has shown what levels to expect, to 1

    def scores(self, readings: Readings) -> Floats:
        """scans × cells: log-likelihoods, which are 0 for a scan with no reading."""
        radios, heard, count = self._heard_shares(readings)
        scores = self._by_shares(radios, heard * (_draws(count) / SHARE_STEPS))
        if self.learned:
            say = self._levels_say(readings)
            scores *= 1 - say / 2
            scores += say * self._by_levels(readings)
        return scores

    def misfits(self, readings: Readings, cell: Ints) -> Floats:
        """How unlike each scan's shares are to those of its `cell`: their Kullback-Leibler divergence."""
        radios, heard, count = self._heard_shares(readings)
        expected = self.shares[radios, cell[:, None]] / np.float32(SHARE_STEPS)
        return np.asarray(np.vecdot(heard, np.log(heard + 1e-9) - expected).clip(0) * (count[:, 0] > 0))

    def excess_db(self, readings: Readings, cell: Ints) -> Floats:
        """How much louder each scan is than its `cell`, or NaN if that is unknown."""
        if self.learned < 1:
            return np.full(len(cell), np.nan)
        heard, off_db = readings.heard, readings.dbm - self.levels_dbm[readings.radios, cell[:, None]]
        count = heard.sum(axis=1)
        return np.asarray(np.vecdot(heard, off_db) / np.where(count >= ENOUGH_RADIOS, count, np.nan))

    def for_silence_of(self, offline: Iterable[str], readings: Readings) -> Floats:
        """What to add to one scan's scores: the shares of receivers that were not listening fall to the others."""
        lost = np.exp(self.shares[self.radios.listed_among(offline)] / np.float32(SHARE_STEPS)).sum(axis=0)
        return np.asarray(
            -_draws(self._heard_shares(readings)[2][0])
            * (1 - self._levels_say(readings)[0] / 2)
            * np.log(1 - np.minimum(lost, MOST_LOST_SHARE))
        )

    def _levels_say(self, readings: Readings) -> Floats:
        """scans × 1. With few readings, a faint device cannot be told from a far one."""
        count = readings.heard.sum(axis=1, keepdims=True)
        return np.asarray(np.float32(self.learned) * np.clip((count - 1) / (ENOUGH_RADIOS - 1), 0, 1))

    def _heard_shares(self, readings: Readings) -> tuple[Ints, Floats, Floats]:
        """Each reading's listed radio and its share of the scan, which is 0 for the others, and how many are listed."""
        listed = (readings.radios < self.radios.listed) & (readings.dbm > UNHEARD_DBM)
        radios = readings.radios * listed
        shares = softmax(np.where(listed, readings.dbm - self.gains_db[radios], UNHEARD_DBM) * SHARE_PER_DB)
        return radios, shares, listed.sum(axis=1, keepdims=True, dtype=np.float32)

    def _by_shares(self, radios: Ints, weights: Floats) -> Floats:
        """Σ heard share · log(expected share). It needs no powers, and holds a near radio's silence against a cell."""
        scores = np.empty((len(radios), self.shares.shape[1]), np.float32)
        for some in self._in_cache(radios):
            nats = self.shares.take(radios[some], axis=0).astype(np.float32)
            nats *= weights[some, :, None]
            # With two bounds, `clip` is three times as fast as `maximum`.
            np.add.reduce(nats.clip(-WRONG_PLACE_NATS, np.inf, out=nats), axis=1, out=scores[some])
        return scores

    def _by_levels(self, readings: Readings) -> Floats:
        """Student's t on each reading's difference from the map."""
        (radios, dbm), heard = readings, readings.heard[:, None]
        count = heard.sum(axis=2, keepdims=True)
        inverse_widths = (self._inverse_widths[radios] * heard[:, 0])[..., None]
        averaging = heard / (count + 1)
        logs = np.zeros((len(radios), self.shares.shape[1]), np.float32)
        for some in self._in_cache(radios):
            off = self.levels_dbm.take(radios[some], axis=0).astype(np.float32)
            off -= dbm[some, :, None]
            mean = averaging[some] @ off
            unusual = mean * mean / np.float32(USUAL_GAIN_DB**2)
            off -= mean * unusual / (unusual + 1)
            off *= inverse_widths[some]
            off *= off
            off += 1
            for first in range(0, radios.shape[1], _FACTORS):
                logs[some] += np.log(np.multiply.reduce(off[:, first : first + _FACTORS], axis=1))
        logs *= -(DEGREES_OF_FREEDOM + 1) / 2 * MAX_INDEPENDENT / np.maximum(count[:, 0], MAX_INDEPENDENT)
        return logs

    def _in_cache(self, radios: Ints) -> Iterator[slice]:
        """The scans, a few at a time."""
        step = VALUES_AT_ONCE // (self.shares.shape[1] * radios.shape[1]) + 1
        return (slice(first, first + step) for first in range(0, len(radios), step))

    @cached_property
    def _inverse_widths(self) -> Floats:
        return np.asarray(DEGREES_OF_FREEDOM**-0.5 / self.noise_db, np.float32)


def _draws(readings: Floats) -> Floats:
    """That one or two are all it hears is more likely a fault of the scan than proof of standing under them."""
    return np.asarray(DRAWS * np.minimum(readings / ENOUGH_RADIOS, 1))
