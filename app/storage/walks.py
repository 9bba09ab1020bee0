"""Queries on walks."""

import zlib
from collections.abc import Iterator, Sequence

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from app.storage.database import AnyRow, Database
from app.storage.tables import walks
from hereabouts.wire.walks import PlacedWalk, Walk

_FACTS = walks.c.pk, walks.c.id, walks.c.device, walks.c.start, walks.c.key_id, walks.c.placement


def pack(walk: Walk) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(walk), 1)


def add(connection: Connection, site_pk: int, walk: Walk, packed: bytes, key_id: str) -> int:
    values = {"id": walk.id, "device": walk.device or "", "start": walk.start, "key_id": key_id, "recording": packed}
    pk: int = connection.execute(insert(walks).values(site_pk=site_pk, **values).returning(walks.c.pk)).scalar_one()
    return pk


def find(
    connection: Connection, site_pk: int, *conditions: ColumnElement[bool], limit: int | None = None, offset: int = 0
) -> Sequence[AnyRow]:
    """Newest first, without the recordings."""
    query = select(*_FACTS).where(walks.c.site_pk == site_pk, *conditions).order_by(walks.c.pk.desc())
    return connection.execute(query.limit(limit).offset(offset)).all()


def pks(connection: Connection, site_pk: int) -> Sequence[int]:
    return connection.scalars(select(walks.c.pk).where(walks.c.site_pk == site_pk).order_by(walks.c.pk)).all()


def recording(connection: Connection, pk: int | None) -> Walk | None:
    packed = connection.scalar(select(walks.c.recording).where(walks.c.pk == pk))
    return None if packed is None else msgspec.msgpack.decode(zlib.decompress(packed), type=Walk)


def recordings(database: Database, site_pk: int) -> Iterator[Walk]:
    with database.read() as connection:
        all_pks = pks(connection, site_pk)
    for pk in all_pks:
        with database.read() as connection:
            walk = recording(connection, pk)
        if walk:
            yield walk


def placement_of(row: AnyRow) -> PlacedWalk | None:
    return None if row.placement is None else msgspec.msgpack.decode(row.placement, type=PlacedWalk)


def place(connection: Connection, pk: int | None, placed: PlacedWalk, evidence: bytes) -> None:
    statement = update(walks).where(walks.c.pk == pk)
    connection.execute(statement.values(placement=msgspec.msgpack.encode(placed), evidence=evidence))


def evidence(connection: Connection, site_pk: int) -> dict[int, bytes]:
    query = select(walks.c.pk, walks.c.evidence).where(walks.c.site_pk == site_pk, walks.c.evidence.is_not(None))
    return {row.pk: row.evidence for row in connection.execute(query.order_by(walks.c.pk))}


def counts_by_device(connection: Connection, site_pk: int) -> dict[str, int]:
    query = select(walks.c.device, func.count().label("walks")).where(walks.c.site_pk == site_pk, walks.c.device != "")
    return {row.device: row.walks for row in connection.execute(query.group_by(walks.c.device))}


def remove(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> int:
    return connection.execute(delete(walks).where(walks.c.site_pk == site_pk, *conditions)).rowcount
