"""Reports as they are sent, made into entries of a survey the way the service would, without its database."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import msgspec

from app.formats.notes import Notes
from app.formats.row_notes import FileRow
from app.positioning.geometry import Geometry
from app.positioning.origin import Origin
from app.positioning.survey import Entry
from app.positioning.zone_names import folded
from app.positioning.zones import Zones
from app.services import equipment
from app.services.intake.scans import EMPTY_SCAN, tidy
from hereabouts.errors import InvalidInputError
from hereabouts.wire.equipment import Rows
from hereabouts.wire.reports import Location, Report
from hereabouts.wire.sites import Frame, SiteSettings
from hereabouts.wire.walks import Walk

WALKS_LEFT_OUT = "Walks left out (an export has their scans as reports, and --survey places a log by its waypoints)"


class Intake:
    """Stands in for one site. Reports with no time share the time 0."""

    def __init__(self) -> None:
        self._geometry = Geometry(SiteSettings().cell_size_m)
        self._zone_spellings: dict[str, str] = {}

    def adopt(self, frame: Frame) -> None:
        origin, zones = Origin.of(frame.origin), Zones(frame.zones)
        self._geometry = replace(self._geometry, origin=origin, radius_m=frame.radius_m, zones=zones)
        self._zone_spellings |= {folded(zone.name): zone.name for zone in frame.zones}

    def equipped(self, cell_size_m: float, rows: Rows) -> Geometry:
        """For a calibration. Only equipment needs the origin and zones: reports are placed as they are read."""
        if not rows:
            return Geometry(cell_size_m)
        listed = equipment.checked(self._geometry, rows, self._spelled)
        return replace(self._geometry, cell_size_m=cell_size_m, equipment=tuple(listed.values()))

    def admit(self, row: FileRow, notes: Notes) -> tuple[FileRow, Entry | None]:
        """The row without its item, and its entry. What the service would refuse gets a reason, also in `notes`."""
        item, row = row.item, row._replace(item=None)
        if item is None:
            return row, None
        if isinstance(item, Walk):
            notes.count(WALKS_LEFT_OUT)
            return row._replace(reason="it is a walk: give --survey to place a log by its waypoints"), None
        try:
            return row, self._entry(item)
        except InvalidInputError as error:
            notes.remark(f"Left out a report, because {error}")
            notes.count("Reports left out")
            return row._replace(reason=str(error)), None

    def _entry(self, report: Report) -> Entry:
        scan, place = tidy(report), report.location
        if not scan:
            raise InvalidInputError(EMPTY_SCAN)
        if place:
            self._geometry.check(place)
        if place and place.zone:
            place = msgspec.structs.replace(place, zone=self._spelled(place.zone))
        time_s = report.time.timestamp() if report.time else 0.0
        return Entry(scan.observation(), time_s, *self._geometry.place(place or Location()), device=report.device)

    def _spelled(self, zone: str) -> str:
        return self._zone_spellings.setdefault(folded(zone), zone)


def entries(items: Iterable[Report | Walk], frame: Frame, notes: Notes) -> Iterator[Entry]:
    """Of one file, where it does not matter which row each came from."""
    intake = Intake()
    intake.adopt(frame)
    for item in items:
        if entry := intake.admit(FileRow("", None, item.id, item), notes)[1]:
            yield entry
