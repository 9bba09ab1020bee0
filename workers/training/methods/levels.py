"""The training set of signal strengths."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.methods.levels import LevelEncoder, loudness
from app.positioning.sparse import heard, row_numbers, with_data
from workers.training.dataset import Dataset, TrainingSet

# A transmitter that was heard fewer times than this would mostly be learned by heart.
MIN_HEARINGS = 5
# In training each reading is shaken by so much, each scan by a phone's gain, and up to a share of readings is lost.
NOISE_DB = 3.0
GAIN_DB = 2.5
MAX_DROPPED_SHARE = 0.3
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

    encoder = LevelEncoder(tuple(dataset.survey.transmitters[column] for column in columns))
    names = [each.technology + dataset.survey.bands.get(each, "") for each in encoder.transmitters]
    band = np.unique(names, return_inverse=True)[1]
    return [
        TrainingSet(
            encoder,
            dataset,
            features=partial(_dense, levels),
            original=partial(_dense, measured),
            noisy=lambda rows, rng: _crossed(levels, rows, rows, np.zeros(len(rows)), rng),
            blur_cells=float(np.clip(BLUR * dataset.resolution_m / dataset.cell_size_m, *BLUR_CELLS_RANGE)),
            bands=np.eye(band.max() + 1, dtype=np.float32)[band],
            filled=dataset.renewed[columns],
            crossed=partial(_crossed, levels),
        )
    ]


def _crossed(levels: csr_array, rows: Ints, others: Ints, shares: Floats, rng: np.random.Generator) -> Floats:
    """Takes each transmitter from the other scan with a chance of `shares`, then adds noise, gain and dropouts."""
    count, width = len(rows), levels.shape[1]
    # Both scans must toss the same coin for a transmitter. Each pair reads one long row of tosses at its own offset.
    tosses, offsets = rng.random(width + count, np.float32), rng.permutation(count)
    gain_db = rng.normal(0, GAIN_DB, count).astype(np.float32)
    dropped = rng.uniform(0, MAX_DROPPED_SHARE, count).astype(np.float32)
    values = np.zeros((count, width), np.float32)
    for is_other, source in enumerate((levels[rows], levels[others])):
        scan = row_numbers(source)
        taken = np.flatnonzero((tosses[source.indices + offsets[scan]] < shares[scan]) == is_other)
        taken = taken[rng.random(len(taken), np.float32) >= dropped[scan[taken]]]
        scan = scan[taken]
        dbm = source.data[taken] + gain_db[scan] + NOISE_DB * rng.standard_normal(len(taken), np.float32)
        values[scan, source.indices[taken]] = loudness(dbm)
    return values


def _telling(dataset: Dataset, levels: csr_array, among: Bools) -> Ints:
    """The transmitters heard in those reports, except for strays: rare overall, and rare even where they were heard."""
    rows = np.flatnonzero(among)
    cell = dataset.cell[rows]
    gather = csr_array((np.ones(len(rows), np.float32), (cell, rows)), shape=(len(dataset.cells), len(dataset)))
    hearings = gather @ heard(levels)
    total, chances = hearings.sum(axis=0), np.bincount(cell, minlength=len(dataset.cells)) @ heard(hearings)
    return np.flatnonzero((total >= MIN_HEARINGS) | (total > chances / 2))


def _dense(levels: csr_array, rows: Ints) -> Floats:
    some = levels[rows]
    return with_data(some, loudness(some.data)).toarray()
