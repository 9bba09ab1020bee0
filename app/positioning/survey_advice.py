"""Where a fresh report would help most."""

from collections.abc import Sequence

import numpy as np

from app.positioning.arrays import Floats
from app.positioning.grid import grid_squares
from hereabouts.wire.cells import Cell
from hereabouts.wire.health import WantedReport
from hereabouts.wire.records import PlaceError

# Each of these counts as one unit of need: this age, twice the usual error, or a single report.
_STALE_DAYS = 180
_MAX_NEED = 2.0
_MIN_NEED = 0.25
# One report also helps the cells around it.
_SPACING_CELLS = 3


def wanted_reports(
    cells: Sequence[Cell], errors: Sequence[PlaceError], cell_size_m: float, count: int
) -> list[WantedReport]:
    if not cells:
        return []
    places = np.array([(cell.x, cell.y, cell.floor) for cell in cells], float)
    newest = max(cell.updated for cell in cells)
    age_days = np.array([(newest - cell.updated).days for cell in cells])
    reports = np.array([cell.reports for cell in cells])
    error_m = _error_in_each(places, errors, cell_size_m)
    usual_m = max(float(np.median([each.error_m for each in errors])), cell_size_m) if errors else cell_size_m
    needs = np.stack([age_days / _STALE_DAYS, error_m / usual_m - 1, 1 / reports]).clip(0, _MAX_NEED)

    need, wanted = needs.sum(axis=0), list[WantedReport]()
    while len(wanted) < count and need[index := int(need.argmax())] >= _MIN_NEED:
        cell = cells[index]
        reason = (
            f"its last report is {age_days[index]} days older than the site's newest",
            f"held-out reports here were {error_m[index]:.1f} m off",
            f"it has only {cell.reports} report{'s' * (cell.reports > 1)}",
        )[int(needs[:, index].argmax())]
        wanted.append(WantedReport(x=cell.x, y=cell.y, floor=cell.floor, zone=cell.zone, reason=reason))
        offsets = places - places[index]
        need[(offsets[:, 2] == 0) & (np.hypot(offsets[:, 0], offsets[:, 1]) < _SPACING_CELLS * cell_size_m)] = 0
        need[index] = 0
    return wanted


def _error_in_each(places: Floats, errors: Sequence[PlaceError], cell_size_m: float) -> Floats:
    """Zero for a cell in which nothing was held out."""

    def squares(rows: Floats) -> list[tuple[int, ...]]:
        return list(map(tuple, grid_squares(rows[:, :2], rows[:, 2].astype(int), cell_size_m).tolist()))

    measured = np.array([(each.x, each.y, each.floor) for each in errors], float).reshape(-1, 3)
    by_square = dict(zip(squares(measured), (each.error_m for each in errors), strict=True))
    found = np.array([by_square.get(square, 0.0) for square in squares(np.nan_to_num(places))])
    return np.where(np.isnan(places[:, 0]), 0.0, found)
