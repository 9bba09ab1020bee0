"""Where a fresh report would help most."""

from collections.abc import Sequence

import numpy as np
import scipy

from app.positioning.arrays import Floats
from app.positioning.geometry import Geometry, Place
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
# Equipment this near to a surveyed cell lies within the survey.
_COVERED_M = 5.0
# Farther than across any floor.
_FLOORS_APART_M = 1e4
_MAX_PIECES, _NEIGHBOURS = 300, 3


def wanted_reports(
    cells: Sequence[Cell], errors: Sequence[PlaceError], geometry: Geometry, count: int
) -> list[WantedReport]:
    if not cells:
        return []
    cell_size_m = geometry.cell_size_m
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
        zone = cell.zone if cell.x is None or cell.y is None else geometry.zones.at(cell.x, cell.y, cell.floor or 0)
        wanted.append(WantedReport(x=cell.x, y=cell.y, floor=cell.floor, zone=zone, reason=reason))
        offsets = places - places[index]
        need[(offsets[:, 2] == 0) & (np.hypot(offsets[:, 0], offsets[:, 1]) < _SPACING_CELLS * cell_size_m)] = 0
        need[index] = 0
    return wanted


def unsurveyed_spots(geometry: Geometry, cells: Sequence[Cell], count: int) -> list[WantedReport]:
    """Places among the equipment, each of which brings the most of it nearer to a surveyed one."""
    places = [geometry.place_of(entry) for entry in geometry.equipment]
    rooms = dict.fromkeys(place.zone for place in places if place.x is None)
    reported = {cell.zone for cell in cells}
    reason = "it has equipment, and no report"
    wanted = [WantedReport(zone=room, reason=reason) for room in rooms if room not in reported][:count]
    spots = _between(_stacked([place for place in places if place.x is not None]))
    if not len(spots):
        return wanted
    surveyed = _stacked([cell for cell in cells if cell.x is not None])
    to_survey_m = np.minimum(scipy.spatial.KDTree(surveyed).query(spots)[0], _FLOORS_APART_M)
    apart_m, gap_m = scipy.spatial.distance.cdist(spots, spots), np.array(to_survey_m)
    while len(wanted) < count and (open_spots := gap_m > max(_COVERED_M, _SPACING_CELLS * geometry.cell_size_m)).any():
        best = int(((gap_m - apart_m).clip(0).sum(axis=1) * open_spots).argmax())
        gap_m = np.minimum(gap_m, apart_m[best])
        x, y, floor = (spots[best] / (1, 1, _FLOORS_APART_M)).round(1).tolist()
        reason = "nothing on this floor is surveyed"
        if to_survey_m[best] < _FLOORS_APART_M:
            reason = f"the nearest surveyed place is {to_survey_m[best]:.0f} m away"
        zone = geometry.zones.at(x, y, round(floor))
        wanted.append(WantedReport(x=x, y=y, floor=round(floor), zone=zone, reason=reason))
    return wanted


def _stacked(places: Sequence[Place] | Sequence[Cell]) -> Floats:
    rows = [(place.x, place.y, (place.floor or 0) * _FLOORS_APART_M) for place in places]
    return np.array(rows, float).reshape(-1, 3)


def _between(pieces: Floats) -> Floats:
    """Where the equipment hangs, and half way to its neighbours: places that are likely to lie in the building."""
    pieces = np.unique(pieces, axis=0)
    if len(pieces) > _MAX_PIECES:
        pieces = np.random.default_rng(0).permutation(pieces)[:_MAX_PIECES]
    nearest = pieces[scipy.spatial.distance.cdist(pieces, pieces).argsort(axis=1, kind="stable")[:, : _NEIGHBOURS + 1]]
    middles = (pieces[:, None] + nearest) / 2
    return np.unique(middles[nearest[..., 2] == pieces[:, None, 2]], axis=0)


def _error_in_each(places: Floats, errors: Sequence[PlaceError], cell_size_m: float) -> Floats:
    """Zero for a cell in which nothing was held out."""

    def squares(rows: Floats) -> list[tuple[int, ...]]:
        return list(map(tuple, grid_squares(rows[:, :2], rows[:, 2].astype(int), cell_size_m).tolist()))

    measured = np.array([(each.x, each.y, each.floor) for each in errors], float).reshape(-1, 3)
    by_square = dict(zip(squares(measured), (each.error_m for each in errors), strict=True))
    found = np.array([by_square.get(square, 0.0) for square in squares(np.nan_to_num(places))])
    return np.where(np.isnan(places[:, 0]), 0.0, found)
