"""Queries on sites."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, select, update
from sqlalchemy.exc import IntegrityError

from app.storage.columns import now
from app.storage.database import AnyRow, upsert
from app.storage.tables import revision, sites
from hereabouts.errors import ConflictError, NotFoundError
from hereabouts.wire.sites import SiteSettings

SiteRow = AnyRow

# A site that is being rebuilt has an id that starts with this, as no other can, and nothing lists or serves it.
_UNFINISHED_MARK = "+"
_UNFINISHED = sites.c.id.startswith(_UNFINISHED_MARK)
_LOCK = select(sites).where(sites.c.pk == bindparam("site")).with_for_update(key_share=True)
_COUNT_ARRIVALS = (
    update(sites)
    .where(sites.c.pk == bindparam("site"))
    .values(
        reports=sites.c.reports + bindparam("count"),
        arrivals=sites.c.arrivals + bindparam("count"),
        last_arrival=bindparam("moment"),
    )
)


def create(connection: Connection, site_id: str, settings: SiteSettings) -> int:
    statement = upsert(connection, sites).values(id=site_id, settings=settings, created=now())
    pk: int | None = connection.scalar(statement.on_conflict_do_nothing().returning(sites.c.pk))
    if pk is None:
        raise _taken(site_id)
    announce(connection, pk)
    return pk


def create_unfinished(connection: Connection, site_id: str, settings: SiteSettings) -> int:
    """It takes that id only in `finish`."""
    if connection.scalar(select(sites.c.pk).where(sites.c.id == site_id)):
        raise _taken(site_id)
    return create(connection, _UNFINISHED_MARK + secrets.token_hex(8), settings)


def finish(connection: Connection, pk: int, site_id: str, settings: SiteSettings) -> None:
    try:
        change(connection, pk, id=site_id, settings=settings)
    except IntegrityError:
        raise _taken(site_id) from None
    announce(connection, pk)


def abandoned(connection: Connection, since: datetime) -> Sequence[int]:
    """The unfinished sites that have gained no report since then."""
    idle = func.coalesce(sites.c.last_arrival, sites.c.created) < since
    return connection.scalars(select(sites.c.pk).where(_UNFINISHED, idle)).all()


def every(connection: Connection) -> Sequence[SiteRow]:
    return connection.execute(select(sites).where(~_UNFINISHED).order_by(sites.c.id)).all()


def get(connection: Connection, pk: int) -> SiteRow:
    return _found(connection.execute(select(sites).where(sites.c.pk == pk)).first())


def lock(connection: Connection, pk: int) -> SiteRow:
    """Whatever changes a site's data takes this lock first, which keeps periods and counts exact."""
    return _found(connection.execute(_LOCK, {"site": pk}).first())


def change(connection: Connection, pk: int, **values: Any) -> None:
    connection.execute(update(sites).where(sites.c.pk == pk).values(values))


def count_arrivals(connection: Connection, pk: int, count: int) -> None:
    connection.execute(_COUNT_ARRIVALS, {"site": pk, "count": count, "moment": now()})


def remove(connection: Connection, pk: int) -> None:
    connection.execute(delete(sites).where(sites.c.pk == pk))
    announce(connection)


def announce(connection: Connection, pk: int | None = None) -> None:
    """Has every API process read the keys again, and the site `pk`."""
    if pk is not None:
        change(connection, pk, revision=sites.c.revision + 1)
    connection.execute(update(revision).values(number=revision.c.number + 1))


def current_revision(connection: Connection) -> int:
    number: int = connection.execute(select(revision.c.number)).scalar_one()
    return number


def equipment_is_new(row: SiteRow) -> bool:
    """No calibration has seen it where it is now."""
    return bool(row.equipment_changes != row.equipment_changes_honoured)


def _taken(site_id: str) -> ConflictError:
    return ConflictError(f"there already is a site {site_id!r}: use it, or choose another id")


def _found(row: SiteRow | None) -> SiteRow:
    if row is None:
        raise NotFoundError("the site has been deleted")
    return row
