"""A site's model versions, and which of them answers."""

from msgspec.structs import asdict
from sqlalchemy import Connection

from app.positioning.model_file import UnreadableModelError, load_model
from app.services.forgetting import void_versions
from app.services.site import Site
from app.storage import jobs, models, reports, sites
from app.storage.database import AnyRow, Database
from hereabouts.errors import ConflictError, NotFoundError
from hereabouts.wire.models import ModelDetails, ModelSummary
from hereabouts.wire.records import Record


def every(database: Database, site: Site) -> list[ModelSummary]:
    with database.read() as connection:
        active = sites.get(connection, site.pk).active_version
        return [_summary(row, models.record_of(row), active) for row in models.every(connection, site.pk)]


def details(database: Database, site: Site, version: int) -> ModelDetails:
    with database.read() as connection:
        row, active = _model(connection, site, version), sites.get(connection, site.pk).active_version
    record = models.record_of(row)
    return ModelDetails(**asdict(_summary(row, record, active)), record=record)


def activate(database: Database, site: Site, version: int) -> ModelSummary:
    with database.read() as connection:
        weights = models.weights(connection, site.pk, _model(connection, site, version).version)
    try:
        load_model(weights or b"")
    except UnreadableModelError as error:
        raise ConflictError(f"model {version} cannot be read ({error}): choose another, or calibrate again") from None
    with database.write() as connection:
        current = sites.lock(connection, site.pk)
        if version in void_versions(connection, current):
            raise ConflictError(f"model {version} holds what has since been deleted or changed: choose another")
        sites.change(connection, site.pk, rollback_period=current.period)
        row = _model(connection, site, version)
        serve(connection, site.pk, version, rolled_back=True)
    return _summary(row, models.record_of(row), version)


def serve(connection: Connection, site_pk: int, version: int | None, rolled_back: bool = False) -> None:
    """Makes `version` the one that answers. What was measured of the last one's drift no longer applies."""
    forgotten = {"drift": None, "locate_totals": None, "unreadable_version": None}
    sites.change(connection, site_pk, active_version=version, rolled_back=rolled_back, **forgotten)
    sites.announce(connection, site_pk)


def why_no_model(database: Database, site: Site) -> ConflictError:
    with database.read() as connection:
        labelled = reports.exist(connection, site.pk, reports.LABELLED)
        last = jobs.last_calibration(connection, site.pk)
    if not (labelled or site.geometry.equipment):
        advice = (
            f"list where its hardware hangs with PUT /v1/admin/sites/{site.id}/equipment, or "
            f"send reports with a `location` from two or more places to POST /v1/sites/{site.id}/reports"
        )
    elif last and last.pending:
        advice = "its first calibration is under way, so ask again in a few seconds"
    elif last and last.status == "failed":
        advice = f"its last calibration failed: {last.detail}"
    elif site.geometry.equipment:
        advice = f"it has equipment, so POST /v1/admin/sites/{site.id}/calibrations"
    elif site.settings.auto_calibrate:
        advice = "it calibrates a few seconds after it has reports from two or more places, so send those and ask again"
    else:
        advice = f"once it has reports from two or more places, POST /v1/admin/sites/{site.id}/calibrations"
    return ConflictError(f"site {site.id!r} has no model yet: {advice}")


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
