"""Deleting reports and walks: a selection of them, or all that one device sent."""

from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection

from app.positioning.fingerprints import membership
from app.services import cells, job_queue, losses
from app.services.forgetting import Change, changing
from app.services.site import Site
from app.services.surveys import labels_of
from app.storage import batches, jobs, layout, reports, sites, stays, tags, walks, zones
from app.storage.columns import now
from app.storage.database import Database
from app.storage.selections import report_conditions, walk_conditions
from app.storage.tables import reports as report_table
from hereabouts.wire.jobs import Erasure, Job
from hereabouts.wire.selections import Selection
from hereabouts.wire.walks import Walk

_TAKEN_BACK = "reports were taken back"


class Removal(NamedTuple):
    reports: int
    walks: int
    first_period: int | None  # None if nothing at all was selected
    survey_share: float | None = None


def take_back(database: Database, site: Site, selection: Selection, dry_run: bool) -> Erasure:
    with changing(database, site, dry_run) as change:
        removal = take_back_within(change, selection, dry_run)
    return scrubbed(database, removal, change)


def take_back_within(change: Change, selection: Selection, only_count: bool) -> Removal:
    removal = _remove(change, selection, only_count)
    if removal.first_period is not None:
        change.forget(_TAKEN_BACK, removal.first_period)
        change.job = change.job or _nothing_to_forget(change.connection, change.before.pk)
    stays.forget(change.connection, change.before.pk, selection)
    return removal


def models_lost(database: Database, site: Site, selections: list[Selection]) -> list[str]:
    """The warnings about models alone, for reports that others are to replace."""
    with changing(database, site, dry_run=True) as change:
        for selection in selections:
            periods = reports.counts_by_period(change.connection, site.pk, *report_conditions(site.pk, selection))
            change.forget(_TAKEN_BACK, min(periods, default=change.before.period))
    return change.warnings


def erase(database: Database, site: Site, device: str, key_id: str | None, dry_run: bool) -> Erasure:
    """Without a `key_id`, whatever any key sent under the name."""
    with changing(database, site, dry_run) as change:
        removal = _remove(change, Selection(device=device, key=key_id), dry_run)
        stays.forget(change.connection, site.pk, Selection(device=device, key=key_id))
        if key_id is None:
            tags.remove(change.connection, site.pk, device)
        # A model starts from the one before it, so it can outlast the pruned reports that it learned from.
        if removal.first_period is not None or change.before.pruned:
            change.start_over("a device was erased")
    if device in site.tags.by_device and not change.job:
        database.scrub()
    return scrubbed(database, removal, change)


def remove_leftovers(connection: Connection, site_pk: int) -> None:
    """What existed only through reports that are gone."""
    zones.remove_unused(connection, site_pk)
    batches.remove_empty(connection, site_pk)


def scrubbed(database: Database, removal: Removal, change: Change) -> Erasure:
    if change.job:
        database.scrub()
    return Erasure(removal.reports, removal.walks, change.job, change.warnings, removal.survey_share)


def _nothing_to_forget(connection: Connection, site_pk: int) -> Job:
    ended = {"status": "succeeded", "progress": 1, "finished": now()}
    return jobs.add(connection, site_pk, "calibration", _TAKEN_BACK, detail="no model in use had learned them", **ended)


def _remove(change: Change, selection: Selection, only_count: bool) -> Removal:
    connection, row = change.connection, change.before
    selected = report_conditions(row.pk, selection)
    by_period = reports.counts_by_period(connection, row.pk, *selected)
    whole_walks, cut_walks = _selected_walks(connection, row.pk, selection)
    if not (by_period or whole_walks or cut_walks):
        return Removal(0, 0, None)
    first_period = min(by_period, default=row.period)
    removal = Removal(sum(by_period.values()), len(whole_walks), first_period, losses.of_survey(change, selected))
    if only_count:
        return removal

    site = change.current_site()
    touched = membership(labels_of(connection, site, *selected)[0], site.geometry.cell_size_m).keys
    reports.remove(connection, row.pk, *selected)
    walks.remove(connection, whole_walks)
    for walk_pk, times in cut_walks.items():
        if walk := walks.recording(connection, walk_pk):
            kept = [scan for scan, time in zip(walk.scans, _scan_times(walk), strict=True) if time not in times]
            job_queue.place_again(connection, row.pk, walk_pk, _TAKEN_BACK, msgspec.structs.replace(walk, scans=kept))
    remove_leftovers(connection, row.pk)
    if touched:
        layout.remove_unused_floors(connection, row.pk)
        cells.rebuild(connection, site, set(touched))
    # They no longer count as news for the schedule, and drift is measured again without them.
    not_new = min(row.arrivals, row.arrivals_before_period + by_period.get(row.period, 0))
    sites.change(
        connection, row.pk, reports=row.reports - removal.reports, arrivals_before_period=not_new, arrivals_assessed=-1
    )
    return removal


def _selected_walks(
    connection: Connection, site_pk: int, selection: Selection
) -> tuple[list[int], dict[int, set[datetime]]]:
    """The walks that go whole, and for the others the times of the scans that they lose."""
    whole, cut = [], {}
    for pk, times in reports.times_by_walk(connection, site_pk, *report_conditions(site_pk, selection)).items():
        if len(times) == len(reports.pks(connection, site_pk, report_table.c.walk_pk == pk)):
            whole.append(pk)
        else:
            cut[pk] = set(times)
    if selection.zone or selection.held or selection.floor is not None:
        return whole, cut
    # These would bring their scans once they are placed.
    for pk in walks.pks(connection, site_pk, ~walks.HAS_REPORTS, *walk_conditions(selection)):
        walk = walks.recording(connection, pk) if selection.since or selection.until else None
        moments = set(_scan_times(walk) or [walk.start]) if walk and walk.start else set()
        within = {time for time in moments if _is_within(time, selection)}
        if within == moments:
            whole.append(pk)
        elif within:
            cut[pk] = within
    return whole, cut


def _scan_times(walk: Walk) -> list[datetime]:
    return [walk.start + timedelta(seconds=scan.t) for scan in walk.scans] if walk.start else []


def _is_within(time: datetime, selection: Selection) -> bool:
    return (selection.since is None or time >= selection.since) and (selection.until is None or time < selection.until)
