"""Delimited text as numbered rows of cells."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice

from app.formats.source import Source
from hereabouts.errors import InvalidInputError

Row = tuple[int, list[str]]

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
# Enough to outweigh a title. The detector is slow, so it gets no more.
_SNIFFED_LINES = 40
_MAX_LINES_OF_ROW = 100


def find_separator(source: Source) -> str:
    if source.separator:
        return source.separator
    from clevercsv import Detector  # it takes a fifth of a second to load, which other formats are spared

    sample = "\n".join(source.opening.split("\n")[:_SNIFFED_LINES]).replace("\0", "")
    dialect = Detector().detect(sample, delimiters=list(SEPARATORS), method="consistency")
    return str(dialect.delimiter) if dialect and dialect.delimiter else ","


def read_rows(source: Source, separator: str) -> Iterator[Row]:
    """Each row that holds anything, with the line on which it starts."""
    lines, line = source.lines(), 1
    ahead: deque[str] = deque()
    while text := ahead.popleft() if ahead else next(lines, ""):
        cells = _split(text.removesuffix("\n") + "\n", separator, line)
        last = line
        if cells and cells[-1].endswith("\n"):  # a quote is open
            ahead.extend(islice(lines, _MAX_LINES_OF_ROW - len(ahead)))
            cells, more = _row_over_lines(text, ahead, separator) or (_split(text, separator, line, quote=None), 0)
            for _ in range(more):
                ahead.popleft()
            last += more
        if any(map(str.strip, cells)):
            yield line, cells
        line = last + 1


def _split(text: str, separator: str, line: int, quote: str | None = '"') -> list[str]:
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True, quotechar=quote))
    except csv.Error as error:
        raise InvalidInputError(f"line {line}: {error}: look there for a missing separator") from None


def _row_over_lines(text: str, ahead: deque[str], separator: str) -> tuple[list[str], int] | None:
    """Its cells, and how many further lines it takes. None where the quote is only part of a name."""
    reader = csv.reader(chain([text], ahead), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    lines = islice(chain([text], ahead), reader.line_num)
    whole_rows = sum(line.count(separator) >= max(len(cells) - 1, 1) for line in lines)
    return None if whole_rows > 1 else (cells, reader.line_num - 1)
