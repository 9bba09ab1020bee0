"""How closely the surveyed spots of each cell are known."""

from collections.abc import Sequence

import numpy as np

from app.positioning.arrays import Floats
from app.positioning.csi.encoder import CsiEncoder
from app.positioning.csi.matching import Gated, Matcher
from app.positioning.csi.spots import Spots
from app.positioning.csi.trend_map import Guided
from app.positioning.methods.parts import Expert
from workers.training.dataset import Dataset

# CSI still matches up to about half a wavelength from a spot.
MATCHES_WITHIN_M = 0.05


def spots_of(dataset: Dataset, experts: Sequence[Expert]) -> Spots | None:
    """None unless one of the `experts` recognises spots."""
    for pipeline in (each for expert in experts for each in expert.pipelines):
        if isinstance(pipeline.encoder, CsiEncoder) and isinstance(pipeline.classifier, Guided):
            by_detail = pipeline.classifier.by_detail
            if isinstance(matcher := by_detail.matcher if isinstance(by_detail, Gated) else by_detail, Matcher):
                return Spots(pipeline.encoder, matcher, np.hypot(_scatter_m(dataset), MATCHES_WITHIN_M))
    return None


def _scatter_m(dataset: Dataset) -> Floats:
    """The root mean square distance of each cell's CSI reports from its place, with what they claim as their error."""
    survey = dataset.survey
    rows = survey.placed & np.array([len(channels) > 0 for channels in survey.channels], bool)
    cell, count = dataset.cell[rows], len(dataset.cells)
    squares = ((survey.places[rows] - dataset.cells.places[cell]) ** 2).sum(1)
    squares += np.nan_to_num(survey.accuracy_m[rows]) ** 2
    means = np.bincount(cell, squares, count) / np.bincount(cell, minlength=count).clip(1)
    return np.asarray(np.sqrt(means), np.float32)
