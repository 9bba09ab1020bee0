"""Which of a site's zones each imported shape is. A map may have a dozen toilets, and each needs a name of its own."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count

import shapely
from msgspec.structs import replace

from app.positioning.zone_names import folded, numbered
from hereabouts.wire.sites import Zone

_NUMBER = re.compile(r" \(\d+\)$")
# Of the smaller one's area. Neighbours that were drawn by hand overlap a little.
_SAME_PLACE = 0.3
# No room has more neighbours of its own name. It bounds the work on a heap of copies.
_MAX_COMPARED = 32


def assign(shapes: Sequence[Zone], drawn: Sequence[Zone], replaceable: Collection[str]) -> list[Zone]:
    """The shapes under names that differ.

    One that lies where a `drawn` zone of its name does, numbered or not, is that zone. So importing a map again
    renames nothing. No other takes a drawn zone's name, unless that is `replaceable`.
    """
    ordered = sorted(shapes, key=lambda zone: (zone.floor, -round(_polygon(zone).area, 2), zone.polygon))
    names = dict(_recognised(ordered, drawn))
    taken = {folded(name) for name in (*names.values(), *(zone.name for zone in drawn if zone.name not in replaceable))}
    for n, zone in enumerate(ordered):
        if n not in names and folded(zone.name) not in taken:
            names[n] = zone.name
            taken.add(folded(zone.name))
    # A number that is given up may be in an alert or a history, where it meant another place.
    taken |= {folded(zone.name) for zone in drawn}
    numbers: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(2))
    for n, zone in enumerate(ordered):
        if n not in names:
            candidates = (numbered(zone.name, number) for number in numbers[folded(zone.name)])
            names[n] = next(name for name in candidates if folded(name) not in taken)
            taken.add(folded(names[n]))
    return [replace(zone, name=names[n]) for n, zone in enumerate(ordered)]


def _recognised(shapes: Sequence[Zone], drawn: Sequence[Zone]) -> Iterator[tuple[int, str]]:
    """The index of each shape that is a drawn zone, with that zone's name."""
    groups: defaultdict[tuple[int, str], tuple[list[int], list[Zone]]] = defaultdict(lambda: ([], []))
    for n, zone in enumerate(shapes):
        groups[_family(zone)][0].append(n)
    for zone in drawn:
        groups[_family(zone)][1].append(zone)
    for indices, namesakes in groups.values():
        if not (indices and namesakes):
            continue
        new, old = [_polygon(shapes[n]) for n in indices], list(map(_polygon, namesakes))
        tree, fits = shapely.STRtree(old), []
        for n, polygon in zip(indices, new, strict=True):
            for o in tree.query(polygon)[:_MAX_COMPARED]:
                shared, name = polygon.intersection(old[o]).area, namesakes[o].name
                if shared >= _SAME_PLACE * min(polygon.area, old[o].area):
                    fits.append((-shared / (polygon.area + old[o].area - shared), name != shapes[n].name, n, name))
        found: dict[int, str] = {}
        used: set[str] = set()
        for *_, n, name in sorted(fits):
            if n not in found and name not in used:
                found[n] = name
                used.add(name)
        yield from found.items()


def _family(zone: Zone) -> tuple[int, str]:
    """What a name shares with its numbered forms, in which a long one is cut."""
    return zone.floor, folded(numbered(_NUMBER.sub("", zone.name), 0))


def _polygon(zone: Zone) -> shapely.Polygon:
    return shapely.Polygon(zone.polygon)
