"""The features in a GeoJSON file, or in a zip archive of them, as IMDF is."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Annotated, Any, NamedTuple

import msgspec
import shapely
from msgspec import Meta, Struct

from app.formats.json_limits import within_limits
from app.formats.notes import quoted
from app.formats.source import Source
from app.formats.zip_files import open_zip
from hereabouts.errors import InvalidInputError, TooLargeError
from hereabouts.wire.faults import field_fault
from hereabouts.wire.fields import MAX_BODY_BYTES
from hereabouts.wire.geojson import MAP_SUFFIXES, Units
from hereabouts.wire.sites import GeoOrigin

# Ten for each zone that a site may have, since an archive also holds doors, fixtures and signs.
MAX_FEATURES = 100_000
MAX_ARCHIVE_FILES = 1_000

_TOO_LARGE = "import it a floor at a time"
_OFFSET = re.compile(r" \(byte (\d+)\)")
_ADVICE = "save the layer as GeoJSON"
# Beyond this, squares of coordinates lose their meaning. No map's unit comes near it.
_Point = Annotated[list[Annotated[float, Meta(ge=-1e12, le=1e12)]], Meta(min_length=2)]


class _Polygon(Struct, tag="Polygon"):
    coordinates: list[list[_Point]]


class _MultiPolygon(Struct, tag="MultiPolygon"):
    coordinates: list[list[list[_Point]]]


class _Line(Struct, tag="LineString"):
    coordinates: list[_Point]


class _Lines(Struct, tag="MultiLineString"):
    coordinates: list[list[_Point]]


class _Dot(Struct, tag="Point"):
    pass


class _Dots(Struct, tag="MultiPoint"):
    pass


class _Group(Struct, tag="GeometryCollection"):
    geometries: "list[_Geometry]"


_Geometry = _Polygon | _MultiPolygon | _Line | _Lines | _Dot | _Dots | _Group


class _Feature(Struct):
    geometry: _Geometry | None
    properties: dict[str, Any] | list[Any] | None = None  # PHP writes an empty object as []
    id: Any = None
    feature_type: str | None = None


class Header(NamedTuple):
    """What a file says of its coordinates."""

    system: str | None  # from `crs`, which GeoJSON had before RFC 7946
    units: Units | None  # this and `origin` are in maps that the service wrote
    origin: GeoOrigin | None


@dataclass(frozen=True, slots=True)
class Feature:
    label: str  # where it stands, for a message
    id: str
    imdf_type: str | None
    properties: dict[str, Any]  # by their names in lower case
    polygons: list[shapely.Polygon]
    header: Header

    @contextmanager
    def blamed(self, cure: str = "") -> Iterator[None]:
        try:
            yield
        except InvalidInputError as error:
            raise InvalidInputError(f"{self.label}: {error}{cure}") from None


def read_features(data: bytes, encoding: str | None) -> list[Feature]:
    files = _unzipped(data) if data.startswith(b"PK") else {"": Source("", data).read(MAX_BODY_BYTES, _TOO_LARGE)}
    texts = {name: "".join(Source(name, content, encoding).lines(MAX_BODY_BYTES)) for name, content in files.items()}
    within_limits("".join(texts.values()))
    features: list[Feature] = []
    for name, text in texts.items():
        place = f"{quoted(name)}: " if name else ""
        try:
            for number, (item, header) in enumerate(_items(_documents(text), is_alone=not name), 1):
                if len(features) == MAX_FEATURES:
                    raise TooLargeError(f"the map has over {MAX_FEATURES:,} features: {_TOO_LARGE}")
                features.append(_feature(item, header, place, number))
        except InvalidInputError as error:
            raise InvalidInputError(f"{place}{error}") from None
        except RecursionError:
            raise InvalidInputError(f"{place}the JSON is nested too deeply") from None
    return features


def _unzipped(data: bytes) -> dict[str, bytes]:
    try:
        with open_zip(io.BytesIO(data)) as archive:
            paths = ((PurePosixPath(entry.filename), entry) for entry in archive.infolist())
            # macOS adds a hidden twin of each file.
            entries = [each for path, each in paths if path.suffix.lower() in MAP_SUFFIXES and path.name[0] != "."]
            if not entries:
                raise InvalidInputError(f"the archive holds no .geojson file: {_ADVICE}")
            if len(entries) > MAX_ARCHIVE_FILES or sum(entry.file_size for entry in entries) > MAX_BODY_BYTES:
                limits = f"{MAX_ARCHIVE_FILES:,} files or {MAX_BODY_BYTES // 2**20} MiB"
                raise TooLargeError(f"the archive holds over {limits} of GeoJSON: {_TOO_LARGE}")
            return {entry.filename: archive.open(entry).read(entry.file_size) for entry in entries}
    # RuntimeError is for a password, or an unknown compression.
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError, RuntimeError):
        raise InvalidInputError("the zip archive is damaged, cut off or has a password: pack it again") from None


def _documents(text: str) -> list[Any]:
    """One, or a sequence of them, with RFC 8142's separators or without."""
    if not text.strip():
        raise InvalidInputError("the file is empty")
    try:
        return msgspec.json.Decoder().decode_lines(text.replace("\x1e", " "))
    except msgspec.DecodeError as error:
        cause = _OFFSET.sub(lambda at: f", in line {len(text.encode()[: int(at[1]) + 1].splitlines())}", str(error))
        raise InvalidInputError(f"this is not valid JSON ({cause}): look for a cut or a typo, or {_ADVICE}") from None


