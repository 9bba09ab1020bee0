"""Queries on what is drawn on a site: floors and their plans."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, func, select

from app.storage.database import upsert
from app.storage.tables import equipment, floors, reports
from hereabouts.wire.sites import FloorInfo, Outline, Plan


def add_floors(connection: Connection, site_pk: int, numbers: Collection[int]) -> None:
    if numbers:
        rows = [{"site_pk": site_pk, "floor": number} for number in numbers]
        connection.execute(upsert(connection, floors).on_conflict_do_nothing(), rows)


def remove_unused_floors(connection: Connection, site_pk: int) -> None:
    placed = (reports.c.site_pk == site_pk) & (reports.c.x.is_not(None) | reports.c.lat.is_not(None))
    equipped = select(equipment.c.floor).where(equipment.c.site_pk == site_pk, equipment.c.floor.is_not(None))
    used = select(func.coalesce(reports.c.floor, 0)).where(placed).union(equipped)
    bare = floors.c.plan.is_(None) & floors.c.outline.is_(None)
    connection.execute(delete(floors).where(floors.c.site_pk == site_pk, bare, floors.c.floor.not_in(used)))


def floors_of(connection: Connection, site_pk: int) -> list[FloorInfo]:
    query = select(floors.c.floor, floors.c.plan, floors.c.outline).where(floors.c.site_pk == site_pk)
    return [FloorInfo(*row) for row in connection.execute(query.order_by(floors.c.floor))]


def put_plan(connection: Connection, site_pk: int, floor: int, plan: Plan | None, picture: bytes | None) -> None:
    _put(connection, site_pk, floor, plan=plan, picture=picture)


def put_outline(connection: Connection, site_pk: int, floor: int, outline: Outline | None) -> None:
    _put(connection, site_pk, floor, outline=outline)


def _put(connection: Connection, site_pk: int, floor: int, **values: object) -> None:
    statement = upsert(connection, floors).values(site_pk=site_pk, floor=floor, **values)
    connection.execute(statement.on_conflict_do_update(index_elements=["site_pk", "floor"], set_=values))


def plan_of(connection: Connection, site_pk: int, floor: int) -> tuple[Plan, bytes] | None:
    query = select(floors.c.plan, floors.c.picture).where(floors.c.site_pk == site_pk, floors.c.floor == floor)
    row = connection.execute(query).first()
    return (row.plan, row.picture) if row and row.plan else None


def remove_floor(connection: Connection, site_pk: int, floor: int) -> None:
    connection.execute(delete(floors).where(floors.c.site_pk == site_pk, floors.c.floor == floor))
