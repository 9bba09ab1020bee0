"""Where a device has been, and who was in a zone."""

import time
from datetime import datetime
from itertools import chain
from typing import Any

import numpy as np
from sqlalchemy import Connection

from app.positioning.presence.hindsight import SmoothTrack, in_hindsight
from app.positioning.presence.trail import RUN_MARKS
from app.services.maps.zone_names import existing
from app.services.presence.rules import DAY_S
from app.services.site import Site
from app.storage import history, presence
from app.storage.columns import moment
from app.storage.database import Database
from app.storage.history import StoredVisit
from app.storage.presence_tables import presence as presence_table
from app.storage.presence_tables import visits as visit_table
from hereabouts.errors import TooLargeError
from hereabouts.wire.presence import HistoryPoint, Visit
from hereabouts.wire.sites import SiteSettings

# Five days of moving without a pause, at a position a second.
MAX_POINTS, MAX_VISITS = 480_000, 200_000
# A point is smoothed with what lies this far beyond the time that was asked for. Further ones have no effect.
_CONTEXT_MS = 60_000
_MILLIMETRES = 3


def kept_since_ms(settings: SiteSettings) -> int:
    return round(1_000 * (time.time() - DAY_S * settings.keep_history_days))


def track(database: Database, site: Site, device: str, since: datetime, until: datetime) -> list[HistoryPoint]:
    if (span := _kept(site, since, until)) is None:
        return []
    (since_ms, until_ms), most_runs = span, MAX_POINTS // RUN_MARKS
    with database.snapshot() as connection:
        runs = history.runs(connection, site.pk, device, since_ms - _CONTEXT_MS, until_ms + _CONTEXT_MS, most_runs + 1)
        if len(runs) > most_runs:
            raise TooLargeError(f"a track has at most {MAX_POINTS:,} points: ask for less time")
        runs += [record.trail.marks for record in presence.named(connection, site.pk, [device]).values()]
        stays = _visits(connection, site, since_ms, until_ms, device, None)
    if marks := list(chain.from_iterable(runs)):
        return _points(in_hindsight(marks).between(since_ms / 1_000, until_ms / 1_000), stays)
    return []


def visits(
    database: Database, site: Site, since: datetime, until: datetime, device: str | None, zone: str | None
) -> list[Visit]:
    """Those that reach into that time, whole and in the order in which they began."""
    with database.snapshot() as connection:
        zone, span = zone and existing(connection, site, zone).name, _kept(site, since, until)
        found = _visits(connection, site, *span, device, zone) if span else []
    return [
        Visit(device, zone, moment(start_ms / 1_000), None if until_ms is None else moment(until_ms / 1_000))
        for device, zone, start_ms, until_ms in found
    ]


def _kept(site: Site, since: datetime, until: datetime) -> tuple[int, int] | None:
    """What is too old is deleted only once an hour, but is never shown."""
    since_ms = max(round(1_000 * since.timestamp()), kept_since_ms(site.settings))
    until_ms = round(1_000 * until.timestamp())
    return (since_ms, until_ms) if site.settings.keep_history_days and since_ms <= until_ms else None


def _visits(
    connection: Connection, site: Site, since_ms: int, until_ms: int, device: str | None, zone: str | None
) -> list[StoredVisit]:
    wanted = {name: value for name, value in (("device", device), ("zone", zone)) if value}
    ended, lasting = (
        [table.c[name] == value for name, value in wanted.items()] for table in (visit_table, presence_table)
    )
    found = history.visits_during(connection, site.pk, since_ms, until_ms, MAX_VISITS + 1, *ended)
    if len(found) > MAX_VISITS:
        raise TooLargeError(f"an answer has at most {MAX_VISITS:,} visits: ask for less time")
    for name, record in presence.find(connection, site.pk, presence.HERE, *lasting).items():
        at = record.whereabouts
        if at.zone and (start_ms := round(1_000 * at.since_s)) <= until_ms:
            found.append(StoredVisit(name, at.zone, start_ms, None))
    return sorted(found, key=lambda visit: (visit.start_ms, visit.device, visit.until_ms is None, visit.until_ms))


def _points(track: SmoothTrack, stays: list[StoredVisit]) -> list[HistoryPoint]:
    """A point's zone is that of its visit, so that the two never disagree."""
    time_ms = (1_000 * track.time_s).round()
    stay = np.searchsorted([each.start_ms for each in stays], time_ms, side="right") - 1
    zones = np.array([*(each.zone for each in stays), None], object)[np.where(track.in_zone, stay, -1)]
    x, y, radius_m = (_or_none(each.round(_MILLIMETRES), each) for each in (*track.places.T, track.radius_m))
    floors = _or_none(np.nan_to_num(track.floor).astype(int), track.floor)
    times = map(moment, (time_ms / 1_000).tolist())
    return list(map(HistoryPoint, times, x, y, floors, zones.tolist(), radius_m, track.resumes.tolist()))


def _or_none(values: np.ndarray, known: np.ndarray) -> list[Any]:
    listed: list[Any] = np.ma.masked_array(values, np.isnan(known)).tolist()
    return listed
