"""Reads a file, a folder or an upload of any known format as reports and walks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import msgspec

from app.formats.capture_files import is_capture, read_capture_file
from app.formats.captures import esp32
from app.formats.equipment_files import is_equipment_array, is_equipment_table, read_equipment
from app.formats.identity import identified
from app.formats.json_records import is_json, read_json
from app.formats.library import library_set, read_library
from app.formats.logs.competition import is_trace, read_trace
from app.formats.logs.getsensordata import is_getsensordata, read_getsensordata
from app.formats.matlab import is_matlab, read_matlab
from app.formats.notes import Notes
from app.formats.options import PART_CURE, ImportOptions, UnsettledError
from app.formats.origins import suggested_origin
from app.formats.source import Contents, EquipmentRows, Source, upload
from app.formats.tables.shapes import read_table
from app.formats.tables.workbooks import is_workbook, sheet_of
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Report
from hereabouts.wire.sites import Frame
from hereabouts.wire.walks import Walk

__all__ = ["ImportOptions", "Imported", "read_bytes", "read_path"]

# The suggested origin comes from this many of the first.
_ORIGIN_ITEMS = 25

# Binary formats have a zero byte in their header. A stray one further into a text costs only its own cell.
_BINARY_HEAD_CHARS = 16

_TEST_SET = re.compile(r"(?<![a-z])(tst|test|testing|validation)(rss|crd|tms|ids|data|set)?(?![a-z])", re.IGNORECASE)
_CSI_CELL = re.compile(r'(^|[,;\t|])[" ]?CSI_DATA"?([,;\t|]|$)', re.MULTILINE)

_NOT_READ = {
    (257, b"ustar"): "this is a tar archive: unpack it, and import the folder",
    (4, b"\x15\x03\x15\x20"): "this is a PicoScenes capture: parse it with its toolbox and send `real` and `imag`",
    (0, b"SQLite format 3"): "this is a database: export its scans as CSV, or with FIND3's -dump",
}


@dataclass(frozen=True)
class Imported:
    """`items` is read as it is iterated, and `notes` is complete once it is exhausted."""

    description: str
    items: Iterator[Report | Walk]
    notes: Notes
    frame: Frame | None  # of the site that an export came from
    origin: tuple[float, float] | None  # a suggestion, for a file that has only geographic places
    equipment: EquipmentRows | None = None  # if the file is such a list, and then it has no items


def read_path(path: Path, options: ImportOptions, notes: Notes | None = None) -> Imported:
    notes = notes or Notes()
    if path.is_dir():
        return _imported(_read_folder(path, options, notes), notes)
    return _imported(_read_file(Source(path.name, path, options.encoding), options, notes), notes)


def read_bytes(name: str, data: bytes, options: ImportOptions, notes: Notes | None = None) -> Imported:
    """Read an upload. Nothing on disk is opened, whatever it or its `name` says."""
    notes = notes or Notes()
    return _imported(_read_file(upload(name, data, options.encoding), options, notes), notes)


def _imported(contents: Contents, notes: Notes) -> Imported:
    if listing := contents.equipment:
        return Imported(listing.description, contents.items, notes, None, listing.origin, listing)
    first: list[Report | Walk] = []
    for item in contents.items:
        first.append(item)
        if len(first) == _ORIGIN_ITEMS or isinstance(item, Walk) or item.csi:  # these two are too large to pile up
            break
    if not (first or (contents.frame and (contents.frame.equipment or contents.frame.tags))):
        raise InvalidInputError(_why_empty(notes))
    return Imported(contents.description, chain(first, contents.items), notes, contents.frame, _origin(first))


def _why_empty(notes: Notes) -> str:
    return "; ".join(["there is no scan to import", *(notes.faults[:3] or notes)])


def _read_file(source: Source, options: ImportOptions, notes: Notes) -> Contents:
    contents = _by_format(source, options, notes)
    items = identified(_completed(item, options) for item in contents.items)
    return contents._replace(items=notes.follow(items, contents.by_row))


def _by_format(source: Source, options: ImportOptions, notes: Notes) -> Contents:
    for (offset, magic), cure in _NOT_READ.items():
        if source.head.startswith(magic, offset):
            raise InvalidInputError(cure)
    if is_matlab(source):
        return read_matlab(source, options, notes)
    if is_workbook(source):
        source = sheet_of(source, options, notes)
    if not source.opening.strip():
        raise InvalidInputError("the file is empty")
    if source.separator:
        return _read_any_table(source, options, notes)
    if is_equipment_array(source):
        return _listing(source, options, notes)
    if library_set(source.name) and not is_json(source):
        return read_library(source, options, notes)
    if contents := _read_unless_table(source, options, notes):
        if options.scale:
            raise InvalidInputError("--scale is for tables, and this file is none: leave it out")
        return contents
    if "\0" in source.opening[:_BINARY_HEAD_CHARS]:
        raise InvalidInputError(
            "this is neither text nor a known tool's capture: docs/importing.md lists the formats. "
            "For UTF-32, or UTF-16 without a byte order mark, give --encoding"
        )
    return _read_any_table(source, options, notes)


def _read_unless_table(source: Source, options: ImportOptions, notes: Notes) -> Contents | None:
    if is_json(source):
        return read_json(source, notes)
    if is_getsensordata(source):
        return read_getsensordata(source, options, notes)
    if is_trace(source):
        return read_trace(source, options, notes)
    return read_capture_file(source, options) if is_capture(source) else None


def _read_any_table(source: Source, options: ImportOptions, notes: Notes) -> Contents:
    if _CSI_CELL.search(source.opening) and not options.columns:  # as a table, it would give its levels and no CSI
        raise InvalidInputError(f"these rows of an ESP32 are in no known layout: import {esp32.EXPECTED}")
    remarks = notes.remarks.copy()
    try:
        return read_table(source, options, notes)
    except InvalidInputError:
        if not is_equipment_table(source, options):
            raise
    notes.remarks = remarks
    return _listing(source, options, notes)


def _listing(source: Source, options: ImportOptions, notes: Notes) -> Contents:
    if source.is_one_of_many:
        raise InvalidInputError("it is a list of equipment: import it by itself")
    listing = read_equipment(source, options, notes)
    return Contents(listing.description, iter(()), equipment=listing)


def _completed(item: Report | Walk, options: ImportOptions) -> Report | Walk:
    item.device = item.device or options.device
    if isinstance(item, Walk):
        item.floor = options.floor if item.floor is None else item.floor
    elif place := item.location or options.at:
        lacks_floor = options.floor is not None and place.floor is None and place.zone is None
        item.location = msgspec.structs.replace(place, floor=options.floor) if lacks_floor else place
    return item


def _read_folder(folder: Path, options: ImportOptions, notes: Notes) -> Contents:
    paths = _wanted_part(_files(folder), folder, options)
    descriptions: list[str] = []
    frames: list[Frame | None] = []

    def items() -> Iterator[Report | Walk]:
        for path in paths:
            notes.file = path.relative_to(folder).as_posix()
            started = False
            try:
                contents = _read_file(Source(path.name, path, options.encoding, is_one_of_many=True), options, notes)
                for item in contents.items:
                    if not started:
                        started = True
                        descriptions.append(contents.description)
                        frames.append(contents.frame)
                        if contents.frame not in (None, frames[0]):
                            raise InvalidInputError("it is an export with its own origin or zones: import it by itself")
                        if contents.description != descriptions[0]:
                            notes.remark(f"{notes.file}: {contents.description}")
                    yield item
            except InvalidInputError as error:
                # Once part of the file has gone out, it cannot be called skipped.
                if started or isinstance(error, UnsettledError):
                    raise InvalidInputError(f"{notes.file}: {error}") from None
                notes.skip(None, error)

    remaining = items()
    if (first := next(remaining, None)) is None:
        raise InvalidInputError(_why_empty(notes))
    return Contents(f"A folder, whose first file is read as: {descriptions[0]}", chain([first], remaining), frames[0])


def _files(folder: Path) -> list[Path]:
    """The visible files in and below a folder, with one to stand for each set of library files."""
    files: dict[Path, Path] = {}
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts):
            key = path.with_name(library_set(path.name) or path.name)
            if key not in files or "rss" in path.name.lower():
                files[key] = path
    return list(files.values())


def _wanted_part(paths: list[Path], folder: Path, options: ImportOptions) -> list[Path]:
    """A data set's test scans are kept out of its survey, unless they are asked for."""
    tests = {path for path in paths if _TEST_SET.search(path.relative_to(folder).as_posix())}
    kinds = {path.suffix.lower() for path in tests}
    if options.part == "both" or not any(path.suffix.lower() in kinds for path in paths if path not in tests):
        return paths
    if options.part is None:
        raise UnsettledError(f"{min(tests).relative_to(folder)} seems to be a test set, beside a survey: {PART_CURE}")
    return [path for path in paths if (path in tests) == (options.part == "test")]


def _origin(items: list[Report | Walk]) -> tuple[float, float] | None:
    places = [
        place
        for item in items
        for place in ([item.location] if isinstance(item, Report) else item.anchors or item.gnss)
        if place
    ]
    return suggested_origin(places)
