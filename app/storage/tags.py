"""Queries on a site's tags."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace
from sqlalchemy import Connection, delete, select

from app.storage.database import upsert
from app.storage.tables import tags
from hereabouts.wire.tags import Tag


@dataclass(frozen=True, slots=True)
class Enrolled:
    pk: int  # never used again, so a new tag of the same name inherits nothing
    tag: Tag
    irk: bytes | None = field(repr=False)


def every(connection: Connection, site_pk: int) -> dict[str, Enrolled]:
    query = select(tags.c.pk, tags.c.tag, tags.c.irk).where(tags.c.site_pk == site_pk).order_by(tags.c.device)
    return {tag.device: Enrolled(pk, tag, irk) for pk, tag, irk in connection.execute(query)}


def existing(connection: Connection, pks: Collection[int]) -> set[int]:
    return set(connection.scalars(select(tags.c.pk).where(tags.c.pk.in_(pks)))) if pks else set()


def put(connection: Connection, site_pk: int, entries: Iterable[tuple[Tag, bytes | None]]) -> None:
    if rows := [{"site_pk": site_pk, "device": tag.device, "tag": tag, "irk": irk} for tag, irk in entries]:
        statement = upsert(connection, tags)
        changed = {"tag": statement.excluded.tag, "irk": statement.excluded.irk}
        connection.execute(statement.on_conflict_do_update(index_elements=["site_pk", "device"], set_=changed), rows)


def remove(connection: Connection, site_pk: int, device: str) -> None:
    connection.execute(delete(tags).where(tags.c.site_pk == site_pk, tags.c.device == device))


def rename_zone(connection: Connection, site_pk: int, is_old: Callable[[str], bool], new: str | None) -> None:
    """Without a new name, a tag that has no other place loses its `location`."""
    changed = []
    for each in every(connection, site_pk).values():
        if (old := each.tag.location) and old.zone and is_old(old.zone):
            placed = new or old.x is not None or old.lat is not None
            changed.append((replace(each.tag, location=replace(old, zone=new) if placed else None), each.irk))
    put(connection, site_pk, changed)
