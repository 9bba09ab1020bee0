"""A model's answers, scored against where the scans were really taken."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from app.positioning.arrays import Bools, Floats
from app.positioning.model import Model
from app.positioning.survey import Survey
from workers.training.evaluation.answers import Answers, answers_of

HEADINGS = ("mean (m)", "median (m)", "90% (m)", "right floor", "right zone", "inside radius", "answered")


@dataclass(frozen=True, eq=False)
class Results:
    """One row for each question."""

    time_s: Floats
    error_m: Floats  # horizontal; NaN where the truth is only the name of a zone
    right: Bools  # on the right floor, or in the right named zone
    inside: Bools | None  # the truth lies within the answer's `accuracy_m`, if the method gives one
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
        inside = np.zeros(0, bool) if self.inside is None else self.inside[self.placed]
        shares = self.right[self.placed], self.right[~self.placed], inside, self.answered
        return [*metres, *(f"{share.mean():.1%}" if len(share) else None for share in shares)]


def _metres(value: float) -> str:
    return f"{value:.{2 if value >= 0.5 else 3}f}"


def results_of(model: Model, asked: Survey) -> Results:
    return scored(answers_of(model, asked), asked)


def scored(answers: Answers, asked: Survey) -> Results:
    """An answer with no place counts as the middle of the map, on the wrong floor, so that refusing earns nothing."""
    error_m = np.linalg.norm(np.where(answers.placed[:, None], answers.places, answers.middle) - asked.places, axis=1)
    right = answers.placed & (answers.floor == asked.floor)
    for row in np.flatnonzero(~asked.placed):
        right[row] = answers.zone[row] == asked.zones[asked.zone[row]]
    inside = None if answers.radius_m is None else error_m <= answers.radius_m
    return Results(asked.time_s, error_m, right, inside, answers.answered)


def table(results: dict[str, Results]) -> tuple[list[str], list[list[str | None]]]:
    """Headings, and a row for each method. Columns that apply to no question are left out."""
    rows = [[name, *result.figures()] for name, result in results.items()]
    kept = [number for number in range(1 + len(HEADINGS)) if any(row[number] for row in rows)]
    return [("method", *HEADINGS)[number] for number in kept], [[row[number] for number in kept] for row in rows]
