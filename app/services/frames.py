"""Carries what a site's locations mean from its export into another site."""

from app.services import sites, zones
from app.services.site import Site
from app.storage import layout
from app.storage.database import Database
from hereabouts.errors import ConflictError
from hereabouts.wire.sites import Frame, SiteChanges


def frame_of(database: Database, site: Site) -> Frame:
    with database.read() as connection:
        defined = layout.zones_of(connection, site.pk)
    return Frame(origin=site.settings.origin, radius_m=site.settings.radius_m, zones=defined)


def adopt(database: Database, site: Site, frame: Frame) -> None:
    """Gives the site the origin and the zones that it lacks."""
    own = frame_of(database, site)
    if frame.origin:
        if own.origin not in (None, frame.origin):
            raise ConflictError(
                f"site {site.id!r} has another origin than the export, so x and y mean other places in it: "
                "import into a new site, or give this one the origin on the export's first line"
            )
        sites.change(database, site, SiteChanges(origin=frame.origin, radius_m=max(own.radius_m, frame.radius_m)))
    defined = {zone.name for zone in own.zones}
    for zone in frame.zones:
        if zone.name not in defined:
            zones.put(database, site, zone)
