"""Asking for calibrations, and choosing among their models."""

from msgspec.structs import asdict
from sqlalchemy import Connection

from app.services.site import Site
from app.storage import jobs, models, reports, sites
from app.storage.database import AnyRow, Database
from app.storage.tables import jobs as job_table
from app.storage.tables import sites as site_table
from hereabouts.errors import ConflictError, NotFoundError
from hereabouts.wire.jobs import Job
from hereabouts.wire.models import ModelDetails, ModelSummary
from hereabouts.wire.records import Record


def request(database: Database, site: Site, method: str) -> Job:
    with database.write() as connection:
        sites.lock(connection, site.pk)
        return queue(connection, site.pk, "an admin asked for it", method)


def queue(connection: Connection, site_pk: int, reason: str, method: str = "auto") -> Job:
    """A queued calibration has read nothing yet, so it serves a second request for the same method too."""
    last = _last_calibration(connection, site_pk)
    if last and last.status == "queued" and last.method == method:
        return last
    return jobs.add(connection, site_pk, "calibration", reason, method=method)


def start_over(connection: Connection, site_pk: int, reason: str) -> Job:
    """Has the next calibration start cold, publish whatever it scores, and delete the earlier models."""
    sites.change(connection, site_pk, resets=site_table.c.resets + 1)
    return queue(connection, site_pk, reason)


def job(database: Database, job_id: int) -> Job:
    with database.read() as connection:
        found = jobs.find(connection, job_table.c.id == job_id)
    if not found:
        raise NotFoundError(f"there is no job {job_id}: a job goes with its site or walk, and a month after it ends")
    return found[0]


def recent_jobs(database: Database, site: Site, kind: str | None, limit: int) -> list[Job]:
    of_kind = [job_table.c.kind == kind] if kind else []
    with database.read() as connection:
        return jobs.find(connection, job_table.c.site_pk == site.pk, *of_kind, limit=limit)


def versions(database: Database, site: Site) -> list[ModelSummary]:
    with database.read() as connection:
        active = sites.get(connection, site.pk).active_version
        return [_summary(row, models.record_of(row), active) for row in models.every(connection, site.pk)]


def details(database: Database, site: Site, version: int) -> ModelDetails:
    with database.read() as connection:
        row, active = _model(connection, site, version), sites.get(connection, site.pk).active_version
    record = models.record_of(row)
    return ModelDetails(**asdict(_summary(row, record, active)), record=record)


def activate(database: Database, site: Site, version: int) -> ModelSummary:
    with database.write() as connection:
        sites.lock(connection, site.pk)
        row = _model(connection, site, version)
        serve(connection, site.pk, version, rolled_back=True)
    return _summary(row, models.record_of(row), version)


def serve(connection: Connection, site_pk: int, version: int | None, rolled_back: bool = False) -> None:
    """Makes `version` the one that answers. What was measured of the last one's drift no longer applies."""
    sites.change(connection, site_pk, active_version=version, rolled_back=rolled_back, drift=None, locate_totals=None)
    sites.announce(connection, site_pk)


def why_no_model(database: Database, site: Site) -> ConflictError:
    with database.read() as connection:
        labelled = reports.exist(connection, site.pk, reports.LABELLED)
        last = _last_calibration(connection, site.pk)
    if not labelled:
        advice = f"send reports with a `location` from two or more places to POST /v1/sites/{site.id}/reports"
    elif last and last.pending:
        advice = "its first calibration is under way, so ask again in a few seconds"
    elif last and last.status == "failed":
        advice = f"its last calibration failed: {last.detail}"
    elif site.settings.auto_calibrate:
        advice = "it calibrates a few seconds after it has reports from two or more places, so send those and ask again"
    else:
        advice = f"once it has reports from two or more places, POST /v1/admin/sites/{site.id}/calibrations"
    return ConflictError(f"site {site.id!r} has no model yet: {advice}")


def _last_calibration(connection: Connection, site_pk: int) -> Job | None:
    return next(iter(jobs.find(connection, job_table.c.site_pk == site_pk, job_table.c.kind == "calibration")), None)


def _model(connection: Connection, site: Site, version: int) -> AnyRow:
    row = models.get(connection, site.pk, version)
    if row is None:
        raise NotFoundError(f"site {site.id!r} has no model {version}: GET /v1/admin/sites/{site.id}/models lists them")
    return row


def _summary(row: AnyRow, record: Record, active: int | None) -> ModelSummary:
    return ModelSummary(
        version=row.version,
        created=row.created,
        active=row.version == active,
        published=row.published,
        reports=row.reports,
        method=record.method,
        held_out=record.held_out,
        candidates={each.name: each.score.mean_m if each.score else None for each in record.candidates},
    )
