"""Queries on zones. Each has a row, even if reports only named it, and reports spell its name as that row does."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection, delete, exists, func, select, true

from app.positioning.zone_names import folded
from app.storage.chunks import chunks
from app.storage.database import upsert
from app.storage.tables import equipment, reports, zones
from hereabouts.wire.sites import Zone


def every(connection: Connection, site_pk: int, only_defined: bool = False) -> list[Zone]:
    query = select(zones.c.zone).where(zones.c.site_pk == site_pk, *([zones.c.defined] if only_defined else []))
    return sorted(connection.scalars(query), key=lambda zone: zone.name)


def names(connection: Connection, site_pk: int) -> list[str]:
    return sorted(connection.scalars(select(zones.c.name).where(zones.c.site_pk == site_pk)))


def named(connection: Connection, site_pk: int, names: Iterable[str]) -> dict[str, Zone]:
    """Those that exist, by their folded names."""
    query = select(zones.c.folded, zones.c.zone).where(zones.c.site_pk == site_pk)
    wanted = chunks(list({folded(name) for name in names}))
    return {
        row.folded: row.zone for some in wanted for row in connection.execute(query.where(zones.c.folded.in_(some)))
    }


def count(connection: Connection, site_pk: int) -> int:
    return connection.execute(select(func.count()).where(zones.c.site_pk == site_pk)).scalar_one()


def put(connection: Connection, site_pk: int, new: Collection[Zone], defined: bool) -> None:
    if new:
        statement = upsert(connection, zones).values(site_pk=site_pk, defined=defined)
        changed = {name: statement.excluded[name] for name in ("zone", "defined")}
        rows = [{"name": zone.name, "folded": folded(zone.name), "zone": zone} for zone in new]
        connection.execute(statement.on_conflict_do_update(index_elements=["site_pk", "name"], set_=changed), rows)


def remove(connection: Connection, site_pk: int, name: str) -> bool:
    """Says whether it was a defined one."""
    statement = delete(zones).where(zones.c.site_pk == site_pk, zones.c.name == name)
    return bool(connection.scalar(statement.returning(zones.c.defined)))


def remove_unused(connection: Connection, site_pk: int, names: Sequence[str] | None = None) -> None:
    """Of `names`, or of all."""
    used = exists().where(reports.c.site_pk == site_pk, reports.c.zone == zones.c.name)
    equipped = select(equipment.c.zone).where(equipment.c.site_pk == site_pk, equipment.c.zone.is_not(None))
    unused = ~zones.c.defined, ~used, zones.c.name.not_in(equipped)
    for among in [true()] if names is None else map(zones.c.name.in_, chunks(names)):
        connection.execute(delete(zones).where(zones.c.site_pk == site_pk, among, *unused))
