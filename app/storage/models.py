"""Queries on model versions."""

from collections.abc import Iterable
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, insert, select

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


def remove_all(connection: Connection, site_pk: int) -> None:
    connection.execute(delete(models).where(models.c.site_pk == site_pk))


def keep_newest(connection: Connection, site_pk: int, count: int, active: int | None) -> None:
    """Published versions and rejected ones are counted apart, so that rejects never push out a way back."""
    for published in (True, False):
        alike = (models.c.site_pk == site_pk) & (models.c.published == published)
        newest = select(models.c.version).where(alike).order_by(models.c.version.desc()).limit(count)
        connection.execute(delete(models).where(alike, models.c.version.not_in(newest), models.c.version != active))


def _is(site_pk: int, version: int | None) -> ColumnElement[bool]:
    return (models.c.site_pk == site_pk) & (models.c.version == version)
