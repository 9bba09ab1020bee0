"""Gives a site the zones and floor outlines of a map file: all of them, or none."""

from collections import Counter
from collections.abc import Sequence

import shapely

from app.formats.maps.options import MapOptions
from app.formats.maps.reading import Drawing, read_map
from app.formats.notes import Notes, quoted
from app.positioning.zone_names import folded
from app.positioning.zones import same_shape
from app.services import sites
from app.services.forgetting import Change, changing
from app.services.maps import map_names, zones
from app.services.site import Site
from app.storage import layout, walks
from app.storage import zones as stored_zones
from app.storage.database import Database
from hereabouts.errors import ConflictError
from hereabouts.wire.geojson import MapImport, Replacing
from hereabouts.wire.sites import FloorInfo, GeoOrigin, Outline, SiteChanges, Zone

_LISTED_NAMES = 5
# A shape that went out as degrees comes back this near. To redraw it could cost the site its models.
_ROUNDING_M = 0.002


def import_map(
    database: Database, site: Site, data: bytes, options: MapOptions, replacing: Replacing | None, dry_run: bool
) -> MapImport:
    origin, notes = site.settings.origin, Notes()
    drawing = read_map(data, options, origin, site.settings.radius_m, notes)
    with changing(database, site, dry_run) as change:
        if change.before.settings.origin != origin:
            raise ConflictError("the site's origin changed while the map was read: import it again")
        drawn = [zone for zone in stored_zones.every(change.connection, site.pk, True) if zone.polygon]
        floors = layout.floors_of(change.connection, site.pk)
        if new_origin := None if origin else drawing.origin:
            _give_origin(change, new_origin, is_drawn=bool(drawn or floors))
        if floors and not drawing.floors & {each.floor for each in floors}:
            notes.remark(f"The site has nothing on floor {min(drawing.floors)} yet; --floor gives another")

        scope = {"site": None, "floors": drawing.floors, None: set()}[replacing]
        replaceable = {zone.name for zone in drawn if scope is None or zone.floor in scope}
        wanted = map_names.assign(drawing.zones, drawn, replaceable)
        _note_namesakes(drawing.zones, wanted, notes)
        kept = {folded(zone.name) for zone in wanted}
        removed = sorted(name for name in replaceable if folded(name) not in kept)
        zones.undraw(change, removed)
        before = {zone.name: zone for zone in drawn}
        wanted = [old if (old := before.get(zone.name)) and _is_as_drawn(old, zone) else zone for zone in wanted]
        after = sorted(zones.define(change, wanted), key=lambda zone: zone.name)
        redrawn = [zone.name for zone in after if zone.name in before and not same_shape(before[zone.name], zone)]
        _warn(change, "This gives another shape to", redrawn)
        _warn(change, "This deletes the shape of", removed)
        _put_outlines(change, drawing, floors, only_these=replacing == "site")
    return MapImport(
        added=[zone.name for zone in after if zone.name not in before],
        redrawn=redrawn,
        unchanged=[zone.name for zone in after if zone.name in before and same_shape(before[zone.name], zone)],
        removed=removed,
        outlines=list(drawing.outlines),
        origin=new_origin,
        notes=list(notes),
        warnings=change.warnings,
        job=change.job,
    )


def _is_as_drawn(old: Zone, new: Zone) -> bool:
    return old.floor == new.floor and _are_alike([[old.polygon or []]], [[new.polygon or []]])


def _are_alike(*two: Outline) -> bool:
    one, other = (shapely.MultiPolygon([(rings[0], rings[1:]) for rings in each]) for each in two)
    return bool(shapely.symmetric_difference(one, other).area <= _ROUNDING_M * one.length)


def _give_origin(change: Change, origin: GeoOrigin, is_drawn: bool) -> None:
    """Where the site has places in x and y, a guess would put the map beside them."""
    if is_drawn or walks.pks(change.connection, change.before.pk):
        raise ConflictError(
            "the map lies on the Earth, and the site has places in x and y but no origin, so set that first. "
            "If x = y = 0 is the map's south-west corner and y points north: "
            f"`hereabouts sites set {change.before.id} --origin {origin.lat:.8f},{origin.lon:.8f}`"
        )
    sites.apply(change, SiteChanges(origin=origin))


def _put_outlines(change: Change, drawing: Drawing, floors: Sequence[FloorInfo], only_these: bool) -> None:
    connection, site_pk = change.connection, change.before.pk
    for each in floors:
        new = drawing.outlines.get(each.floor, None if only_these else each.outline)
        if each.outline and not (new and _are_alike(new, each.outline)):
            change.warnings.append(f"This {'replaces' if new else 'deletes'} the outline of floor {each.floor}.")
            layout.put_outline(connection, site_pk, each.floor, None)
    for floor, outline in drawing.outlines.items():
        layout.put_outline(connection, site_pk, floor, outline)
    if only_these:
        layout.remove_unused_floors(connection, site_pk)


def _note_namesakes(given: Sequence[Zone], named: Sequence[Zone], notes: Notes) -> None:
    counts, plain = Counter(zone.name for zone in given), {folded(zone.name) for zone in named}
    shared = counts - Counter(name for name in counts if folded(name) in plain)
    if shared:
        listed = ", ".join(f"{quoted(name)} ({counts[name]})" for name, _ in shared.most_common(_LISTED_NAMES))
        more = ", …" * (len(shared) > _LISTED_NAMES)
        notes.remark(f"Shapes whose name is taken get a number, and --skip leaves a name out: {listed}{more}")


def _warn(change: Change, what: str, names: Sequence[str]) -> None:
    if names:
        more = f" and {len(names) - _LISTED_NAMES:,} more" * (len(names) > _LISTED_NAMES)
        change.warnings.append(f"{what} {', '.join(map(quoted, names[:_LISTED_NAMES]))}{more}.")
