"""Who is in a site and who has left it, under their own names."""

from collections.abc import Sequence

from sqlalchemy import Connection, case, select

from app.storage import presence
from app.storage.database import AnyRow
from app.storage.presence_tables import presence as table

_IS_NO_NAMESAKE = table.c.device == table.c.name


def present(connection: Connection, site_pk: int) -> Sequence[AnyRow]:
    """Rows of a device or None for a namesake, its zone, and when it goes away. That is 0 while it is worked out."""
    query = select(case((_IS_NO_NAMESAKE, table.c.device)), table.c.zone, table.c.due_s)
    return connection.execute(query.where(table.c.site_pk == site_pk, presence.HERE, ~table.c.fixture)).all()


def departed(connection: Connection, site_pk: int, most: int) -> dict[str, float]:
    """When each was last seen: the tags, and the last `most` of the others."""
    records = presence.latest(connection, site_pk, most, presence.AWAY, _IS_NO_NAMESAKE)
    return {device: record.seen_s for device, record in records.items()}
