"""The two interfaces that every method is served through.

Both are met by frozen dataclasses, each with a stored form in `model_file`. So their fields hold only arrays, bytes,
JSON values, transmitters, tuples and other parts. Whatever derives from those is a `cached_property`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from app.positioning.arrays import Bools, Floats
from app.positioning.observation import Observation, TransmitterId


class Features(NamedTuple):
    values: Floats  # float32, scans × the encoder's own shape; zeros where `present` is false
    present: Bools  # whether the scan has anything for this encoder


class FeatureEncoder(Protocol):
    """A way to turn scans into numbers."""

    @property
    def transmitters(self) -> tuple[TransmitterId, ...]:
        """The transmitters that it reads."""

    def encode(self, scans: Sequence[Observation]) -> Features: ...


class Classifier(Protocol):
    def scores(self, values: Floats) -> Floats:
        """A new float32 array, scans × cells, of finite log-probabilities. Each row may be off by a constant."""


@dataclass(frozen=True, eq=False)
class Pipeline:
    """An encoder, and the classifier that reads its features."""

    encoder: FeatureEncoder
    classifier: Classifier


@dataclass(frozen=True, eq=False)
class Expert:
    """One method's part in a model. Its pipelines' scores add up, and it abstains where none has anything to read."""

    name: str
    pipelines: tuple[Pipeline, ...]
    sharpness: float = 1.0  # the inverse of its temperature
    weight: float = 1.0  # relative to the other experts that do not abstain
