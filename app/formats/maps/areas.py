"""What each feature is: a zone, part of a floor's outline, or neither. And its name and floor."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from app.formats import values
from app.formats.maps.features import Feature
from app.formats.maps.options import MapOptions
from app.formats.notes import MAX_LISTED, Notes, quoted
from app.formats.tables.places import floor_number
from app.positioning.zone_names import folded
from hereabouts.errors import InvalidInputError

UNNAMED = "Zone"

_NAMES = ("name", "zone", "title", "label", "room", "room_name", "roomname", "ref", "alt_name")
# As the Indoor Location Competition's maps count, the ground floor is 1.
_COUNTED_FROM_ONE = "floor_num"
_FLOORS = ("floor", "ordinal", "level", "storey", "story", "floor_number", _COUNTED_FROM_ONE)
_KINDS = ("kind", "type", "category", "indoor", "feature_type")
_OUTLINES = ("floor", "level", "outline")
# What drawing tools add to a shape by themselves.
_STYLES = ("fill", "fill-opacity", "stroke", "stroke-opacity", "stroke-width")
# The types that remain are levels, units, sections, kiosks and geofences.
_IMDF_NO_AREAS = (
    *("address", "amenity", "anchor", "building", "detail", "fixture", "footprint"),
    *("occupant", "opening", "relationship", "venue"),
)


@dataclass(frozen=True, slots=True)
class Area:
    feature: Feature
    name: str | None  # None for an outline
    floors: list[int]  # a lift has several


def areas_in(features: Sequence[Feature], options: MapOptions, notes: Notes) -> list[Area]:
    shaped = list(_shaped(features, notes))
    if not shaped:
        raise InvalidInputError("the map has no polygon that could be a zone or a floor's outline")
    outlines = [(each, None) for each in shaped if options.outline or _is_outline(each)]
    rooms = [each for each in shaped if not (options.outline or _is_outline(each))]
    named: list[tuple[Feature, str | None]] = [*outlines, *_named(rooms, features, options, notes)]
    floors = _floors([feature for feature, _ in named], features, options, notes)
    return [Area(feature, name, own) for (feature, name), own in zip(named, floors, strict=True)]


def _shaped(features: Sequence[Feature], notes: Notes) -> Iterator[Feature]:
    for feature in features:
        if feature.imdf_type not in _IMDF_NO_AREAS:
            if feature.polygons:
                yield feature
            else:
                notes.count("Features left out because they are no polygons")


def _is_outline(feature: Feature) -> bool:
    kinds = [feature.imdf_type] if feature.imdf_type else [feature.properties.get(name) for name in _KINDS]
    return any(isinstance(kind, str) and kind.lower() in _OUTLINES for kind in kinds)


def _occupants(features: Sequence[Feature]) -> dict[str, str]:
    """In IMDF a shop's name is its occupant's, which points to an anchor, which points to the unit."""
    units = {each.id: _text(each.properties.get("unit_id")) for each in features if each.imdf_type == "anchor"}
    occupants = (each.properties for each in reversed(features) if each.imdf_type == "occupant")
    return {unit: _text(each.get("name")) for each in occupants if (unit := units.get(_text(each.get("anchor_id"))))}


def _named(
    rooms: Sequence[Feature], features: Sequence[Feature], options: MapOptions, notes: Notes
) -> Iterator[tuple[Feature, str]]:
    wanted = [_property(name, features) for name in options.name_from] or _NAMES
    occupants = _occupants(features)

    def name_of(room: Feature) -> str:
        given = room.properties | {"name": _text(room.properties.get("name")) or occupants.get(room.id)}
        return next(filter(None, (_text(given.get(each)) for each in wanted)), "")

    names = [name_of(room) for room in rooms]
    if rooms and not any(names):
        if candidates := _listed(name for name in _filled(rooms) if name not in (*_FLOORS, *_STYLES)):
            raise InvalidInputError(f"no shape has a name: give --name-from with one of {candidates}, or --outline")
        notes.remark(f"No shape has a name, so each is called {UNNAMED}")
        names = [UNNAMED] * len(rooms)
    skipped = set(map(folded, options.skip))
    for room, name in zip(rooms, names, strict=True):
        if not name:
            notes.count("Shapes left out because they have no name (--name-from takes other properties)")
        elif folded(name) in skipped:
            notes.count("Shapes left out by --skip")
        else:
            with room.blamed():
                name = values.name(name)
            yield room, name


def _floors(
    wanted: Sequence[Feature], features: Sequence[Feature], options: MapOptions, notes: Notes
) -> list[list[int]]:
    sources = [_property(options.floor_from, features)] if options.floor_from else _FLOORS
    levels = {each.id: each for each in features if each.imdf_type == "level"}
    given = [_floor_texts(each, sources, levels) for each in wanted]
    spellings = {text for texts in given for text in texts}
    # A floor that is given settles a file of one, whatever that calls it.
    if options.floor is not None and len(spellings) <= 1:
        return [[options.floor]] * len(wanted)
    if any(source == "level_id" for source, _ in spellings):
        raise InvalidInputError(
            "the shapes give their floors by `level_id`: import the whole IMDF archive with its level.geojson"
            + ", or give --floor" * (len(spellings) == 1)
        )
    floors = []
    for feature, texts in zip(wanted, given, strict=True):
        with feature.blamed(", or give --floor or --floor-from"):
            floors.append(sorted({_floor(source, text, notes) for source, text in texts}))
    known = sorted({floor for each in floors for floor in each})
    if options.floor is not None or len(known) <= 1:
        default = options.floor if options.floor is not None else known[0] if known else 0
        if not known:
            notes.remark("The map names no floor, so it is imported as floor 0; --floor says otherwise")
        return [each or [default] for each in floors]
    if [] in floors:
        label = wanted[floors.index([])].label
        raise InvalidInputError(f"{label} names no floor, and the map has {len(known)}: fill it in, or give --floor")
    return floors


def _floor_texts(feature: Feature, sources: Sequence[str], levels: dict[str, Feature]) -> list[tuple[str, str]]:
    """Each floor as it is written, with the property that holds it."""
    for source in sources:
        if texts := _texts(feature.properties.get(source)):
            return [(source, text) for text in texts]
    ids = _texts(feature.properties.get("level_id") or feature.properties.get("level_ids"))
    found = (_floor_texts(levels[each], sources, {}) if each in levels else [("level_id", each)] for each in ids)
    return [text for texts in found for text in texts[:1]]


def _floor(source: str, text: str, notes: Notes) -> int:
    floor = floor_number(text)
    if source == _COUNTED_FROM_ONE and floor > 0:
        notes.remark(f"`{source}` {floor} is imported as floor {floor - 1}, as its walks are; --floor says otherwise")
        return floor - 1
    return floor


def _property(name: str, features: Sequence[Feature]) -> str:
    filled = _filled(features)
    if (plain := name.strip().lower()) not in filled:
        raise InvalidInputError(f"no shape has the property {quoted(name)}: they have {_listed(filled) or 'none'}")
    return plain


def _filled(features: Sequence[Feature]) -> list[str]:
    return list(dict.fromkeys(name for each in features for name, value in each.properties.items() if _text(value)))


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, islice(names, MAX_LISTED)))


def _texts(value: Any) -> list[str]:
    """OpenStreetMap parts several with semicolons."""
    parts = value if isinstance(value, list) else _text(value).split(";")
    return [text for part in parts if (text := _text(part))]


def _text(value: Any) -> str:
    match value:
        case str():
            return value.strip()
        case bool():
            return ""
        case int() | float():
            return str(value).removesuffix(".0")
        case dict():  # IMDF's labels, by language
            return next((text.strip() for text in value.values() if isinstance(text, str)), "")
    return ""
