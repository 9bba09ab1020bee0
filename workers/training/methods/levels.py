"""The training set of signal strengths."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.methods.levels import LEAST_DB, SILENCE_DBM, LevelEncoder, loudness
from app.positioning.sparse import heard, masked, row_numbers, with_data
from app.positioning.survey import NONE
from workers.training.dataset import Dataset, TrainingSet

# A transmitter that was heard fewer times than this would mostly be learned by heart.
MIN_HEARINGS = 5
# Bluetooth is heard far below the usual silence, which gives way so that only this share of the readings is cut off.
FAINTEST_SHARE = 0.01
# In training each reading is shaken by so much, each scan by a phone's gain, and up to a share of readings is lost.
NOISE_DB = 3.0
GAIN_DB = 2.5
MAX_DROPPED_SHARE = 0.3
# And this share of the scans gets the loudest reading of another, as if that transmitter had been moved.
INTRUDED_SHARE = 0.08
# A scan still looks alike within this share of the site's resolution.
BLUR = 0.6
BLUR_CELLS_RANGE = (0.5, 1.8)


def level_sets(dataset: Dataset) -> list[TrainingSet]:
    columns = _telling(dataset, dataset.survey.levels, dataset.labelled)
    if not len(columns):
        return []
    old_columns = _telling(dataset, dataset.measured, dataset.labelled & ~dataset.new)
    dataset = dataset.take(np.diff(dataset.survey.levels[:, columns].indptr) > 0)
    levels, measured = dataset.survey.levels[:, columns], dataset.measured[:, old_columns]

    silence_dbm = min(SILENCE_DBM, float(np.quantile(levels.data, FAINTEST_SHARE)) - LEAST_DB)
    encoder = LevelEncoder(tuple(dataset.survey.transmitters[column] for column in columns), silence_dbm)
    crossed = partial(_crossed, levels, silence_dbm)
    names = [each.technology + dataset.survey.bands.get(each, "") for each in encoder.transmitters]
    band = np.unique(names, return_inverse=True)[1]
    return [
        TrainingSet(
            encoder,
            dataset,
            features=partial(_dense, levels, silence_dbm),
            original=partial(_dense, measured, silence_dbm),
            noisy=lambda rows, rng: crossed(rows, rows, np.zeros(len(rows)), rng).toarray(),
            blur_cells=float(np.clip(BLUR * dataset.resolution_m / dataset.cell_size_m, *BLUR_CELLS_RANGE)),
            bands=np.eye(band.max() + 1, dtype=np.float32)[band],
            filled=dataset.renewed[columns],
            sparse=with_data(levels, loudness(levels.data, silence_dbm)),
            crossed=crossed,
        )
    ]


def _crossed(
    levels: csr_array, silence_dbm: float, rows: Ints, others: Ints, shares: Floats, rng: np.random.Generator
) -> csr_array:
    """Takes each transmitter from the other scan with a chance of `shares`, then adds noise, gain and dropouts."""
    count, width = len(rows), levels.shape[1]
    # Both scans must toss the same coin for a transmitter. Each pair reads one long row of tosses at its own offset.
    tosses, offsets = rng.random(width + count, np.float32), rng.permutation(count)
    gain_db = rng.normal(0, GAIN_DB, count).astype(np.float32)
    dropped = rng.uniform(0, MAX_DROPPED_SHARE, count).astype(np.float32)
    halves = []
    for is_other, source in enumerate((levels[rows], levels[others])):
        scan = row_numbers(source)
        taken = (tosses[source.indices + offsets[scan]] < shares[scan]) == is_other
        taken[taken] = rng.random(np.count_nonzero(taken), np.float32) >= dropped[scan[taken]]
        half = masked(source, taken)
        dbm = half.data + gain_db[scan[taken]] + NOISE_DB * rng.standard_normal(half.nnz, np.float32)
        halves.append(with_data(half, loudness(dbm, silence_dbm)))
    return _intruded(halves[0] + halves[1], rng)


def _intruded(scans: csr_array, rng: np.random.Generator) -> csr_array:
    count = scans.shape[0]
    rows = np.flatnonzero(rng.random(count) < INTRUDED_SHARE)
    donors, column = scans[rng.integers(count, size=len(rows))].toarray(), np.full(count, NONE)
    column[rows] = donors.argmax(axis=1)
    intruders = csr_array((donors.max(axis=1), (rows, column[rows])), scans.shape)
    return csr_array(masked(scans, scans.indices != column[row_numbers(scans)]) + intruders)


def _telling(dataset: Dataset, levels: csr_array, among: Bools) -> Ints:
    """The transmitters heard in those reports, except for strays: rare overall, and rare even where they were heard."""
    rows = np.flatnonzero(among)
    cell = dataset.cell[rows]
    gather = csr_array((np.ones(len(rows), np.float32), (cell, rows)), shape=(len(dataset.cells), len(dataset)))
    hearings = gather @ heard(levels)
    total, chances = hearings.sum(axis=0), np.bincount(cell, minlength=len(dataset.cells)) @ heard(hearings)
    # A Bluetooth address that was heard once is a passing phone's.
    random = np.array([each.technology == "ble" for each in dataset.survey.transmitters], bool) & (total < 2)
    return np.flatnonzero((total >= MIN_HEARINGS) | ((total > chances / 2) & ~random))


def _dense(levels: csr_array, silence_dbm: float, rows: Ints) -> Floats:
    some = levels[rows]
    return with_data(some, loudness(some.data, silence_dbm)).toarray()
