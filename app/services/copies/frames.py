"""Carries what a site's locations mean from its export into another site."""

from msgspec.structs import replace

from app.positioning.zone_names import folded
from app.positioning.zones import same_shape
from app.services import equipment, sites
from app.services.forgetting import changing
from app.services.maps import zones
from app.services.sighting import tags
from app.services.site import Site
from app.storage import zones as stored_zones
from app.storage.database import Database
from hereabouts.errors import ConflictError
from hereabouts.wire.equipment import numbered
from hereabouts.wire.jobs import Consequences
from hereabouts.wire.sites import Frame, SiteChanges, Zone


def frame_of(database: Database, site: Site) -> Frame:
    with database.read() as connection:
        defined = stored_zones.every(connection, site.pk, only_defined=True)
    settings, listed = site.settings, list(site.geometry.equipment)
    enrolled = [replace(each.tag, readers=[]) for each in site.tags.by_device.values()]
    return Frame(origin=settings.origin, radius_m=settings.radius_m, zones=defined, equipment=listed, tags=enrolled)


def adopt(database: Database, site: Site, frame: Frame, dry_run: bool = False) -> Consequences:
    """Gives the site the origin, zones, equipment and tags that it lacks: all of them, or none."""
    with changing(database, site, dry_run) as change:
        own = change.before.settings
        if frame.origin:
            if own.origin not in (None, frame.origin):
                raise ConflictError(
                    f"site {site.id!r} has another origin than the export, so x and y mean other places in it: "
                    "import into a new site, or give this one the origin on the export's first line"
                )
            sites.apply(change, SiteChanges(origin=frame.origin, radius_m=max(own.radius_m, frame.radius_m)))
        defined = {folded(zone.name) for zone in stored_zones.every(change.connection, site.pk, True)}
        zones.define(change, [zone for name, zone in _without_twins(frame).items() if name not in defined])
        if frame.equipment:
            equipment.apply(change, numbered(frame.equipment), [], overwrite=False)
        if frame.tags:
            tags.adopt(change, frame.tags)
    return change.consequences


def _without_twins(frame: Frame) -> dict[str, Zone]:
    """By folded name. Of a zone's spellings, the one with a shape counts."""
    found: dict[str, Zone] = {}
    for zone in frame.zones:
        first = found.setdefault(name := folded(zone.name), zone)
        if not first.polygon and zone.polygon:
            found[name] = zone
        elif zone.polygon and not same_shape(first, zone):
            raise ConflictError(
                f"{first.name!r} and {zone.name!r} are one zone, but have two shapes: rename one throughout the file"
            )
    return found
