"""The detail of a report as another day might give it."""

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.csi.encoder import CsiEncoder, to_unit_length
from app.positioning.csi.features import BINS
from workers.training.dataset import Dataset
from workers.training.methods.csi.groups import group_means

# The length of the noise that is added to a detail of length 1. More would hide what tells neighbouring spots apart.
NOISE = 0.3
MAX_DROPPED_SHARE = 0.1
# So many scans also get another report's departure from its own cell's mean, with this standard deviation as a factor.
DRIFTED_SHARE, DRIFT = 0.3, 1.5


class Disturbance:
    """`values` are the encoder's features of the dataset's reports."""

    def __init__(self, dataset: Dataset, values: Floats, encoder: CsiEncoder) -> None:
        self._values, self._encoder = values, encoder
        self._labelled = np.flatnonzero(dataset.labelled)
        self._cell = np.unique(dataset.cell[self._labelled], return_inverse=True)[1]
        self._means = group_means(values[self._labelled, : encoder.detail_width], self._cell)

    def __call__(self, rows: Ints, rng: np.random.Generator) -> Floats:
        values, count = self._values[rows], len(rows)
        flat = values[:, : self._encoder.detail_width]
        drifted = np.flatnonzero(rng.random(count) < DRIFTED_SHARE)
        flat[drifted] += self._drifts(len(drifted), rng)

        detail = flat.reshape(count, self._encoder.rows, BINS)
        # Reversed along the subcarriers, another scan's rows are as smooth as real ones, and match no place.
        signs = rng.choice(np.array([-1, 1], np.float32), (*detail.shape[:2], 1))
        strange = detail[rng.permutation(count), :, ::-1] * signs
        kept = rng.random(detail.shape[:2]) > rng.uniform(0, MAX_DROPPED_SHARE, (count, 1))
        detail *= kept[..., None]
        detail += NOISE * strange
        to_unit_length(flat)
        return values

    def _drifts(self, count: int, rng: np.random.Generator) -> Floats:
        """What changed at one spot, such as a transmitter's power or a door, can change at the others."""
        drawn = rng.integers(len(self._labelled), size=count)
        departures = self._values[self._labelled[drawn], : self._encoder.detail_width] - self._means[self._cell[drawn]]
        return np.asarray(DRIFT * rng.standard_normal((count, 1), np.float32) * departures)
