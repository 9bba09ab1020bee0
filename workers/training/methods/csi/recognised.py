"""Unlabelled scans that were recognised as surveyed spots show a network how those look today."""

from dataclasses import replace

import numpy as np

from app.positioning.blending import softmax
from app.positioning.csi.matching import Matcher
from app.positioning.csi.trend_map import Guided
from workers.training.dataset import Dataset
from workers.training.methods.csi.sets import CsiSet

LEAST_PROBABILITY = 0.7
# Only the newest are tried, which bounds the time and leaves the located reports their say.
MAX_SCANS = 1_000


def with_recognised(training: CsiSet, matcher: Matcher) -> Dataset:
    """The set's reports, of which the recognised ones have their cell as a label."""
    dataset = training.dataset
    rows = np.flatnonzero(~dataset.labelled)[-MAX_SCANS:]
    if not len(rows):
        return dataset
    values = training.features(rows)
    probabilities = softmax(Guided(matcher, training.trends.trend_map).scores(values))
    likeliest = probabilities.argmax(axis=1)
    on_spot = matcher.log_odds(values[:, : training.encoder.detail_width])[np.arange(len(rows)), likeliest] > 0
    sure = on_spot & (probabilities.max(axis=1) > LEAST_PROBABILITY)
    cell, places = dataset.cell.copy(), dataset.survey.places.copy()
    cell[rows[sure]], places[rows[sure]] = likeliest[sure], dataset.cells.places[likeliest[sure]]
    return replace(dataset, cell=cell, survey=replace(dataset.survey, places=places))
