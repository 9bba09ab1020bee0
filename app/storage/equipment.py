"""Queries on a site's equipment. The list is small enough to be read and written whole, under the site's lock."""

from collections.abc import Iterable

from sqlalchemy import Connection, delete, insert, select

from app.storage.tables import equipment
from hereabouts.wire.equipment import Equipment


def every(connection: Connection, site_pk: int) -> list[Equipment]:
    query = select(equipment.c.entry).where(equipment.c.site_pk == site_pk).order_by(equipment.c.number)
    return list(connection.scalars(query))


def exists(connection: Connection, site_pk: int) -> bool:
    return connection.scalar(select(equipment.c.number).where(equipment.c.site_pk == site_pk).limit(1)) is not None


def replace(connection: Connection, site_pk: int, entries: Iterable[Equipment]) -> None:
    connection.execute(delete(equipment).where(equipment.c.site_pk == site_pk))
    rows = [
        {"site_pk": site_pk, "number": number, "entry": entry, "zone": entry.zone, "floor": floor_of(entry)}
        for number, entry in enumerate(entries)
    ]
    if rows:
        connection.execute(insert(equipment), rows)


def floor_of(entry: Equipment) -> int | None:
    """None for one that only names a zone."""
    return None if entry.x is None and entry.lat is None else entry.floor or 0
