"""Drawing and naming zones."""

from sqlalchemy import Connection

from app.positioning.zones import check_shape
from app.services import job_queue
from app.services.site import Site
from app.storage import layout, reports, sites
from app.storage.database import Database
from app.storage.tables import reports as report_table
from hereabouts.errors import ConflictError, NotFoundError
from hereabouts.wire.sites import MAX_ZONES, Zone


def every(database: Database, site: Site) -> list[Zone]:
    """The zones that were defined, and those that reports only named."""
    with database.read() as connection:
        defined = {zone.name: zone for zone in layout.zones_of(connection, site.pk)}
        named = {name: Zone(name=name) for name in reports.zone_names(connection, site.pk)}
    return sorted((named | defined).values(), key=lambda zone: zone.name)


def put(database: Database, site: Site, zone: Zone) -> Zone:
    check_shape(zone)
    with database.write() as connection:
        defined = _locked_zones(connection, site)
        if zone.name not in defined and len(defined) >= MAX_ZONES:
            raise ConflictError(f"a site has at most {MAX_ZONES:,} zones")
        layout.put_zone(connection, site.pk, zone)
        _follow(connection, site, defined.get(zone.name, Zone(name=zone.name)), zone)
    return zone


def remove(database: Database, site: Site, name: str) -> None:
    with database.write() as connection:
        old = _locked_zones(connection, site).get(name)
        if old is None:
            raise NotFoundError(f"no zone {name!r} was defined. One that reports name lasts as long as they do")
        layout.remove_zone(connection, site.pk, name)
        _follow(connection, site, old, Zone(name=name))


def _locked_zones(connection: Connection, site: Site) -> dict[str, Zone]:
    sites.lock(connection, site.pk)
    return {zone.name: zone for zone in layout.zones_of(connection, site.pk)}


def _follow(connection: Connection, site: Site, old: Zone, new: Zone) -> None:
    """Reports that gave only the zone's name move with its shape."""
    by_name = report_table.c.zone == new.name, report_table.c.x.is_(None), report_table.c.lat.is_(None)
    if old != new and (old.polygon or new.polygon) and reports.exist(connection, site.pk, *by_name):
        job_queue.start_over(connection, site.pk, "the shape of a reported zone changed")
    sites.announce(connection, site.pk)
