"""Queries on the reports that calibrations hold back."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, update

from app.storage.tables import keys, reports


def put(connection: Connection, reasons: Mapping[int, str | None]) -> None:
    """`reasons` are by report pk, with None for one that is let in. One that was accepted meanwhile stays so."""
    if reasons:
        statement = update(reports).where(reports.c.pk == bindparam("report"), ~reports.c.accepted)
        connection.execute(statement, [{"report": pk, "held": reason} for pk, reason in reasons.items()])


def accept(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> int:
    """Of the reports that meet the `conditions`, those that are held back. Gives their number."""
    statement = update(reports).where(reports.c.site_pk == site_pk, reports.c.held.is_not(None), *conditions)
    return connection.execute(statement.values(held=None, accepted=True)).rowcount


def by_source(connection: Connection, site_pk: int) -> Sequence[Any]:
    """A row for each key, device and reason, with its count and its first and last time."""
    group = reports.c.key_id, keys.c.name, reports.c.device, reports.c.held
    query = select(*group, func.count(), func.min(reports.c.time), func.max(reports.c.time))
    query = query.outerjoin(keys, keys.c.id == reports.c.key_id)
    return connection.execute(
        query.where(reports.c.site_pk == site_pk, reports.c.held.is_not(None)).group_by(*group)
    ).all()
