"""An export may draw `Lab` and `lab` in two places. A site takes them for one zone, so the second gets a number."""

from collections.abc import Iterable, Iterator
from itertools import count

from app.positioning.zone_names import folded, numbered
from app.positioning.zones import same_shape
from hereabouts.wire.reports import Report
from hereabouts.wire.sites import Frame, Zone
from hereabouts.wire.walks import Walk


def tell_apart(frame: Frame) -> dict[str, str]:
    """Renames such zones in place, and gives the new name of each."""
    taken, renamed = {folded(zone.name) for zone in frame.zones}, {}
    drawn: dict[str, Zone] = {}
    for zone in (each for each in frame.zones if each.polygon):
        first = drawn.setdefault(folded(zone.name), zone)
        if zone.name != first.name and not same_shape(zone, first):
            free = next(name for number in count(2) if folded(name := numbered(zone.name, number)) not in taken)
            taken.add(folded(free))
            renamed[zone.name] = zone.name = free
    for entry in frame.equipment:
        entry.zone = entry.zone and renamed.get(entry.zone, entry.zone)
    return renamed


def with_zones_renamed(items: Iterable[Report | Walk], renamed: dict[str, str]) -> Iterator[Report | Walk]:
    for item in items:
        if isinstance(item, Report) and (place := item.location) and place.zone in renamed:
            place.zone = renamed[place.zone]
        yield item
