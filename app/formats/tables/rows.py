"""Delimited text as numbered rows of cells."""

import csv
from collections.abc import Iterator

from clevercsv import Detector

from app.formats.source import Source
from hereabouts.errors import InvalidInputError

Row = tuple[int, list[str]]

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
# Enough to outweigh a title. The detector is slow, so it gets no more.
_SNIFFED_LINES = 40


def find_separator(source: Source) -> str:
    if source.separator:
        return source.separator
    sample = "\n".join(source.opening.split("\n")[:_SNIFFED_LINES]).replace("\0", "")
    dialect = Detector().detect(sample, delimiters=list(SEPARATORS), method="consistency")
    return str(dialect.delimiter) if dialect and dialect.delimiter else ","


def read_rows(source: Source, separator: str) -> Iterator[Row]:
    """Each row that holds anything, with the line on which it starts."""
    reader = csv.reader(source.lines(), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and any(_holds_rows(cell, separator, len(cells)) for cell in cells):
                raise csv.Error("a cell runs on over the next rows")
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInputError(f"line {line}: {error}: look there for a quote that is never closed") from None


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    return any(line.count(separator) >= max(width - 1, 1) for line in cell.split("\n")[1:])
