"""Reports as they are sent, made into entries of a survey the way the service would, without its database."""

from collections.abc import Iterable, Iterator

from app.formats.notes import Notes
from app.positioning.origin import Origin
from app.positioning.survey import Entry
from app.positioning.zones import Zones
from app.services.scans import EMPTY_SCAN, tidy
from app.services.site import Site
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Location, Report
from hereabouts.wire.sites import Frame, SiteSettings
from hereabouts.wire.walks import Walk

WALKS_LEFT_OUT = "Walks left out (an export has their scans as reports, and --survey places a log by its waypoints)"


def entries(items: Iterable[Report | Walk], frame: Frame, notes: Notes) -> Iterator[Entry]:
    """Reports with no time share the time 0. What the service would refuse is counted in `notes`."""
    settings, origin = SiteSettings(radius_m=frame.radius_m), Origin.of(frame.origin)
    site = Site(0, "this history", 0, settings, origin, Zones(frame.zones), {}, None)
    for item in items:
        if isinstance(item, Walk):
            notes.count(WALKS_LEFT_OUT)
            continue
        try:
            yield _entry(site, item)
        except InvalidInputError as error:
            notes.remark(f"Left out a report, because {error}")
            notes.count("Reports left out")


def _entry(site: Site, report: Report) -> Entry:
    scan = tidy(report)
    if not scan:
        raise InvalidInputError(EMPTY_SCAN)
    if report.location:
        site.check(report.location)
    time_s = report.time.timestamp() if report.time else 0.0
    return Entry(scan.observation(), time_s, *site.place(report.location or Location()), device=report.device)
