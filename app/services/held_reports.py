"""The reports that calibrations hold back: whose they are, and letting them in."""

from sqlalchemy import Connection

from app.services import job_queue
from app.services.site import Site
from app.storage import holds, sites
from app.storage.database import Database
from app.storage.selections import report_conditions
from hereabouts.wire.health import HeldReports
from hereabouts.wire.jobs import Acceptance
from hereabouts.wire.selections import Selection

_WHY_HELD = {
    "contradicted": "their scans are known from other places: the location may be stuck, or in another unit",
    "displaced": "their places all lie to one side of where their scans are known from, as with another origin",
    "outvoted": "the other sources put their scans elsewhere",
    "slip": "their scans match another floor or a distant place",
    "harmful": "a model that learned from them was much worse at the established places",
}


def by_source(connection: Connection, site: Site) -> list[HeldReports]:
    """The largest first. Each source gives the reason that holds most of its reports."""
    found: dict[tuple[str, str], HeldReports] = {}
    for key, name, device, reason, count, since, until in sorted(
        holds.by_source(connection, site.pk), key=lambda row: -row[4]
    ):
        blank = HeldReports(
            key=key, key_name=name, device=device or None, reports=0, since=since, until=until, reason=_WHY_HELD[reason]
        )
        held = found.setdefault((key, device), blank)
        held.reports, held.since, held.until = held.reports + count, min(held.since, since), max(held.until, until)
    return sorted(found.values(), key=lambda held: -held.reports)


def accept(database: Database, site: Site, selection: Selection) -> Acceptance:
    """No calibration doubts them again, and they judge later reports as established ones do."""
    with database.write() as connection:
        sites.lock(connection, site.pk)
        count = holds.accept(connection, site.pk, *report_conditions(site.pk, selection))
        job = job_queue.queue_calibration(connection, site.pk, "reports were accepted") if count else None
    return Acceptance(count, job)