def _items(documents: list[Any], is_alone: bool) -> Iterator[tuple[Any, Header]]:
    for document in documents:
        if isinstance(document, list):
            yield from _items(document, is_alone)
        elif not isinstance(document, dict) or "type" not in document:
            if is_alone:  # an archive also has a manifest
                raise InvalidInputError(f"this JSON is no GeoJSON, which has a `type`: {_ADVICE}")
        elif document["type"] == "Topology":
            raise InvalidInputError(f"this is TopoJSON: {_ADVICE}")
        elif document["type"] != "FeatureCollection":
            yield document if document["type"] == "Feature" else {"geometry": document}, _header(document)
        elif isinstance(features := document.get("features"), list):
            header = _header(document)
            yield from ((feature, header) for feature in features)
        else:
            raise InvalidInputError(f"the FeatureCollection has no list of `features`: {_ADVICE}")


def _header(document: dict[str, Any]) -> Header:
    match document:
        case {"crs": {"properties": {"name": str(system)}}}:
            return Header(system, None, None)
        case {"crs": {"properties": {"code": code}}}:
            return Header(f"EPSG:{code}", None, None)
    try:
        units = msgspec.convert(document.get("units"), Units)
        return Header(None, units, msgspec.convert(document.get("origin"), GeoOrigin | None))
    except msgspec.ValidationError:  # other programs use these words too
        return Header(None, None, None)


def _feature(item: Any, header: Header, place: str, number: int) -> Feature:
    try:
        # Some tools put numbers in quotes.
        read = msgspec.convert(item, _Feature, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInputError(f"feature {number} is not GeoJSON: {field_fault(error, _Feature, 'it')}") from None
    given = read.properties if isinstance(read.properties, dict) else {}
    properties = {name.strip().lower(): value for name, value in given.items()}
    polygons = [_polygon(rings) for rings in _areas(read.geometry) if rings and _encloses(rings[0])]
    return Feature(f"{place}feature {number}", str(read.id), read.feature_type, properties, polygons, header)


def _areas(geometry: _Geometry | None) -> Iterator[list[list[_Point]]]:
    match geometry:
        case _Polygon():
            yield geometry.coordinates
        case _MultiPolygon():
            yield from geometry.coordinates
        # Rooms that come from CAD drawings are closed lines.
        case _Line(line) if line[:1] == line[-1:]:
            yield [line]
        case _Lines(lines):
            yield from (rings for line in lines for rings in _areas(_Line(line)))
        case _Group(members):
            yield from (rings for member in members for rings in _areas(member))


def _encloses(ring: list[_Point]) -> bool:
    return len({(x, y) for x, y, *_ in ring}) >= 3


def _polygon(rings: list[list[_Point]]) -> shapely.Polygon:
    shell, *holes = ([point[:2] for point in ring] for ring in rings if _encloses(ring))
    return shapely.Polygon(shell, holes)
