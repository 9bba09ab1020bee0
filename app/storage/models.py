"""Queries on model versions."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from app.storage.columns import now
from app.storage.database import AnyRow
from app.storage.tables import models
from hereabouts.wire.records import Record

_FACTS = models.c.version, models.c.created, models.c.reports, models.c.published, models.c.record


def add(connection: Connection, site_pk: int, version: int, record: Record, **values: Any) -> None:
    encoded = msgspec.json.encode(record)
    connection.execute(insert(models).values(site_pk=site_pk, version=version, created=now(), record=encoded, **values))


def every(connection: Connection, site_pk: int) -> Iterable[AnyRow]:
    """Newest first, without the weights."""
    return connection.execute(select(*_FACTS).where(models.c.site_pk == site_pk).order_by(models.c.version.desc()))


def get(connection: Connection, site_pk: int, version: int | None) -> AnyRow | None:
    return connection.execute(select(*_FACTS).where(_is(site_pk, version))).first()


def record_of(row: AnyRow) -> Record:
    try:
        return msgspec.json.decode(row.record, type=Record)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return Record(method="unknown", notes=["The record of this calibration is damaged."])


def weights(connection: Connection, site_pk: int, version: int | None) -> bytes | None:
    blob: bytes | None = connection.scalar(select(models.c.weights).where(_is(site_pk, version)))
    return blob


def learned_from(connection: Connection, site_pk: int, period: int) -> set[int]:
    """The versions that learned from this period or a later one."""
    since = func.coalesce(models.c.period, period) >= period
    return set(connection.scalars(select(models.c.version).where(models.c.site_pk == site_pk, since)))


def ages(connection: Connection, site_pk: int, published: bool) -> dict[int, datetime]:
    """When each version was made, oldest first."""
    query = select(models.c.version, models.c.created).where(
        models.c.site_pk == site_pk, models.c.published == published
    )
    return {row.version: row.created for row in connection.execute(query.order_by(models.c.version))}


def remove(connection: Connection, site_pk: int, versions: Collection[int]) -> None:
    if versions:
        connection.execute(delete(models).where(models.c.site_pk == site_pk, models.c.version.in_(versions)))


def _is(site_pk: int, version: int | None) -> ColumnElement[bool]:
    return (models.c.site_pk == site_pk) & (models.c.version == version)
