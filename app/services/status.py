"""The figures that monitoring watches."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from app.storage import jobs, mqtt_erasures, sites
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
    with suppress(UnavailableError), database.read() as connection:
        rows = sites.every(connection)
        job_counts = {(kind, status): count for kind, status, count in jobs.counts(connection)}
        up = 1

    def by_site(name: str, meaning: str, value: Callable[[SiteRow], float]) -> Gauge:
        return Gauge(name, meaning, ("site",), {(row.id,): value(row) for row in rows or ()})

    return [
        Gauge("database_up", "Whether the database answers", (), {(): up}),
        Gauge("jobs", "Jobs on record", ("kind", "status"), job_counts),
        by_site("reports", "Stored reports", lambda row: row.reports),
        by_site("model_version", "The active model, or 0", lambda row: row.active_version or 0),
        by_site("drifting", "Whether the model has drifted", lambda row: bool(row.drift and row.drift.reasons)),
    ]
