"""Queries on access keys."""

from sqlalchemy import Connection, delete, insert, select

from app.storage.tables import keys, sites
from hereabouts.wire.keys import KeyInfo


def add(connection: Connection, key: KeyInfo, digest: bytes, site_pk: int | None) -> None:
    values = {"id": key.id, "role": key.role, "name": key.name, "created": key.created}
    connection.execute(insert(keys).values(digest=digest, site_pk=site_pk, **values))


def by_digest(connection: Connection) -> dict[bytes, KeyInfo]:
    query = select(keys, sites.c.id.label("site")).outerjoin(sites).order_by(keys.c.created)
    return {row.digest: KeyInfo(row.id, row.role, row.site, row.name, row.created) for row in connection.execute(query)}


def remove(connection: Connection, key_id: str) -> bool:
    return connection.execute(delete(keys).where(keys.c.id == key_id)).rowcount > 0
