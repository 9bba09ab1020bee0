"""Retention: deleting what a site no longer keeps. It runs each hour, and after each calibration."""

from datetime import timedelta

import numpy as np
from sqlalchemy import ColumnElement, Connection

from app.positioning.fingerprints import membership
from app.services import model_history
from app.services.erasure import remove_leftovers
from app.services.presence import keeping
from app.services.site import Site
from app.services.sites import remove as remove_site
from app.services.surveys import labels_of
from app.storage import cells, jobs, reports, sites, stays, walks
from app.storage.columns import now
from app.storage.database import Database
from app.storage.sites import SiteRow
from app.storage.tables import reports as report_table
from workers.jobs.context import only_this_site

CHECK_S = 5
_INTERVAL = timedelta(hours=1)
_KEEP_JOBS = timedelta(days=30)


def run_due(database: Database) -> None:
    with database.read() as connection:
        due = [row for row in sites.every(connection) if _is_due(row)]
        half_rebuilt = sites.abandoned(connection, now() - _INTERVAL)
    for site_pk in half_rebuilt:
        remove_site(database, site_pk)
    for row in due:
        with only_this_site(row, "retention"):
            with database.write() as connection:
                if not _is_due(sites.lock(connection, row.pk)):
                    continue  # another process came first
                sites.change(connection, row.pk, retention_ran=now())
            keeping.remove_expired(database, row.pk)
            _run(database, row.pk)


def _is_due(row: SiteRow) -> bool:
    return row.retention_ran is None or bool(now() - row.retention_ran >= _INTERVAL)


def _run(database: Database, site_pk: int) -> None:
    with database.read() as connection:
        before = sites.get(connection, site_pk)
        expired = _expired_reports(connection, before)
        by_walk = reports.pks_by_walk(connection, site_pk) if expired else {}
    # A walk is refined as a whole, so it goes or stays as a whole.
    expired_walks = [walk_pk for walk_pk, pks in by_walk.items() if expired.issuperset(pks)]
    expired -= {pk for pks in by_walk.values() if not expired.issuperset(pks) for pk in pks}

    with database.write() as connection:
        row = sites.lock(connection, site_pk)
        model_history.thin(connection, site_pk, row.settings.keep_models, row.active_version)
        jobs.remove_finished(connection, site_pk, now() - _KEEP_JOBS)
        stays.remove_expired(connection, site_pk)
        if expired and row.resets == before.resets:
            # A walk that was placed again meanwhile has new rows.
            removed = len(reports.remove_each(connection, site_pk, "walk_pk", expired_walks))
            removed += len(reports.remove_each(connection, site_pk, "pk", sorted(expired)))
            walks.remove(connection, expired_walks)
            remove_leftovers(connection, site_pk)
            sites.change(connection, site_pk, reports=row.reports - removed, pruned=row.pruned + removed)


def _expired_reports(connection: Connection, row: SiteRow) -> set[int]:
    expired: set[int] = set()
    if days := row.settings.keep_unlabelled_days:
        # By arrival, so that an import of old scans is learned from before it goes.
        expired.update(reports.pks(connection, row.pk, ~reports.LABELLED, reports.arrived_before(days)))
    if (days := row.settings.keep_labelled_days) and (newest := reports.newest_time(connection, row.pk)):
        old = reports.pks(
            connection, row.pk, reports.arrived_before(days), report_table.c.time < newest - timedelta(days)
        )
        expired |= _superseded(connection, row, report_table.c.period < row.periods_in_cells).intersection(old)
    return expired


def _superseded(connection: Connection, row: SiteRow, learned: ColumnElement[bool]) -> set[int]:
    """The labelled reports from periods before the one that their cell's fingerprint is of."""
    labels, pks = labels_of(connection, Site.of(connection, row), learned)
    members = membership(labels, row.settings.cell_size_m)
    stored = cells.by_key(connection, row.pk, None, fingerprints=False)
    # A cell's latest report may be one that the calibration did not believe. Its `updated` never is.
    updated_s = np.array([stored[key].updated.timestamp() if key in stored else np.nan for key in members.keys])
    in_fingerprint = labels.time_s == updated_s[members.cell]
    period = np.zeros(len(members.keys), np.int64)
    np.maximum.at(period, members.cell[in_fingerprint], labels.period[in_fingerprint])
    return set(pks[labels.period < period[members.cell]].tolist())
