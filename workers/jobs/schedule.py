"""Decides when a site calibrates by itself. Any number of processes may tick: a job is only queued once."""

import logging
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import Connection

from app.positioning.drift import MIN_SCANS
from app.services import calibrations, health
from app.storage import jobs, reports, sites
from app.storage.columns import now
from app.storage.sites import SiteRow
from app.storage.tables import jobs as job_table
from app.storage.tables import reports as report_table
from hereabouts.errors import NotFoundError
from workers.jobs.workbench import Workbench

TICK_S = 1.0
# An upload that has paused for this long is taken to be over.
_QUIET = timedelta(seconds=2)
# Reports that never pause are waited for this long: for a first model, and for a better one.
_FIRST_PATIENCE, _GROWTH_PATIENCE = timedelta(seconds=10), timedelta(minutes=2)
_GROWTH_SHARE = 0.25
# This doubles with each calibration for drift within the site's interval, so drift that none can cure costs little.
_DRIFT_PAUSE = timedelta(seconds=10)
_MAX_DOUBLINGS = 16
# An erasure is not done until the models are replaced, whatever the site's settings.
_RESET_RETRY = timedelta(hours=1)
_DRIFTED = "the building has changed"

logger = logging.getLogger(__name__)


def tick(bench: Workbench) -> None:
    with bench.database.read() as connection:
        abandoned = jobs.any_abandoned(connection)
        busy, rows = jobs.sites_being_calibrated(connection), sites.every(connection)
    if abandoned:
        with bench.database.write() as connection:
            jobs.recover_abandoned(connection)
    for row in rows:
        if row.pk not in busy:
            with suppress(NotFoundError):
                _queue_if_due(bench, row)
                _assess(bench, row)


def _assess(bench: Workbench, row: SiteRow) -> None:
    try:
        if health.needs_assessing(row):
            health.assess(bench.database, bench.models, row)
    except (ValueError, LookupError, ArithmeticError):  # one site's fault must not stop the others' schedule
        logger.exception("the drift of site %s could not be assessed", row.id)


def _queue_if_due(bench: Workbench, row: SiteRow) -> None:
    reason = None
    if row.resets != row.resets_honoured and now() - (row.period_start or row.created) >= _RESET_RETRY:
        reason = "its models are void, and the calibration that was to replace them failed"
    elif row.settings.auto_calibrate and row.arrivals != row.arrivals_before_period:
        with bench.database.read() as connection:
            reason = _reason(connection, row)
    if reason:
        with bench.database.write() as connection:
            same_period = sites.lock(connection, row.pk).period == row.period
            if same_period and row.pk not in jobs.sites_being_calibrated(connection):
                calibrations.queue(connection, row.pk, reason)


def _reason(connection: Connection, row: SiteRow) -> str | None:
    new_reports = row.arrivals - row.arrivals_before_period
    waited, quiet = now() - (row.period_start or row.created), now() - row.last_arrival >= _QUIET
    interval = timedelta(seconds=row.settings.calibration_interval_s)
    if row.active_version is None:
        newly_labelled = reports.LABELLED, report_table.c.period == row.period
        due = (quiet or waited >= _FIRST_PATIENCE) and reports.exist(connection, row.pk, *newly_labelled)
        return "the site has its first reports" if due else None
    if row.drift and row.drift.reasons and new_reports >= MIN_SCANS:
        lately = job_table.c.site_pk == row.pk, job_table.c.reason == _DRIFTED, job_table.c.created > now() - interval
        if waited >= _DRIFT_PAUSE * 2 ** len(jobs.find(connection, *lately, limit=_MAX_DOUBLINGS)):
            return _DRIFTED
    if new_reports >= _GROWTH_SHARE * (row.reports - new_reports) and (quiet or waited >= _GROWTH_PATIENCE):
        return "the site has grown"
    return "its interval has passed" if waited >= interval else None
