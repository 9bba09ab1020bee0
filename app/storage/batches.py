"""Queries on batches."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, func, select

from app.storage.columns import now
from app.storage.database import upsert
from app.storage.reports import IMPORTED
from app.storage.tables import batches, reports, walks
from hereabouts.wire.batches import Batch, NewBatch

_SCANS_AT_A_TIME = 100


class ImportedScan(NamedTuple):
    batch: str
    scan: bytes
    device: str
    id: str  # of its report, or else of its walk


def add(connection: Connection, site_pk: int, sent: Iterable[tuple[NewBatch, str]]) -> None:
    """Takes pairs of a batch and its key's id, and leaves those that exist as they are."""
    rows = [{"id": batch.id, "source": batch.source, "key_id": key_id} for batch, key_id in sent]
    if rows:
        statement = upsert(connection, batches).values(site_pk=site_pk, created=now())
        connection.execute(statement.on_conflict_do_nothing(), rows)


def restore(connection: Connection, site_pk: int, known: Iterable[Batch]) -> None:
    if rows := [{"id": each.id, "source": each.source, "key_id": each.key, "created": each.time} for each in known]:
        connection.execute(upsert(connection, batches).values(site_pk=site_pk).on_conflict_do_nothing(), rows)


def newest(
    connection: Connection, site_pk: int, limit: int | None = None, offset: int = 0, ids: Sequence[str] | None = None
) -> list[Batch]:
    counts = (select(func.count()).where(_holds(each)).scalar_subquery().label(each.name) for each in (reports, walks))
    query = (
        select(batches, *counts).where(batches.c.site_pk == site_pk).order_by(batches.c.created.desc(), batches.c.id)
    )
    if ids is not None:
        query = query.where(batches.c.id.in_(ids))
    return [
        Batch(
            id=row.id,
            kind=row.id.partition("-")[0],
            time=row.created,
            source=row.source,
            key=row.key_id,
            reports=row.reports,
            walks=row.walks,
        )
        for row in connection.execute(query.limit(limit).offset(offset))
    ]


def imported_scans(connection: Connection, site_pk: int, packed: Sequence[bytes]) -> list[ImportedScan]:
    """The imported reports whose readings are among `packed`."""
    query = (
        select(reports.c.batch, reports.c.scan, reports.c.device, func.coalesce(walks.c.id, reports.c.id))
        .outerjoin_from(reports, walks, reports.c.walk_pk == walks.c.pk)
        .where(reports.c.site_pk == site_pk, IMPORTED, reports.c.scan.in_(packed))
    )
    return [ImportedScan(*row) for row in connection.execute(query)]


def scans_of(connection: Connection, site_pk: int, batch: str) -> Iterable[bytes]:
    query = select(reports.c.scan).where(reports.c.site_pk == site_pk, reports.c.batch == batch)
    return connection.scalars(query.execution_options(yield_per=_SCANS_AT_A_TIME))


def remove_empty(connection: Connection, site_pk: int) -> None:
    empty = (~exists().where(_holds(each)) for each in (reports, walks))
    connection.execute(delete(batches).where(batches.c.site_pk == site_pk, *empty))


def _holds(table: Table) -> ColumnElement[bool]:
    return (table.c.site_pk == batches.c.site_pk) & (table.c.batch == batches.c.id)
