"""Reports as they are sent, made into entries of a survey the way the service would, without its database."""

from collections.abc import Iterable, Iterator

from app.formats.notes import Notes
from app.positioning.geometry import Geometry
from app.positioning.origin import Origin
from app.positioning.survey import Entry
from app.positioning.zones import Zones
from app.services.scans import EMPTY_SCAN, tidy
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Location, Report
from hereabouts.wire.sites import Frame, SiteSettings
from hereabouts.wire.walks import Walk

WALKS_LEFT_OUT = "Walks left out (an export has their scans as reports, and --survey places a log by its waypoints)"


def entries(items: Iterable[Report | Walk], frame: Frame, notes: Notes) -> Iterator[Entry]:
    """Reports with no time share the time 0. What the service would refuse is counted in `notes`."""
    geometry = Geometry(SiteSettings().cell_size_m, Origin.of(frame.origin), frame.radius_m, Zones(frame.zones))
    for item in items:
        if isinstance(item, Walk):
            notes.count(WALKS_LEFT_OUT)
            continue
        try:
            yield _entry(geometry, item)
        except InvalidInputError as error:
            notes.remark(f"Left out a report, because {error}")
            notes.count("Reports left out")


def _entry(geometry: Geometry, report: Report) -> Entry:
    scan = tidy(report)
    if not scan:
        raise InvalidInputError(EMPTY_SCAN)
    if report.location:
        geometry.check(report.location)
    time_s = report.time.timestamp() if report.time else 0.0
    return Entry(scan.observation(), time_s, *geometry.place(report.location or Location()), device=report.device)
