"""What the surveyed ground sounds like."""

from collections.abc import Sequence

import numpy as np

from app.positioning.footprint import Footprint
from app.positioning.methods.levels import LevelEncoder
from app.positioning.methods.matching import Matching
from app.positioning.methods.parts import Expert
from workers.training.dataset import Dataset
from workers.training.methods import matching
from workers.training.methods.levels import level_sets


def footprint_of(dataset: Dataset, experts: Sequence[Expert]) -> Footprint | None:
    """It shares its spots with `match`, if that is among the `experts`."""
    training = next(iter(level_sets(dataset)), None)
    if training is None or not isinstance(encoder := training.encoder, LevelEncoder):
        return None
    fitted = (each.classifier for expert in experts for each in expert.pipelines)
    spots = next((each for each in fitted if isinstance(each, Matching)), None) or matching.fit(training, None)
    levels = dataset.survey.levels[np.flatnonzero(dataset.labelled)]
    loudest = np.full(levels.shape[1], -np.inf, np.float32)
    np.maximum.at(loudest, levels.indices, levels.data)
    by_name = dict(zip(dataset.survey.transmitters, loudest, strict=True))
    return Footprint(encoder, np.array([by_name[name] for name in encoder.transmitters]), spots.shortlist)
