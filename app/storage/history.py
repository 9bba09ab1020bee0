"""Queries on stored trails and visits. Each costs what it finds, however much else is stored."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Table, delete, exists, select, union_all, update

from app.positioning.presence.trail import LONGEST_RUN_MS, Mark
from app.storage.chunks import chunks
from app.storage.database import insert_rows
from app.storage.presence_tables import trails, visits

# A visit of magnitude m is shorter than 2 ** (_LEAST_BITS + _BITS × m) ms, from a minute up to centuries. So those of
# one magnitude that reach into a span of time began within a known range, which an index finds.
_LEAST_BITS, _BITS, _MAGNITUDES = 16, 4, range(9)

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[Mark]).decode


class StoredVisit(NamedTuple):
    device: str
    zone: str
    start_ms: int
    until_ms: int | None  # None while it lasts


def add_runs(connection: Connection, site_pk: int, runs: Iterable[tuple[str, list[Mark]]]) -> None:
    if rows := [(site_pk, device, min(mark.start_ms for mark in run), _encode(run)) for device, run in runs]:
        insert_rows(connection, trails, ("site_pk", "device", "start_ms", "marks"), rows)


def runs(
    connection: Connection, site_pk: int, device: str, since_ms: int, until_ms: int, most: int
) -> list[list[Mark]]:
    near = trails.c.start_ms.between(since_ms - LONGEST_RUN_MS, until_ms)
    query = select(trails.c.marks).where(trails.c.site_pk == site_pk, trails.c.device == device, near)
    return list(map(_decode, connection.scalars(query.order_by(trails.c.start_ms).limit(most))))


def add_visits(connection: Connection, site_pk: int, ended: Iterable[tuple[str, str, int, int]]) -> None:
    if rows := [(site_pk, *visit, _magnitude(visit[3] - visit[2])) for visit in ended]:
        insert_rows(connection, visits, ("site_pk", *StoredVisit._fields, "magnitude"), rows)


def _magnitude(length_ms: int) -> int:
    return max(-((_LEAST_BITS - length_ms.bit_length()) // _BITS), 0)


def visits_during(
    connection: Connection, site_pk: int, since_ms: int, until_ms: int, most: int, *conditions: ColumnElement[bool]
) -> list[StoredVisit]:
    query = select(*(visits.c[name] for name in StoredVisit._fields))
    query = query.where(visits.c.site_pk == site_pk, visits.c.until_ms >= since_ms, *conditions)
    by_magnitude = [
        query.where(
            visits.c.magnitude == magnitude,
            visits.c.start_ms.between(since_ms - 2 ** (_LEAST_BITS + _BITS * magnitude), until_ms),
        )
        for magnitude in _MAGNITUDES
    ]
    return list(map(StoredVisit._make, connection.execute(union_all(*by_magnitude).limit(most)).all()))


def rename_zone(connection: Connection, site_pk: int, old: str, new: str) -> None:
    connection.execute(update(visits).where(visits.c.site_pk == site_pk, visits.c.zone == old).values(zone=new))


def exists_in(connection: Connection, site_pk: int, before_ms: int, *conditions: ColumnElement[bool]) -> bool:
    found = exists().where(trails.c.site_pk == site_pk, trails.c.start_ms < before_ms, *conditions)
    return bool(connection.scalar(select(found)))


def erase(connection: Connection, site_pk: int, devices: Sequence[str]) -> None:
    for table in (trails, visits):
        for some in chunks(devices):
            connection.execute(delete(table).where(table.c.site_pk == site_pk, table.c.device.in_(some)))


def remove_old(connection: Connection, site_pk: int, before_ms: int, most: int) -> int:
    """Up to `most` runs and as many visits. Gives how many went."""

    def remove(table: Table, *old: ColumnElement[bool]) -> int:
        some = select(table.c.pk).where(table.c.site_pk == site_pk, *old).limit(most)
        return connection.execute(delete(table).where(table.c.pk.in_(some))).rowcount

    ended = visits.c.magnitude.in_(_MAGNITUDES), visits.c.start_ms < before_ms, visits.c.until_ms < before_ms
    return remove(trails, trails.c.start_ms < before_ms - LONGEST_RUN_MS) + remove(visits, *ended)
