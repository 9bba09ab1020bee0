"""Creating, changing and deleting sites."""

import msgspec
from sqlalchemy import Connection

from app.services import job_queue
from app.services.site import Site
from app.storage import jobs, layout, reports, sites, walks
from app.storage.database import Database
from app.storage.sites import SiteRow
from hereabouts.errors import ConflictError
from hereabouts.wire.sites import NewSite, SiteChanges, SiteInfo, SiteSettings


def create(database: Database, new: NewSite) -> SiteInfo:
    settings = SiteSettings(**{name: getattr(new, name) for name in SiteSettings.__struct_fields__})
    with database.write() as connection:
        return _info(connection, sites.get(connection, sites.create(connection, new.id, settings)))


def every(database: Database) -> list[SiteInfo]:
    with database.read() as connection:
        return [_info(connection, row) for row in sites.every(connection)]


def describe(database: Database, site: Site) -> SiteInfo:
    with database.read() as connection:
        return _info(connection, sites.get(connection, site.pk))


def change(database: Database, site: Site, changes: SiteChanges) -> SiteInfo:
    given = {name: value for name, value in msgspec.structs.asdict(changes).items() if value is not msgspec.UNSET}
    with database.write() as connection:
        row = sites.lock(connection, site.pk)
        old, new = row.settings, msgspec.structs.replace(row.settings, **given)
        sites.change(connection, site.pk, settings=new)
        if new.origin != old.origin:
            _follow_origin(connection, site, has_origin=new.origin is not None)
        if new.cell_size_m != old.cell_size_m and row.reports:
            job_queue.start_over(connection, site.pk, "the cell size changed")
        sites.announce(connection, site.pk)
        return _info(connection, sites.get(connection, site.pk))


def remove(database: Database, site: Site) -> None:
    with database.write() as connection:
        sites.remove(connection, site.pk)
    database.scrub()


def _follow_origin(connection: Connection, site: Site, has_origin: bool) -> None:
    """Places anew whatever was placed by latitude or by compass."""
    geographic, walk_pks = reports.exist(connection, site.pk, reports.GEOGRAPHIC), walks.pks(connection, site.pk)
    if geographic and not has_origin:
        raise ConflictError("some reports are placed by latitude, so the origin can be moved but not removed")
    for walk_pk in walk_pks:
        jobs.add(connection, site.pk, "walk", "the origin changed", walk_pk=walk_pk)
    if geographic or walk_pks:
        job_queue.start_over(connection, site.pk, "the origin changed")


def _info(connection: Connection, row: SiteRow) -> SiteInfo:
    floors = [each.floor for each in layout.floors_of(connection, row.pk)]
    facts = {"id": row.id, "reports": row.reports, "model": row.active_version, "created": row.created}
    return SiteInfo(**msgspec.structs.asdict(row.settings), **facts, floors=floors)
