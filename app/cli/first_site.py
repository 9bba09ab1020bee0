"""Makes a site ready for what a file holds."""

from app.cli.confirming import confirm_if_costly
from hereabouts import Client
from hereabouts.cli.output import counted, say
from hereabouts.errors import InvalidInputError, NotFoundError
from hereabouts.wire.sites import Frame, GeoOrigin, NewSite, SiteChanges, SiteSettings

FIRST_SITE = "main"


def prepare_site(
    client: Client,
    site: str,
    cell_size_m: float | None,
    frame: Frame | None,
    first_fix: tuple[float, float] | None,
    yes: bool,
) -> None:
    try:
        existing = client.site(site)
    except NotFoundError:
        existing = client.create_site(NewSite(id=site, cell_size_m=cell_size_m or SiteSettings().cell_size_m))
        say(f"Created site {site}, with cells of {existing.cell_size_m:g} m")
    if cell_size_m not in (None, existing.cell_size_m):
        raise InvalidInputError(f"site {site} has cells of {existing.cell_size_m:g} m: `sites set` changes that")
    if frame:
        confirm_if_costly(client.preview_frame(site, frame).warnings, yes)
        client.adopt_frame(site, frame)
        if frame.equipment:
            say(f"Site {site} lists the {counted(len(frame.equipment), 'id')} of the export's equipment")
        if frame.tags:
            say(f"Site {site} has the export's {counted(len(frame.tags), 'tag')}")
    # Once there are reports or equipment in x and y, a guessed origin would put the two kinds in different frames.
    elif first_fix and existing.origin is None and not (existing.reports or client.equipment(site)):
        client.change_site(site, SiteChanges(origin=GeoOrigin(*first_fix)))
        say(f"Put the site's origin at {first_fix[0]}, {first_fix[1]}, where the file begins")
