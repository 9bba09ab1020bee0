"""The areas that a device is in, and since when. Times are those at which it was measured."""

from typing import NamedTuple

from msgspec import Struct

from app.positioning.presence.tally import Area, OccupancyTally, areas_of

# The time of a device that stays is tallied in pieces of at least this length, which spares most writes.
_TALLY_EVERY_S = 10.0


class EndedVisit(NamedTuple):
    zone: str
    from_s: float
    until_s: float


class Whereabouts(Struct, array_like=True):
    """Only the time between two positions counts, so the wait for a silent device lengthens no visit."""

    time_s: float
    floor: int | None = None
    zone: str | None = None
    since_s: float = 0.0  # when its zone last changed
    areas: list[tuple[Area, float]] = []  # with when it came. Empty while it is away
    tallied_s: float = 0.0

    def move(self, time_s: float, floor: int | None, zone: str | None, tally: OccupancyTally) -> list[EndedVisit]:
        if not self.areas:
            self.time_s = self.tallied_s = self.since_s = time_s
        elif time_s > self.time_s:
            self.time_s = time_s
        if self.areas and (floor, zone) == (self.floor, self.zone):
            if self.time_s - self.tallied_s >= _TALLY_EVERY_S:
                self._tally_time(tally)
            return []
        if zone != self.zone:
            self.since_s = self.time_s
        self.floor, self.zone = floor, zone
        return self._be_in(areas_of(floor, zone), tally)

    def depart(self, tally: OccupancyTally) -> list[EndedVisit]:
        """Its floor and zone stay, as where it was last."""
        return self._be_in([], tally)

    def rename_zone(self, new: str) -> None:
        self.zone = new
        self.areas = [(area._replace(name=new) if area.level == "zone" else area, at) for area, at in self.areas]

    def _be_in(self, areas: list[Area], tally: OccupancyTally) -> list[EndedVisit]:
        self._tally_time(tally)
        before = dict(self.areas)
        left = [(area, since_s) for area, since_s in self.areas if area not in areas]
        for area, since_s in left:
            tally.end(area, since_s, self.time_s)
        for area in areas:
            if area not in before:
                tally.begin(area, self.time_s)
        self.areas = [(area, before.get(area, self.time_s)) for area in areas]
        return [EndedVisit(area.name, since_s, self.time_s) for area, since_s in left if area.level == "zone"]

    def _tally_time(self, tally: OccupancyTally) -> None:
        for area, _ in self.areas:
            tally.stay(area, self.tallied_s, self.time_s)
        self.tallied_s = self.time_s
