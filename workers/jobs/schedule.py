"""Decides when a site calibrates by itself. Any number of processes may tick: a job is only queued once."""

from datetime import timedelta

from sqlalchemy import Connection

from app.positioning.drift import MIN_SCANS
from app.services import health, job_queue
from app.services.alerts import outbox
from app.services.equipment import EQUIPMENT_CHANGED
from app.storage import cells, equipment, jobs, reports, sites
from app.storage.columns import now
from app.storage.sites import SiteRow
from app.storage.tables import jobs as job_table
from app.storage.tables import reports as report_table
from workers.jobs.context import WorkerContext, only_this_site

TICK_S = 1.0
# An upload that has paused for this long is taken to be over.
_QUIET = timedelta(seconds=2)
# Reports that never pause are waited for this long: for a first model, and for a better one.
_FIRST_PATIENCE, _GROWTH_PATIENCE = timedelta(seconds=10), timedelta(minutes=2)
_GROWTH_SHARE = 0.25
# Where a map rests on equipment and so few cells, each located report tells, among however many unlabelled ones.
_FEW_CELLS = 50
# This doubles with each calibration for drift within the site's interval, so drift that none can cure costs little.
_DRIFT_PAUSE = timedelta(seconds=10)
_MAX_DOUBLINGS = 16
# An erasure is not done until the models are replaced, whatever the site's settings.
_REPAIR_RETRY = timedelta(hours=1)
_DRIFTED, _UNREADABLE = "the building has changed", "its model cannot be read"


def tick(context: WorkerContext) -> None:
    with context.database.read() as connection:
        abandoned = jobs.any_abandoned(connection)
        busy, rows = jobs.sites_being_calibrated(connection), sites.every(connection)
    if abandoned:
        with context.database.write() as connection:
            for job in jobs.recover_abandoned(connection):
                outbox.queue_failure(connection, job.site_pk, job.kind, job.id, job.detail)
    for row in rows:
        if row.pk not in busy:
            with only_this_site(row, "scheduling"):
                _queue_if_due(context, row)
            if health.needs_assessing(row):
                with only_this_site(row, "assessing drift"):
                    health.assess(context.database, context.models, row)


def _queue_if_due(context: WorkerContext, row: SiteRow) -> None:
    outdated = row.resets != row.resets_honoured or row.unreadable_version or sites.equipment_is_new(row)
    if row.arrivals == row.arrivals_before_period and not outdated:
        return  # most sites, most of the time
    with context.database.read() as connection:
        reason = _repair(connection, row) or _reason(connection, row)
        if not reason or _was_cancelled(connection, row):
            return
    with context.database.write() as connection:
        same_period = sites.lock(connection, row.pk).period == row.period
        if same_period and row.pk not in jobs.sites_being_calibrated(connection):
            job_queue.queue_calibration(connection, row.pk, reason, asked_by="schedule")


def _was_cancelled(connection: Connection, row: SiteRow) -> bool:
    last = jobs.last_calibration(connection, row.pk)
    pause = min(timedelta(seconds=row.settings.calibration_interval_s), _REPAIR_RETRY)
    return bool(last and last.status == "cancelled" and last.finished and now() - last.finished < pause)


def _repair(connection: Connection, row: SiteRow) -> str | None:
    rested = now() - (row.period_start or row.created) >= _REPAIR_RETRY
    if row.resets != row.resets_honoured and rested:
        return "its models are void, and the calibration that was to replace them failed"
    unreadable = row.active_version and row.unreadable_version == row.active_version
    if row.settings.auto_calibrate and (unreadable or sites.equipment_is_new(row)):
        last = jobs.last_calibration(connection, row.pk)
        if rested or last is None or last.status != "failed":
            return _UNREADABLE if unreadable else EQUIPMENT_CHANGED
    return None


def _reason(connection: Connection, row: SiteRow) -> str | None:
    new_reports = row.arrivals - row.arrivals_before_period
    if not (row.settings.auto_calibrate and new_reports):
        return None
    waited, quiet = now() - (row.period_start or row.created), now() - row.last_arrival >= _QUIET
    interval = timedelta(seconds=row.settings.calibration_interval_s)
    newly_labelled = reports.LABELLED, report_table.c.period == row.period
    if row.active_version is None:
        due = (quiet or waited >= _FIRST_PATIENCE) and reports.exist(connection, row.pk, *newly_labelled)
        return "the site has its first reports" if due else None
    if row.drift and row.drift.reasons and new_reports >= MIN_SCANS:
        lately = job_table.c.site_pk == row.pk, job_table.c.reason == _DRIFTED, job_table.c.created > now() - interval
        if waited >= _DRIFT_PAUSE * 2 ** len(jobs.find(connection, *lately, limit=_MAX_DOUBLINGS)):
            return _DRIFTED
    if quiet or waited >= _GROWTH_PATIENCE:
        if new_reports >= _GROWTH_SHARE * (row.reports - new_reports):
            return "the site has grown"
        barely_surveyed = equipment.exists(connection, row.pk) and cells.count(connection, row.pk) < _FEW_CELLS
        if barely_surveyed and waited >= _FIRST_PATIENCE and reports.exist(connection, row.pk, *newly_labelled):
            return "its survey has grown"
    return "its interval has passed" if waited >= interval else None
