"""Queries on walks."""

import zlib
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, update

from app.storage.chunks import chunks
from app.storage.database import AnyRow, Database
from app.storage.tables import reports, walks
from hereabouts.wire.walks import PlacedWalk, Walk

_FACTS = walks.c.pk, walks.c.id, walks.c.device, walks.c.start, walks.c.key_id, walks.c.batch, walks.c.placement
HAS_REPORTS = exists().where(reports.c.walk_pk == walks.c.pk)
# Its reports lie where a placement put them that no longer holds.
OUTDATED = walks.c.placement.is_(None) & HAS_REPORTS


def pack(walk: Walk) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(walk), 1)


def add(connection: Connection, site_pk: int, walk: Walk, packed: bytes, key_id: str, batch: str | None) -> int:
    values: dict[str, object] = {"id": walk.id, "device": walk.device or "", "start": walk.start, "recording": packed}
    values |= {"key_id": key_id, "batch": batch}
    pk: int = connection.execute(insert(walks).values(site_pk=site_pk, **values).returning(walks.c.pk)).scalar_one()
    return pk


def find(
    connection: Connection, site_pk: int, *conditions: ColumnElement[bool], limit: int | None = None, offset: int = 0
) -> Sequence[AnyRow]:
    """Newest first, without the recordings."""
    query = select(*_FACTS).where(walks.c.site_pk == site_pk, *conditions).order_by(walks.c.pk.desc())
    return connection.execute(query.limit(limit).offset(offset)).all()


def pks(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> Sequence[int]:
    query = select(walks.c.pk).where(walks.c.site_pk == site_pk, *conditions)
    return connection.scalars(query.order_by(walks.c.pk)).all()


def revision(connection: Connection, pk: int | None) -> int | None:
    number: int | None = connection.scalar(select(walks.c.revision).where(walks.c.pk == pk))
    return number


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


def unplace(connection: Connection, pk: int, new_recording: Walk | None = None) -> None:
    changed = {} if new_recording is None else {"recording": pack(new_recording)}
    statement = update(walks).where(walks.c.pk == pk)
    connection.execute(statement.values(placement=None, evidence=None, revision=walks.c.revision + 1, **changed))


def evidence(connection: Connection, site_pk: int) -> dict[int, bytes]:
    query = select(walks.c.pk, walks.c.evidence).where(walks.c.site_pk == site_pk, walks.c.evidence.is_not(None))
    return {row.pk: row.evidence for row in connection.execute(query.order_by(walks.c.pk))}


def counts_by_sender(connection: Connection, site_pk: int) -> Iterable[AnyRow]:
    """Rows of a device's name, a key's id and their count."""
    query = select(walks.c.device, walks.c.key_id, func.count()).where(walks.c.site_pk == site_pk, walks.c.device != "")
    return connection.execute(query.group_by(walks.c.device, walks.c.key_id))


def remove(connection: Connection, gone: Sequence[int]) -> None:
    for chunk in chunks(gone):
        connection.execute(delete(walks).where(walks.c.pk.in_(chunk)))
