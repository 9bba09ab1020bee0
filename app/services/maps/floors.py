"""Removing a floor. Reports and plans make floors, so a slip in either leaves one that does not exist."""

from msgspec.structs import replace

from app.services import equipment, erasure, losses
from app.services.forgetting import Change, changing
from app.services.maps import zones
from app.services.site import Site
from app.storage import layout, reports, stays, tags
from app.storage import zones as stored_zones
from app.storage.database import Database
from app.storage.equipment import floor_of
from app.storage.selections import report_conditions
from hereabouts.errors import ConflictError, NotFoundError
from hereabouts.wire.jobs import Erasure
from hereabouts.wire.reports import Location
from hereabouts.wire.selections import Selection


def remove(database: Database, site: Site, floor: int, with_contents: bool, dry_run: bool) -> Erasure:
    selection = Selection(floor=floor)
    with changing(database, site, dry_run) as change:
        connection = change.connection
        known = [each for each in layout.floors_of(connection, site.pk) if each.floor == floor]
        contents = {"report": reports.count(connection, site.pk, *report_conditions(site.pk, selection))}
        removal = erasure.take_back_within(change, selection, dry_run or not with_contents)
        contents |= _clear(change, floor)
        if not (known or any(contents.values())):
            raise NotFoundError(f"there is no floor {floor}: GET /v1/admin/sites/{site.id}/floors lists them")
        if any(contents.values()) and not (with_contents or dry_run):
            raise ConflictError(f"floor {floor} holds {losses.listed(contents)}: add contents=true to delete those too")
        drawn = {"plan": sum(bool(each.plan) for each in known), "outline": sum(bool(each.outline) for each in known)}
        if any((going := drawn | contents).values()):
            change.warnings.append(f"Floor {floor} goes for good, with {losses.listed(going)}.")
        layout.remove_floor(connection, site.pk, floor)
    return erasure.scrubbed(database, removal, change)


def _clear(change: Change, floor: int) -> dict[str, int]:
    """Takes all but the reports off the floor, and counts it."""
    connection, site = change.connection, change.current_site()
    drawn = [zone.name for zone in stored_zones.every(connection, site.pk) if zone.polygon and zone.floor == floor]
    listed = [entry.id for entry in site.geometry.equipment if floor_of(entry) == floor]
    fixed = [each for each in site.tags.by_device.values() if _lies_on(each.tag.location, floor)]
    if listed:
        equipment.apply(change, [], listed)
    for name in drawn:
        zones.remove_within(change, name)
    tags.put(connection, site.pk, [(replace(each.tag, location=None), each.irk) for each in fixed])
    stays.remove(
        connection, site.pk, [each for each in stays.find(connection, site.pk) if _lies_on(each.location, floor)]
    )
    return {"zone outline": len(drawn), "equipment listing": len(listed), "fixed tag's place": len(fixed)}


def _lies_on(place: Location | None, floor: int) -> bool:
    return place is not None and (place.x is not None or place.lat is not None) and (place.floor or 0) == floor
