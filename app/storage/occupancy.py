"""Queries on the sums of occupancy."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from operator import attrgetter

from sqlalchemy import BigInteger, ColumnElement, Connection, case, cast, delete, func, literal, select
from sqlalchemy.dialects import postgresql, sqlite

from app.positioning.presence.tally import ALL_TIME, Area, Sums
from app.storage.database import AnyRow, prefer_indexes, upsert
from app.storage.presence_tables import occupancy

_KEY = [column.name for column in occupancy.primary_key]
_SUMS = [field.name for field in fields(Sums)]
_values = attrgetter(*_SUMS)


def add(connection: Connection, site_pk: int, sums: Mapping[tuple[Area, int, int], Sums]) -> None:
    rows = [(site_pk, step_s, start_s, *area, *_values(each)) for (area, step_s, start_s), each in sums.items()]
    named = [dict(zip(_KEY + _SUMS, row, strict=True)) for row in rows]
    connection.execute(_adding(upsert(connection, occupancy)), named)


def _adding(statement: sqlite.Insert | postgresql.Insert) -> sqlite.Insert | postgresql.Insert:
    old, new = occupancy.c, statement.excluded
    higher = case((new.peak > old.peak, new.peak), else_=old.peak)
    summed = {name: old[name] + new[name] for name in _SUMS}
    return statement.on_conflict_do_update(index_elements=_KEY, set_=summed | {"peak": higher})


def series(
    connection: Connection, site_pk: int, stored_s: int, steps: range, most: int, *conditions: ColumnElement[bool]
) -> Sequence[AnyRow]:
    """Rows of a level, a name, the start of one of the `steps`, and the sums in it, made of steps of `stored_s`."""
    row = occupancy.c
    query = select(row.level, row.name).where(
        row.site_pk == site_pk,
        row.step_s == stored_s,
        row.start_s >= steps.start,
        row.start_s < steps.stop,
        *conditions,
    )
    if steps.step == stored_s:
        query = query.add_columns(row.start_s, *(row[name] for name in _SUMS))
    else:
        start_s = (row.start_s - (row.start_s - steps.start) % steps.step).label("start")
        counts = [cast(func.sum(column), BigInteger) for column in (row.visits, row.ended)]
        sums = func.sum(row.device_s), func.max(row.peak), *counts, func.sum(row.dwell_s)
        query = query.add_columns(start_s, *sums).group_by(row.level, row.name, start_s)
    prefer_indexes(connection)
    return connection.execute(query.limit(most)).all()


def totals(connection: Connection, site_pk: int) -> Sequence[AnyRow]:
    """Each zone's row of all time."""
    row = occupancy.c
    query = select(occupancy).where(row.site_pk == site_pk, row.step_s == ALL_TIME, row.level == "zone")
    return connection.execute(query).all()


def rename_zone(connection: Connection, site_pk: int, old: str, new: str) -> None:
    its_own = occupancy.c.site_pk == site_pk, occupancy.c.level == "zone", occupancy.c.name == old
    renamed = select(*(literal(new) if name == "name" else occupancy.c[name] for name in _KEY + _SUMS)).where(*its_own)
    connection.execute(_adding(upsert(connection, occupancy).from_select(_KEY + _SUMS, renamed)))
    connection.execute(delete(occupancy).where(*its_own))


def oldest_s(connection: Connection, site_pk: int, step_s: int) -> int | None:
    query = select(func.min(occupancy.c.start_s)).where(occupancy.c.site_pk == site_pk, occupancy.c.step_s == step_s)
    start_s: int | None = connection.scalar(query)
    return start_s


def remove_old(connection: Connection, site_pk: int, step_s: int, before_s: float, most: int) -> int:
    """About `most` of the oldest rows. Gives how many went."""
    old = occupancy.c.site_pk == site_pk, occupancy.c.step_s == step_s, occupancy.c.start_s <= int(before_s - step_s)
    some = select(occupancy.c.start_s).where(*old).order_by(occupancy.c.start_s).limit(most).subquery()
    last_s = connection.scalar(select(func.max(some.c.start_s)))
    if last_s is None:
        return 0
    return connection.execute(delete(occupancy).where(*old, occupancy.c.start_s <= last_s)).rowcount
