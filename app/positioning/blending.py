"""Several experts' scores, and several scans', as one row of probabilities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Bools, Floats
from app.positioning.methods.parts import Classifier, Expert, FeatureEncoder, Features
from app.positioning.observation import Observation


class Scores(NamedTuple):
    logits: Floats  # scans × cells: log-probabilities up to a constant, and 0 where it abstains
    valid: Bools  # the scan has something that it can read


class Encodings(dict[FeatureEncoder, Features]):
    """The features of some scans by each encoder, computed when they are first asked for."""

    def __init__(self, scans: Sequence[Observation]) -> None:
        self.scans = scans

    def __missing__(self, encoder: FeatureEncoder) -> Features:
        return self.setdefault(encoder, encoder.encode(self.scans))


def expert_scores(experts: Sequence[Expert], scans: Sequence[Observation] | Encodings, cells: int) -> list[Scores]:
    """Each expert's scores, before its sharpness and weight. Experts that share an encoder share its features."""
    encoded = scans if isinstance(scans, Encodings) else Encodings(scans)
    found = []
    for expert in experts:
        summed = None
        for pipeline in expert.pipelines:
            own = _classified(pipeline.classifier, encoded[pipeline.encoder], cells)
            summed = own if summed is None else Scores(summed.logits + own.logits, summed.valid | own.valid)
        found.append(summed or abstention(len(encoded.scans), cells))
    return found


def _classified(classifier: Classifier, features: Features, cells: int) -> Scores:
    values, present = features
    count = np.count_nonzero(present)
    if count == len(present):
        return Scores(classifier.scores(values), present)
    logits = abstention(len(present), cells).logits
    if count:
        logits[present] = classifier.scores(values[present])
    return Scores(logits, present)


def abstention(scans: int, cells: int) -> Scores:
    return Scores(np.zeros((scans, cells), np.float32), np.zeros(scans, bool))


def blend(experts: Sequence[Expert], scores: Sequence[Scores]) -> Scores:
    """A weighted geometric mean of the experts that do not abstain: Σ weight·sharpness·logits / Σ weight."""
    if len(experts) == 1:
        return Scores(scores[0].logits * np.float32(experts[0].sharpness), scores[0].valid)
    pairs = list(zip(experts, scores, strict=True))
    total = np.add.reduce([own.valid * np.float32(expert.weight) for expert, own in pairs])
    logits = np.add.reduce([own.logits * np.float32(expert.weight * expert.sharpness) for expert, own in pairs])
    valid = total > 0
    return Scores(logits / np.where(valid, total, 1)[:, None], valid)


def softmax(scores: Floats) -> Floats:
    exponentials: Floats = scores - np.maximum.reduce(scores, axis=1, keepdims=True)
    np.exp(exponentials, out=exponentials)
    exponentials /= np.add.reduce(exponentials, axis=1, keepdims=True)
    return exponentials
