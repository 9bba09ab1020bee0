"""Each method's answer to each test row, and its error, as CSV."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from itertools import count

from app.formats.row_notes import FileRow
from app.formats.spreadsheet_text import as_text
from app.positioning.survey import NONE, Survey
from workers.training.evaluation.answers import Answers
from workers.training.evaluation.results import Results, scored

COLUMNS = (
    *("method", "file", "line", "id", "true_x", "true_y", "true_floor", "true_zone"),
    *("x", "y", "floor", "zone", "accuracy_m", "error_m", "right", "answered", "not_scored"),
)
_MILLIMETRES = 3


def error_file(rows: Sequence[FileRow], asked: Survey, answers: dict[str, Answers]) -> Iterator[bytes]:
    """A piece for each method. The `rows` without a reason are those of `asked`, in order."""
    for number, (method, given) in enumerate(answers.items()):
        text, results, question = io.StringIO(), scored(given, asked), count()
        writer = csv.DictWriter(text, COLUMNS)
        if number == 0:
            writer.writeheader()
        for row in rows:
            cells = {"method": method, "file": row.file, "line": row.line, "id": row.id, "not_scored": row.reason}
            marks = {} if row.reason else _marks(asked, given, results, next(question))
            writer.writerow({column: _cell(value) for column, value in (cells | marks).items()})
        yield text.getvalue().encode(errors="replace")


def _marks(asked: Survey, answers: Answers, results: Results, row: int) -> dict[str, object]:
    (true_x, true_y), (x, y), zone = asked.places[row], answers.places[row], asked.zone[row]
    return {
        "true_x": true_x,
        "true_y": true_y,
        "true_floor": asked.floor[row] if zone == NONE else None,
        "true_zone": None if zone == NONE else asked.zones[zone],
        "x": x,
        "y": y,
        "floor": None if math.isnan(x) else answers.floor[row],
        "zone": answers.zone[row],
        "accuracy_m": None if answers.radius_m is None else answers.radius_m[row],
        "error_m": results.error_m[row],
        "right": int(results.right[row]),
        "answered": int(results.answered[row]),
    }


def _cell(value: object) -> object:
    if isinstance(value, float):
        return None if math.isnan(value) else round(float(value), _MILLIMETRES)
    return as_text(value) if isinstance(value, str) else value
