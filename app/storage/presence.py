"""Queries on the records of tracked devices."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, false, func, select, true, update

from app.positioning.presence.record import DeviceRecord
from app.storage.chunks import chunks
from app.storage.database import AnyRow, insert_rows, upsert
from app.storage.presence_tables import presence, presence_locks
from app.storage.tables import sites, tags
from hereabouts.errors import NotFoundError

HERE, AWAY = presence.c.away == false(), presence.c.away == true()
_COLUMNS = [column.name for column in presence.columns]

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(DeviceRecord).decode


class RecordRow(NamedTuple):
    device: str
    record: DeviceRecord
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


def latest(
    connection: Connection, site_pk: int, most_away: int, *conditions: ColumnElement[bool]
) -> dict[str, DeviceRecord]:
    """All that are here or are never forgotten, and of the others those that were seen last."""
    away = select(presence.c.due_s).where(presence.c.site_pk == site_pk, AWAY, presence.c.due_s.is_not(None))
    beyond = away.where(*conditions).offset(most_away).limit(1)
    if connection.scalar(beyond) is None:
        return find(connection, site_pk, *conditions)
    left_out_s = connection.scalar(beyond.order_by(presence.c.due_s.desc())) or 0.0
    found = find(connection, site_pk, HERE, *conditions)
    for kept in (presence.c.due_s.is_(None), presence.c.due_s > left_out_s):
        found |= find(connection, site_pk, AWAY, kept, *conditions)
    return found


def named(
    connection: Connection, site_pk: int, devices: Sequence[str], *conditions: ColumnElement[bool]
) -> dict[str, DeviceRecord]:
    found: dict[str, DeviceRecord] = {}
    for some in chunks(devices):
        found |= find(connection, site_pk, presence.c.device.in_(some), *conditions)
    return found


def unenrolled(connection: Connection, site_pk: int, key_id: str) -> Sequence[str]:
    """That key's devices which are no tags."""
    query = select(presence.c.device).where(presence.c.site_pk == site_pk, presence.c.key_id == key_id)
    return connection.scalars(query.except_(select(tags.c.device).where(tags.c.site_pk == site_pk))).all()


def put(connection: Connection, site_pk: int, records: Iterable[RecordRow]) -> None:
    """Their old rows must have been removed."""
    rows = [(site_pk, device, _encode(record), *_repeated(record), *times) for device, record, *times in records]
    insert_rows(connection, presence, _COLUMNS, rows)


def _repeated(record: DeviceRecord) -> tuple[object, ...]:
    at = record.whereabouts
    return record.position.device, record.key_id, record.away, record.fixture, at.floor, at.zone


def remove(connection: Connection, site_pk: int, devices: Sequence[str]) -> None:
    for some in chunks(devices):
        connection.execute(delete(presence).where(presence.c.site_pk == site_pk, presence.c.device.in_(some)))


def overdue(connection: Connection, before_s: float, listening_s: float, most: int) -> Sequence[AnyRow]:
    """Rows of a site's pk and a device. Silence tells nothing of one that is slower than we have been listening."""
    query = select(presence.c.site_pk, presence.c.device).order_by(presence.c.due_s).limit(most)
    query = query.where(presence.c.due_s <= before_s, presence.c.patience_s <= listening_s)
    # Apart, so that none that has fallen silent waits behind those that are only to be forgotten.
    return [row for which in (HERE, AWAY) for row in connection.execute(query.where(which))]


def reconsider(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> None:
    """Has the next sweep work out anew when they are due, after a change of settings."""
    lock(connection, site_pk)
    connection.execute(update(presence).where(presence.c.site_pk == site_pk, *conditions).values(due_s=0, patience_s=0))


def reconsider_named(connection: Connection, site_pk: int, devices: Sequence[str]) -> None:
    for some in chunks(devices):
        reconsider(connection, site_pk, presence.c.device.in_(some))


def counts(connection: Connection, site_pk: int) -> Sequence[AnyRow]:
    """Rows of a floor, a zone and the devices that count there."""
    place = presence.c.floor, presence.c.zone
    query = select(*place, func.count()).where(presence.c.site_pk == site_pk, HERE, ~presence.c.fixture)
    return connection.execute(query.group_by(*place)).all()


def counts_by_key(connection: Connection, site_pk: int, key_ids: Sequence[str]) -> dict[str, int]:
    query = select(presence.c.key_id, func.count()).where(presence.c.site_pk == site_pk, HERE)
    queries = (query.where(presence.c.key_id.in_(some)).group_by(presence.c.key_id) for some in chunks(key_ids))
    return {key_id: count for each in queries for key_id, count in connection.execute(each)}
