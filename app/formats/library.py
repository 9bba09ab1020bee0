"""The field's matrices without headers: row n of `trn01rss.csv`, `trn01crd.csv` and `trn01tms.csv` is one scan.

The UJI library set is written so, and Torres-Sospedra's collection of sets.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice, repeat
from pathlib import Path

from app.formats import values
from app.formats.notes import Notes, quoted
from app.formats.options import ImportOptions
from app.formats.source import Contents, Source
from app.formats.tables.levels import Levels
from app.formats.tables.places import floor_number, within_reach
from app.formats.tables.rows import Row, find_separator, read_rows
from app.formats.tables.table import SAMPLE_ROWS
from app.formats.times import Clock
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Location, Report
from hereabouts.wire.scans import WifiReading

_PART = re.compile(r"(?P<set>(?:.*[_-])?(?:trn|tst)\d*)(?P<part>rss|crd|tms|ids)\.csv(?:\.gz|\.xz)?", re.IGNORECASE)

NO_TIME: Row = 0, [""]


def library_set(name: str) -> str | None:
    """The set that a file of this name belongs to, such as `trn01`."""
    match = _PART.fullmatch(name)
    return match["set"].lower() if match else None


def read_library(source: Source, options: ImportOptions, notes: Notes) -> Contents:
    parts = _parts(source)
    levels, places = (read_rows(parts[part], find_separator(parts[part])) for part in ("rss", "crd"))
    times = read_rows(parts["tms"], find_separator(parts["tms"])) if "tms" in parts else repeat(NO_TIME)
    description = "Matrices without headers: rss (columns named WAP001 and on), crd (places) and any tms (times)"
    return Contents(description, reports_of(zip(levels, places, times, strict=False), options, notes), by_row=True)


def _parts(source: Source) -> dict[str, Source]:
    if source.folder is None:
        raise InvalidInputError("this is one of a set of rss and crd files: give their folder to `hereabouts import`")
    paths: dict[str, Path] = {
        match["part"].lower(): path
        for path in sorted(source.folder.iterdir(), reverse=True)
        if (match := _PART.fullmatch(path.name)) and match["set"].lower() == library_set(source.name)
    }
    for part in ("rss", "crd"):
        if part not in paths:
            raise InvalidInputError(f"the {part} file of {source.name} is missing: put it in the same folder")
    parts = {part: Source(path.name, path, source.encoding) for part, path in paths.items() if part != "ids"}
    # Rows pair up by position alone, so one lost row would move every scan after it.
    lengths = {part.name: sum(1 for line in part.lines() if line.strip(',;" \t\n')) for part in parts.values()}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise InvalidInputError(f"the files must have the same number of rows, but {counts}")
    return parts


def reports_of(rows: Iterator[tuple[Row, Row, Row]], options: ImportOptions, notes: Notes) -> Iterator[Report]:
    sample = list(islice(rows, SAMPLE_ROWS // 10))
    clock = Clock(options, notes)
    levels = Levels((cell for (_, cells), *_ in sample for cell in cells), options.not_heard, notes)
    names: list[str] = []
    for (line, cells), (_, place), (_, time) in chain(sample, rows):
        notes.begin_row(line)
        notes.rows_read += 1
        stamp = " ".join(time).strip()
        names = names or [f"WAP{column:03}" for column in range(1, len(cells) + 1)]
        try:
            if len(cells) != len(names):
                raise InvalidInputError(f"the row has {len(cells)} levels and the first has {len(names)}: even them up")
            if len(place) != len(sample[0][1][1]):
                raise InvalidInputError("the place has another number of values than the first row's: even them up")
            location, moment = _location(place, options), clock.read(stamp)
            if moment is None and stamp:
                raise InvalidInputError(f"{quoted(stamp)} is no time: write YYYYMMDDhhmmssSSS")
        except InvalidInputError as error:
            notes.skip(line, error)
            continue
        if wifi := [WifiReading(*heard) for heard in levels.heard(line, names, cells)]:
            yield Report(wifi=wifi, location=location, time=moment)
        else:
            notes.leave_out("Rows left out", "nothing was heard", line)


def _location(cells: list[str], options: ImportOptions) -> Location:
    """From x and y, or x, y and floor, or x, y, height, floor and building."""
    if len(cells) == 4 and not cells[3].strip():  # a separator ends the line
        cells = cells[:3]
    if len(cells) < 2:
        raise InvalidInputError("the place is missing: give x, y and floor")
    decimal_comma = options.decimal_comma or any(map(values.shows_decimal_comma, cells))
    x, y = (values.number(cell, decimal_comma) for cell in cells[:2])
    if options.scale:
        x, y = round(x * options.scale, 9), round(y * options.scale, 9)
    x, y = within_reach(x, y)
    return Location(x=x, y=y, floor=floor_number(cells[:4][-1]) if len(cells) > 2 else None)
