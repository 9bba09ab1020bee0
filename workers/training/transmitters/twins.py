"""Old scans as they would read today.

A new transmitter is unknown to older scans, not unheard by them. It usually hangs where an old one did, its twin, and
then takes over the twin's readings. Without a twin, it gets readings drawn from its own young map.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from app.positioning.arrays import Bools, Ints
from app.positioning.methods.levels import SILENCE_DBM
from app.positioning.sparse import masked, row_numbers, with_data
from app.positioning.survey import NONE
from workers.training.dataset import SEED
from workers.training.prepare.coarse_map import CoarseRadioMap
from workers.training.transmitters.lifespans import Exposure, Lifespans

# A twin's map must explain this share of the variance in the new transmitter's readings.
MIN_FIT = 0.15
# New hardware may be louder or fainter, by up to this factor in dB above silence.
MAX_GAIN = 1.4
# A transmitter that went is likelier to have been replaced than one that is still there, but only once.
SUCCESSION_BONUS = 0.05
# A twin may itself have had a twin, this many times over.
GENERATIONS = 3
# Where a new transmitter is heard more rarely than this, older scans are taken not to hear it.
MIN_DRAWN_RATE = 0.05
DRAWN_NOISE_DB = 4.0


class Maps:
    """Each transmitter's readings, in dB above silence, summed by cell over its lifespan."""

    def __init__(self, levels: csr_array, coarse_map: CoarseRadioMap, cell: Ints, life: Lifespans) -> None:
        self.coarse_map, self.cell, self.life = coarse_map, cell, life
        self.own = masked(levels, row_numbers(levels) >= life.start[levels.indices])
        self.newcomers = np.flatnonzero(life.new & ~life.travelling)
        if len(self.newcomers):
            ones = np.ones(len(cell))
            gather, heights = coarse_map.gather(cell, ones), np.maximum(self.own.data - SILENCE_DBM, 0)
            self.scans = Exposure(cell, ones).between(len(coarse_map.cells), life.start, life.end)
            self.hearings, self.sums, self.squares = (gather @ with_data(self.own, heights**n) for n in (0, 1, 2))

    def twins(self) -> Ints:
        """The fit of y by g·m is 1 − Σ(y − g·m)² / Σ(y − ȳ)², for a newcomer's readings y and an elder's map m."""
        life, new, smooth = self.life, self.newcomers, self.coarse_map.smoothing
        twin = np.full(len(life.start), NONE)
        elders = np.flatnonzero((life.gone | ~life.new) & ~life.travelling)
        if not len(new) or not len(elders):
            return twin
        maps = (smooth @ self.sums[:, elders]).toarray() / (smooth @ self.scans[:, elders]).clip(1e-6)
        sums, scans = self.sums[:, new], self.scans[:, new]
        ym, mm, yy = sums.T @ maps, scans.T @ maps**2, self.squares[:, new].sum(axis=0)[:, None]
        variance = yy - (sums.sum(axis=0) ** 2 / scans.sum(axis=0).clip(1))[:, None]
        gain = np.clip(ym / mm.clip(1e-6), 1 / MAX_GAIN, MAX_GAIN)
        fit = 1 - (yy - 2 * gain * ym + gain**2 * mm + 1) / (variance.clip(0) + 1)
        fit[life.new[elders] & (life.end[elders] > life.start[new, None])] = 0

        best, best_fit = fit.argmax(axis=1), fit.max(axis=1)
        went = np.flatnonzero(life.gone[elders])
        advantage = np.maximum(fit[:, went] + SUCCESSION_BONUS - best_fit[:, None], 0)
        heirs, bequests = linear_sum_assignment(advantage, maximize=True)
        succeeds = advantage[heirs, bequests] > 0
        best[heirs[succeeds]] = went[bequests[succeeds]]
        twin[new] = np.where(fit[np.arange(len(new)), best] >= MIN_FIT, elders[best], NONE)
        return twin

    def filled(self, twin: Ints, kept: Bools) -> csr_array:
        """The levels of the `kept` transmitters, each reaching back to the first report."""
        levels = self.own
        heirs, orphans = np.flatnonzero(twin != NONE), np.flatnonzero(kept & self.life.new & (twin == NONE))
        if len(orphans):
            levels = levels + self._before_start(self._drawn(orphans), orphans)
        base = levels
        for _ in range(GENERATIONS if len(heirs) else 0):
            levels = base + self._before_start(levels[:, twin[heirs]], heirs)
        return masked(levels, kept[levels.indices])

    def _drawn(self, columns: Ints) -> csr_array:
        smooth, rng = self.coarse_map.smoothing, np.random.default_rng(SEED)
        hearings = (smooth @ self.hearings[:, columns]).toarray()
        rates = hearings / (smooth @ self.scans[:, columns]).clip(1e-2)
        means = (smooth @ self.sums[:, columns]).toarray() / hearings.clip(1e-6) + SILENCE_DBM
        chances = csr_array(np.vstack([rates * (rates >= MIN_DRAWN_RATE), np.zeros(len(columns))]))[self.cell]
        heard = masked(chances, rng.random(chances.nnz) < chances.data)
        dbm = means[self.cell[row_numbers(heard)], heard.indices] + rng.normal(0, DRAWN_NOISE_DB, heard.nnz)
        return with_data(heard, np.minimum(dbm, -1).astype(np.float32))

    def _before_start(self, readings: csr_array, columns: Ints) -> csr_array:
        """Puts `readings` into their `columns` of the whole table, in the rows from before each was there."""
        early = masked(readings, row_numbers(readings) < self.life.start[columns][readings.indices])
        return csr_array((early.data, columns[early.indices].astype(np.int32), early.indptr), shape=self.own.shape)
