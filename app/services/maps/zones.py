"""Drawing, renaming, merging and deleting zones."""

from collections.abc import Sequence

import shapely
from msgspec.structs import replace

from app.positioning.fingerprints import membership
from app.positioning.zone_names import folded
from app.positioning.zones import check_shape, same_shape
from app.services import cells, equipment
from app.services.alerts import webhooks
from app.services.forgetting import Change, changing
from app.services.maps.zone_names import NO_ROOM, ZoneNames, existing, tidy_name
from app.services.presence import ledger
from app.services.site import Site
from app.services.surveys import labels_of
from app.storage import reports, stays, tags, zones
from app.storage.chunks import chunks
from app.storage.database import Database
from app.storage.tables import reports as report_table
from hereabouts.errors import ConflictError
from hereabouts.wire.jobs import Consequences
from hereabouts.wire.sites import MAX_ZONE_CORNERS, Zone, ZoneRename

_RESHAPED = "the shape of a reported zone changed"
_DELETED = "a reported zone was deleted"


def every(database: Database, site: Site) -> list[Zone]:
    """The zones that were defined, and those that reports or equipment only named."""
    with database.read() as connection:
        return zones.every(connection, site.pk)


def put(database: Database, site: Site, zone: Zone, dry_run: bool) -> Zone | Consequences:
    with changing(database, site, dry_run) as change:
        [stored] = define(change, [zone])
    return change.consequences if dry_run else stored


def define(change: Change, wanted: Sequence[Zone]) -> list[Zone]:
    """Gives the zones as they are stored. One that exists keeps its spelling."""
    site_pk = change.before.pk
    names = ZoneNames(change.connection, site_pk, (zone.name for zone in wanted))
    new, reshaped = {}, []
    for zone in wanted:
        check_shape(zone)
        if (old := names.resolve(zone.name)) is None:
            raise ConflictError(NO_ROOM)
        new[old.name] = replace(zone, name=old.name)
        if not same_shape(old, zone):
            reshaped.append(old.name)
    zones.put(change.connection, site_pk, new.values(), defined=True)
    _unlearn(change, reshaped, _RESHAPED)
    equipment.follow_zones(change, set(reshaped))
    return list(new.values())


def rename(database: Database, site: Site, name: str, wanted: ZoneRename, dry_run: bool) -> Consequences:
    with changing(database, site, dry_run) as change:
        connection, old = change.connection, existing(change.connection, site, name)
        other = zones.named(connection, site.pk, [wanted.name]).get(folded(wanted.name))
        if other is None or other == old:
            new, merged = replace(old, name=tidy_name(wanted.name)), [old]
        elif wanted.merge:
            new, merged = _merged(old, other), [old, other]
            change.warnings.append(f"{old.name!r} becomes part of {other.name!r}, and they cannot be parted again.")
        else:
            raise ConflictError(f"there already is a zone {other.name!r}: choose another name, or merge the two")
        # A model knows a drawn zone only by its place, and any other only by its name.
        moved = [each.name for each in merged if not (same_shape(each, new) and (new.polygon or each.name == new.name))]
        _unlearn(change, moved, "a reported zone was renamed or merged")
        equipment.follow_zones(change, moved)
        stale_cells = _cells_of(change, moved)
        defined = [zones.remove(connection, site.pk, each.name) for each in merged]
        zones.put(connection, site.pk, [new], any(defined))
        _relabel(change, old.name, new.name)
        if new.name != old.name:
            with ledger.opened(connection, site) as opened:
                opened.rename_zone(old.name, new.name)
            webhooks.rename_zone(connection, site.pk, old.name, new.name)
        if stale_cells:
            cells.rebuild(connection, change.current_site(), stale_cells | _cells_of(change, [new.name]))
    return change.consequences


def remove(database: Database, site: Site, name: str, dry_run: bool) -> Consequences:
    with changing(database, site, dry_run) as change:
        remove_within(change, name)
    return change.consequences


def remove_within(change: Change, name: str) -> None:
    """A drawn zone loses its shape, and stays as a name if that is in use. A mere name is taken off what gives it."""
    old = existing(change.connection, change.before, name)
    named = reports.count(change.connection, change.before.pk, report_table.c.zone == old.name)
    equipped = undraw(change, [old.name]) if old.polygon else _unname(change, old.name)
    if named:
        fate = "It stays as a name" if old.polygon else "They stay, and lose that label for good"
        change.warnings.append(f"The zone is named by {named:,} of the reports. {fate}.")
    if equipped:
        fate = "It stays as a name" if old.polygon else "They are taken off the list"
        change.warnings.append(f"The zone is the only place of {equipped:,} of the equipment's entries. {fate}.")


def undraw(change: Change, names: Sequence[str]) -> int:
    """Takes zones' shapes away. Gives the number of the equipment's entries that had no other place."""
    _unlearn(change, names, _DELETED)
    equipped = equipment.follow_zones(change, set(names))
    zones.put(change.connection, change.before.pk, [Zone(name=name) for name in names], defined=False)
    zones.remove_unused(change.connection, change.before.pk, names)
    return equipped


def _unname(change: Change, name: str) -> int:
    _unlearn(change, [name], _DELETED)
    equipped, stale_cells = equipment.follow_zones(change, [name]), _cells_of(change, [name])
    zones.remove(change.connection, change.before.pk, name)
    _relabel(change, name, None)
    if stale_cells:
        cells.rebuild(change.connection, change.current_site(), stale_cells)
    return equipped


def _merged(joining: Zone, staying: Zone) -> Zone:
    if not (joining.polygon and staying.polygon):
        return replace(joining, name=staying.name) if joining.polygon else staying
    union = shapely.Polygon(joining.polygon).union(shapely.Polygon(staying.polygon)).simplify(0)
    if joining.floor == staying.floor and isinstance(union, shapely.Polygon) and not union.interiors:
        corners = [(x, y) for x, y, *_ in union.exterior.coords[:-1]]
        if len(corners) <= MAX_ZONE_CORNERS:
            return replace(staying, polygon=corners)
    raise ConflictError(
        f"{joining.name!r} and {staying.name!r} make no single polygon: redraw them to touch, or delete one shape first"
    )


def _unlearn(change: Change, names: Sequence[str], reason: str) -> None:
    """Reports that gave only a zone's name follow whatever becomes of the zone."""
    by_name = ((report_table.c.zone.in_(some), reports.WITHOUT_COORDINATES) for some in chunks(names))
    periods = [
        each for some in by_name for each in reports.counts_by_period(change.connection, change.before.pk, *some)
    ]
    if periods:
        change.forget(reason, min(periods))


def _cells_of(change: Change, names: Sequence[str]) -> set[str]:
    site = change.current_site()
    labels, _ = labels_of(change.connection, site, report_table.c.zone.in_(names), reports.WITHOUT_COORDINATES)
    return set(membership(labels, site.geometry.cell_size_m).keys)


def _relabel(change: Change, old: str, new: str | None) -> None:
    connection, site_pk = change.connection, change.before.pk
    reports.rename_zone(connection, site_pk, old, new)
    equipment.relabel(change, old, new)
    tags.rename_zone(connection, site_pk, lambda name: folded(name) == folded(old), new)
    there = [each for each in stays.find(connection, site_pk) if folded(each.location.zone or "") == folded(old)]
    for stay in there:
        stay.location = replace(stay.location, zone=new)
    stays.put(connection, site_pk, there)
    stays.remove(connection, site_pk, [each for each in there if reports.location_of(each.location) is None])
