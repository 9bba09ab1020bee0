"""A site's ranges, and the levels of their anchors, gathered by anchor and spot."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.equipment.radios import Siblings
from app.positioning.sparse import row_numbers
from app.positioning.survey import NONE, Survey
from hereabouts.wire.transmitters import is_mac_address
from workers.training.equipment.anchors import EITHER, WIFI_RTT, RangeErrors
from workers.training.equipment.mounts import Mounts, in_space
from workers.training.gridding import numbered

# Measurements from within a square of this width are one spot's, and count as their median.
SPOT_M = 0.25
# No anchor is fitted to more spots than this.
MAX_SPOTS = 400


class Spots(NamedTuple):
    """Each anchor's median measurement at each spot, in order of the anchors."""

    anchor: Ints
    cell: Ints
    points: Floats  # x, y and height. x and y are NaN in a named zone.
    values: Floats

    def take(self, rows: slice | Bools) -> "Spots":
        return Spots(self.anchor[rows], self.cell[rows], self.points[rows], self.values[rows])

    def of(self, anchor: int) -> "Spots":
        first, last = np.searchsorted(self.anchor, [anchor, anchor + 1])
        return self.take(slice(first, last, (last - first) // MAX_SPOTS + 1))

    def on_map(self) -> "Spots":
        return self.take(~np.isnan(self.points[:, 0]))


class Measurements(NamedTuple):
    anchor: Ints
    row: Ints  # of the survey
    values: Floats

    def spots(self, places: Floats, floor: Ints, cell: Ints) -> Spots:
        """From the reports that have a `cell`."""
        used = np.flatnonzero((cell[self.row] != NONE) & (self.anchor != NONE))
        row, values = self.row[used], self.values[used]
        squares = (np.nan_to_num(places[row]) // SPOT_M).astype(np.int64)
        keys, spot = numbered(np.column_stack([self.anchor[used], cell[row], squares]))
        sizes = np.bincount(spot)
        ranked, starts = np.lexsort((values, spot)), sizes.cumsum() - sizes
        lower, upper = ranked[starts + (sizes - 1) // 2], ranked[starts + sizes // 2]
        points = in_space(places[row[lower]], floor[row[lower]])
        return Spots(keys[:, 0], keys[:, 1], points, (values[lower] + values[upper]) / 2)


@dataclass(frozen=True, eq=False)
class Ranging:
    """The anchors are the equipment, since any of that may answer, and then the others that reports have ranged."""

    ids: tuple[str, ...]
    usual: list[RangeErrors]  # for each
    ranges: Measurements
    levels: Measurements  # of the Wi-Fi access points that were ranged

    @classmethod
    def of(cls, mounts: Mounts, survey: Survey) -> Self:
        numbers, siblings = {name: number for number, name in enumerate(mounts.ids)}, Siblings(mounts.with_siblings)
        ranged = {
            name: numbers.setdefault(name if name in numbers else siblings.of(name) or name, len(numbers))
            for name in survey.anchors
        }
        wifi = {address: column for column, (kind, address) in enumerate(survey.transmitters) if kind == "wifi"}
        heard = np.full(len(survey.transmitters), NONE)
        for name in wifi.keys() & ranged.keys() & numbers.keys():
            heard[wifi[name]] = ranged[name]
        ranges, levels = survey.ranges, survey.levels
        return cls(
            ids=tuple(numbers),
            usual=[WIFI_RTT if name in wifi or is_mac_address(name) else EITHER for name in numbers],
            ranges=Measurements(np.array([*ranged.values()], int)[ranges.indices], row_numbers(ranges), ranges.data),
            levels=Measurements(heard[levels.indices], row_numbers(levels), levels.data),
        )
