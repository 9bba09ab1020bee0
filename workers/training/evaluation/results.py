"""A model's answers, scored against where the scans were really taken."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from app.positioning.arrays import Bools, Floats
from app.positioning.model import Model
from app.positioning.survey import Survey

HEADINGS = ("mean (m)", "median (m)", "90% (m)", "right floor", "right zone", "inside radius", "answered")
# Each answer has a probability for every cell, so this bounds the memory.
BATCH_SCANS = 256


@dataclass(frozen=True, eq=False)
class Results:
    """One row for each question."""

    time_s: Floats
    error_m: Floats  # horizontal; NaN where the truth is only the name of a zone
    right: Bools  # on the right floor, or in the right named zone
    inside: Bools  # the truth lies within the answer's `accuracy_m`
    answered: Bools

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def placed(self) -> Bools:
        return np.asarray(~np.isnan(self.error_m))

    def figures(self) -> list[str | None]:
        """One for each of `HEADINGS`, or None where there is no question of that kind."""
        errors = self.error_m[self.placed]
        metres = [_metres(x) for x in (errors.mean(), *np.percentile(errors, (50, 90)))] if len(errors) else [None] * 3
        shares = self.right[self.placed], self.right[~self.placed], self.inside[self.placed], self.answered
        return [*metres, *(f"{share.mean():.1%}" if len(share) else None for share in shares)]


def _metres(value: float) -> str:
    return f"{value:.{2 if value >= 0.5 else 3}f}"


def results_of(model: Model, asked: Survey) -> Results:
    """Asks each labelled report as a single scan.

    An answer with no place counts as the middle of the map, on the wrong floor, so that refusing earns nothing.
    """
    answers = []
    for first in range(0, len(asked), BATCH_SCANS):
        rows = range(first, min(first + BATCH_SCANS, len(asked)))
        answers += model.positions(model.beliefs([[asked.observation(row)] for row in rows]), top=0, version=0)
    on_map = model.cells.places[~np.isnan(model.cells.places[:, 0])]
    guesses = np.tile(on_map.mean(axis=0) if len(on_map) else np.zeros(2), (len(asked), 1))
    right, radius_m, placed = np.zeros(len(asked), bool), np.full(len(asked), -1.0), asked.placed
    for row, answer in enumerate(answers):
        if answer is None:
            continue
        if not placed[row]:
            right[row] = answer.zone == asked.zones[asked.zone[row]]
        elif answer.x is not None:
            guesses[row], radius_m[row] = (answer.x, answer.y), answer.accuracy_m
            right[row] = answer.floor == asked.floor[row]
    error_m = np.linalg.norm(guesses - asked.places, axis=1)
    answered = np.array([answer is not None for answer in answers], bool)
    return Results(asked.time_s, error_m, right, error_m <= radius_m, answered)


def table(results: dict[str, Results]) -> tuple[list[str], list[list[str | None]]]:
    """Headings, and a row for each method. Columns that apply to no question are left out."""
    rows = [[name, *result.figures()] for name, result in results.items()]
    kept = [number for number in range(1 + len(HEADINGS)) if any(row[number] for row in rows)]
    return [("method", *HEADINGS)[number] for number in kept], [[row[number] for number in kept] for row in rows]
