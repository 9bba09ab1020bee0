"""Queries on the fingerprint database."""

from collections.abc import Collection, Mapping

import msgspec
from sqlalchemy import Connection, bindparam, delete, func, null, select

from app.storage.database import upsert
from app.storage.tables import cells
from hereabouts.wire.cells import Cell, Fingerprint

_encode = msgspec.msgpack.Encoder().encode
_decode_summary = msgspec.msgpack.Decoder(Cell).decode
_decode_fingerprint = msgspec.msgpack.Decoder(Fingerprint).decode


def put(connection: Connection, site_pk: int, by_key: Mapping[str, Cell]) -> None:
    rows = [
        {
            "site_pk": site_pk,
            "key": key,
            "floor": cell.floor,
            "summary": _encode(msgspec.structs.replace(cell, fingerprint=None)),
            "fingerprint": _encode(cell.fingerprint),
        }
        for key, cell in by_key.items()
    ]
    if rows:
        statement = upsert(connection, cells)
        changed = {name: statement.excluded[name] for name in ("summary", "fingerprint")}
        connection.execute(statement.on_conflict_do_update(index_elements=["site_pk", "key"], set_=changed), rows)


def by_key(connection: Connection, site_pk: int, floor: int | None, fingerprints: bool) -> dict[str, Cell]:
    query = select(cells.c.key, cells.c.summary, cells.c.fingerprint if fingerprints else null())
    query = query.where(cells.c.site_pk == site_pk).order_by(cells.c.key)
    query = query if floor is None else query.where(cells.c.floor == floor)
    found = {}
    for key, summary, fingerprint in connection.execute(query).all():
        found[key] = cell = _decode_summary(summary)
        cell.fingerprint = fingerprint and _decode_fingerprint(fingerprint)
    return found


def keys(connection: Connection, site_pk: int) -> set[str]:
    return set(connection.scalars(select(cells.c.key).where(cells.c.site_pk == site_pk)))


def remove(connection: Connection, site_pk: int, gone: Collection[str]) -> None:
    if gone:
        statement = delete(cells).where(cells.c.site_pk == site_pk, cells.c.key == bindparam("gone"))
        connection.execute(statement, [{"gone": key} for key in gone])


def count(connection: Connection, site_pk: int) -> int:
    return connection.execute(select(func.count()).where(cells.c.site_pk == site_pk)).scalar_one()
