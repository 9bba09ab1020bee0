"""The figures that monitoring watches."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection

from app.services.presence import occupancy
from app.storage import deliveries, jobs, mqtt_erasures, sites, webhooks
from app.storage import occupancy as stored_occupancy
from app.storage.database import Database
from app.storage.sites import SiteRow
from hereabouts.errors import UnavailableError

# As much as a large batch of reports takes.
_TRIAL_BYTES = 2 * 2**20


class Gauge(NamedTuple):
    name: str
    meaning: str
    labels: tuple[str, ...]
    values: dict[tuple[str, ...], float]
    only_grows: bool = False


def check_writable(database: Database) -> None:
    """Commits a write that leaves nothing behind."""
    if (free := database.free_bytes()) is not None and free < _TRIAL_BYTES:
        raise UnavailableError("the database's disk is full: free some space")
    # A full disk often has room for a few bytes, so it takes a large write to outweigh one that failed.
    ballast = secrets.token_urlsafe(_TRIAL_BYTES) if database.write_failed else ""
    with database.write() as connection:
        # Any table would do. This one needs no site's row, and so waits for no site's lock.
        mqtt_erasures.remove(connection, mqtt_erasures.add(connection, ballast, None))
    if ballast:
        database.write_failed = False


def gauges(database: Database) -> list[Gauge]:
    rows, up = None, 0
    job_counts: dict[tuple[str, ...], float] = {}
    of_presence: list[Gauge] = []
    with suppress(UnavailableError), database.read() as connection:
        rows = sites.every(connection)
        job_counts = {(kind, status): count for kind, status, count in jobs.counts(connection)}
        of_presence, up = _of_presence(connection, rows), 1

    def by_site(name: str, meaning: str, value: Callable[[SiteRow], float]) -> Gauge:
        return Gauge(name, meaning, ("site",), {(row.id,): value(row) for row in rows or ()})

    return [
        Gauge("database_up", "Whether the database answers", (), {(): up}),
        Gauge("jobs", "Jobs on record", ("kind", "status"), job_counts),
        by_site("reports", "Stored reports", lambda row: row.reports),
        by_site("model_version", "The active model, or 0", lambda row: row.active_version or 0),
        by_site("drifting", "Whether the model has drifted", lambda row: bool(row.drift and row.drift.reasons)),
        *of_presence,
    ]


def _of_presence(connection: Connection, rows: Sequence[SiteRow]) -> list[Gauge]:
    in_site = Gauge("site_devices", "Devices that are present", ("site",), {})
    on_floor = Gauge("floor_devices", "Devices on a floor", ("site", "floor"), {})
    in_zone = Gauge("zone_devices", "Devices in a zone", ("site", "zone"), {})
    visits = Gauge("zone_visits", "Visits to a zone that have ended", ("site", "zone"), {}, only_grows=True)
    dwell = Gauge("zone_dwell_seconds", "The length of those visits", ("site", "zone"), {}, only_grows=True)
    alerts = Gauge("alerts_waiting", "Alerts that a webhook has not taken yet", ("site", "webhook"), {})
    waiting = deliveries.counts_waiting(connection)
    for row in rows:
        present = occupancy.counted(connection, row.pk)
        in_site.values[row.id,] = present.site
        on_floor.values.update({(row.id, str(floor)): count for floor, count in present.floors.items()})
        in_zone.values.update({(row.id, zone): count for zone, count in present.zones.items()})
        for total in stored_occupancy.totals(connection, row.pk):
            if total.name in present.zones:
                visits.values[row.id, total.name], dwell.values[row.id, total.name] = total.ended, total.dwell_s
        alerts.values.update(
            {(row.id, str(hook.id)): waiting.get(hook.id, 0) for hook in webhooks.every(connection, row.pk)}
        )
    return [in_site, on_floor, in_zone, visits, dwell, alerts]
