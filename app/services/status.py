"""The figures that monitoring watches."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from app.storage import jobs, sites
from app.storage.database import Database
from app.storage.sites import SiteRow
from hereabouts.errors import UnavailableError


class Gauge(NamedTuple):
    name: str
    meaning: str
    labels: tuple[str, ...]
    values: dict[tuple[str, ...], float]


def check_database(database: Database) -> None:
    with database.read() as connection:
        sites.current_revision(connection)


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
