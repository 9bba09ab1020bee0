"""The list of where a site's hardware hangs."""

from collections.abc import Callable, Collection, Mapping

from msgspec.structs import replace

from app.positioning.geometry import Geometry
from app.services.forgetting import Change, changing
from app.services.maps.zone_names import NO_ROOM, ZoneNames
from app.services.site import Site
from app.storage import equipment, layout, zones
from app.storage.database import Database
from hereabouts.errors import InvalidInputError, NotFoundError
from hereabouts.wire.equipment import MAX_EQUIPMENT, Equipment, EquipmentChange, Rows
from hereabouts.wire.reports import Location
from hereabouts.wire.transmitters import canonical_id, holds_key, without_keys

EQUIPMENT_CHANGED = "the equipment changed"
_SHOWN_ID_CHARS = 64


def put(
    database: Database, site: Site, rows: Rows, remove: Collection[str] | None, dry_run: bool = False
) -> EquipmentChange:
    """Adds or replaces `rows`. If `remove` is None, all other entries go."""
    with changing(database, site, dry_run) as change:
        outcome = apply(change, rows, remove)
    return replace(outcome, job=change.job)


def remove_one(database: Database, site: Site, given_id: str, dry_run: bool) -> EquipmentChange:
    outcome = put(database, site, [], [given_id], dry_run)
    if not outcome.removed:
        raise NotFoundError(f"{given_id!r} is not listed: GET /v1/admin/sites/{site.id}/equipment gives the list")
    return outcome


def apply(change: Change, rows: Rows, remove: Collection[str] | None, overwrite: bool = True) -> EquipmentChange:
    geometry = change.current_site().geometry
    old, given = {entry.id: entry for entry in geometry.equipment}, _checked_with_zones(change, geometry, rows)
    if not overwrite:
        given = {name: entry for name, entry in given.items() if name not in old}
    gone = old.keys() if remove is None else set(map(canonical_id, remove))
    if remove and (both := gone & given.keys()):
        raise InvalidInputError(f"{min(both)!r} is both put and removed: leave it out of one")
    new = {name: entry for name, entry in old.items() if name not in gone} | given
    if len(new) > MAX_EQUIPMENT:
        raise InvalidInputError(f"this makes {len(new):,} entries, and a site lists at most {MAX_EQUIPMENT:,}")
    _store(change, new.values())
    if _places(new) != _places(old):
        # Whatever the settings, no model goes on answering from a list that is gone.
        change.equipment_moved(EQUIPMENT_CHANGED, urgent=not new)
    return EquipmentChange(
        change.warnings,
        added=len(new.keys() - old.keys()),
        changed=sum(entry != old.get(name, entry) for name, entry in new.items()),
        removed=len(old.keys() - new.keys()),
        listed=len(new),
    )


def follow_zones(change: Change, names: Collection[str]) -> int:
    """For zones that move, or change their name. Gives the number of entries that have no other place."""
    listed = equipment.every(change.connection, change.before.pk) if names else []
    if count := sum(entry.zone in names and equipment.floor_of(entry) is None for entry in listed):
        change.equipment_moved("a zone with equipment changed")
    return count


def relabel(change: Change, old: str, new: str | None) -> None:
    """Follows a zone to its new name. Without one, the entries that have no other place go."""
    listed = equipment.every(change.connection, change.before.pk)
    if any(entry.zone == old for entry in listed):
        listed = [replace(entry, zone=new) if entry.zone == old else entry for entry in listed]
        placed = [entry for entry in listed if entry.zone or equipment.floor_of(entry) is not None]
        equipment.replace(change.connection, change.before.pk, placed)


def checked(geometry: Geometry, rows: Rows, spelled: Callable[[str], str]) -> dict[str, Equipment]:
    """By canonical id, with each zone as it is `spelled` in the site."""
    entries: dict[str, Equipment] = {}
    first_rows: dict[str, str] = {}
    for row, entry in rows:
        try:
            name = canonical_id(entry.id.strip())
            if holds_key(entry.name or ""):
                raise InvalidInputError("its name is a device's secret key: give it another")
            if name in first_rows:
                raise InvalidInputError(f"{first_rows[name]} has the same id: list each once")
            _check_place(geometry, entry)
            entries[name], first_rows[name] = replace(entry, id=name, zone=entry.zone and spelled(entry.zone)), row
        except InvalidInputError as error:
            raise InvalidInputError(f"{row} ({without_keys(entry.id)[:_SHOWN_ID_CHARS]!r}): {error}") from None
    return entries


def _checked_with_zones(change: Change, geometry: Geometry, rows: Rows) -> dict[str, Equipment]:
    """Adds the zones that the site lacks, as names."""
    names = ZoneNames(change.connection, change.before.pk, {entry.zone for _, entry in rows if entry.zone})

    def spelled(name: str) -> str:
        if zone := names.resolve(name):
            return zone.name
        raise InvalidInputError(NO_ROOM)

    entries = checked(geometry, rows, spelled)
    zones.put(change.connection, change.before.pk, names.added, defined=False)
    return entries


def _check_place(geometry: Geometry, entry: Equipment) -> None:
    place = Location(x=entry.x, y=entry.y, lat=entry.lat, lon=entry.lon, zone=entry.zone)
    if place == Location():
        raise InvalidInputError("it has no place: give `x` and `y`, `lat` and `lon`, or a `zone`")
    geometry.check(place)


def _store(change: Change, entries: Collection[Equipment]) -> None:
    connection, site_pk = change.connection, change.before.pk
    before = {equipment.floor_of(entry) for entry in equipment.every(connection, site_pk)}
    equipment.replace(connection, site_pk, entries)
    floors = {floor for entry in entries if (floor := equipment.floor_of(entry)) is not None}
    layout.add_floors(connection, site_pk, floors)
    if before - floors - {None}:
        layout.remove_unused_floors(connection, site_pk)
    zones.remove_unused(connection, site_pk)


def _places(entries: Mapping[str, Equipment]) -> dict[str, Equipment]:
    return {name: replace(entry, name=None) for name, entry in entries.items()}
