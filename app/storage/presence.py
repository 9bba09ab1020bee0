"""Queries on the records of tracked devices."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from app.positioning.presence.record import DeviceRecord
from app.storage.chunks import chunks
from app.storage.database import AnyRow, insert_rows, upsert
from app.storage.presence_tables import presence, presence_locks
from app.storage.tables import sites
from hereabouts.errors import NotFoundError

_COLUMNS = [column.name for column in presence.columns]

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(DeviceRecord).decode


class RecordRow(NamedTuple):
    device: str
    record: DeviceRecord
    counted: bool
    patience_s: float
    due_s: float | None


def lock(connection: Connection, site_pk: int) -> dict[int, float]:
    """Whatever changes a site's presence, history or occupancy takes this lock first. Gives what was `voided`."""
    # A deletion locks the site's row and then this one, so both are taken in that order.
    site = select(sites.c.pk).where(sites.c.pk == site_pk).with_for_update(read=True, key_share=True)
    if connection.scalar(site) is None:
        raise NotFoundError("the site has been deleted")
    query = select(presence_locks.c.voided).where(presence_locks.c.site_pk == site_pk).with_for_update()
    while (voided := connection.scalar(query)) is None:
        connection.execute(
            upsert(connection, presence_locks).values(site_pk=site_pk, voided={}).on_conflict_do_nothing()
        )
    return dict(voided)


def set_voided(connection: Connection, site_pk: int, voided: dict[int, float]) -> None:
    connection.execute(update(presence_locks).where(presence_locks.c.site_pk == site_pk).values(voided=voided))


def find(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> dict[str, DeviceRecord]:
    query = select(presence.c.device, presence.c.record).where(presence.c.site_pk == site_pk, *conditions)
    return {device: _decode(record) for device, record in connection.execute(query).all()}


def named(
    connection: Connection, site_pk: int, devices: Sequence[str], *conditions: ColumnElement[bool]
) -> dict[str, DeviceRecord]:
    found: dict[str, DeviceRecord] = {}
    for some in chunks(devices):
        found |= find(connection, site_pk, presence.c.device.in_(some), *conditions)
    return found


def put(connection: Connection, site_pk: int, records: Iterable[RecordRow]) -> None:
    """Their old rows must have been removed."""
    rows = [
        (site_pk, device, _encode(record), record.position.device, record.key_id, counted, at.floor, at.zone, *times)
        for device, record, counted, *times in records
        for at in [record.whereabouts]
    ]
    insert_rows(connection, presence, _COLUMNS, rows)


def remove(connection: Connection, site_pk: int, devices: Sequence[str]) -> None:
    for some in chunks(devices):
        connection.execute(delete(presence).where(presence.c.site_pk == site_pk, presence.c.device.in_(some)))


def overdue(connection: Connection, before_s: float, listening_s: float, most: int) -> Sequence[AnyRow]:
    """Rows of a site's pk and a device. Silence tells nothing of one that is slower than we have been listening."""
    query = select(presence.c.site_pk, presence.c.device).order_by(presence.c.due_s).limit(most)
    return connection.execute(query.where(presence.c.due_s <= before_s, presence.c.patience_s <= listening_s)).all()


def reconsider(connection: Connection, site_pk: int, devices: Sequence[str] | None = None) -> None:
    """Has the next sweep work out anew when they are due, after a change of settings."""
    lock(connection, site_pk)
    statement = update(presence).where(presence.c.site_pk == site_pk).values(due_s=0, patience_s=0)
    for some in [None] if devices is None else chunks(devices):
        connection.execute(statement if some is None else statement.where(presence.c.device.in_(some)))


def counts(connection: Connection, site_pk: int) -> Sequence[AnyRow]:
    """Rows of a floor, a zone and the devices that count there."""
    place = presence.c.floor, presence.c.zone
    query = select(*place, func.count()).where(presence.c.site_pk == site_pk, presence.c.counted).group_by(*place)
    return connection.execute(query).all()


def counts_by_key(connection: Connection, site_pk: int) -> dict[str, int]:
    query = select(presence.c.key_id, func.count()).where(presence.c.site_pk == site_pk, presence.c.counted)
    return dict(connection.execute(query.group_by(presence.c.key_id)).all())
