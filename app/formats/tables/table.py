"""A table with its header found and its columns' roles settled."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from app.formats import values
from app.formats.notes import Notes, quoted
from app.formats.options import ImportOptions, UnsettledError
from app.formats.source import Source
from app.formats.tables.headings import MAC_ADDRESS, Heading, assign_roles, listed, read_heading
from app.formats.tables.levels import Levels
from app.formats.tables.rows import SEPARATORS, Row, find_separator, read_rows
from hereabouts.errors import InvalidInputError

# Rows that are looked at before any is read, to see what the columns hold.
SAMPLE_ROWS = 1_000
MAX_SAMPLE_CELLS = 500_000
MAX_COLUMNS = 50_000
MAX_ROWS_ABOVE_HEADER = 30

_NEGATIVE = re.compile(r"\s*[-−]\d[\d.,]*\s*")
_NUMBER = re.compile(r"\s*[-−]?\d[\d.,]*\s*(dBm)?")
_SUMMARIES = frozenset(["total", "totals", "grand total", "sum", "average", "mean"])


class Table:
    def __init__(self, source: Source, options: ImportOptions, notes: Notes) -> None:
        self.source, self.options, self.notes = source, options, notes
        self.separator = find_separator(source)
        self._last_header_line, self._header = self._find_header()
        self.headings = [read_heading(index, cell) for index, cell in enumerate(self._header)]
        self._width = max(heading.index for heading in self.headings if heading.text) + 1
        del self.headings[self._width :]
        self._identities = [_identity(cell) for cell in self._header[: self._width]]
        self._known_identities, self._header_cells = frozenset(self._identities), frozenset(self._header)
        self._read_units()
        assign_roles(self.headings, options.columns)
        self._ignore_opted_out()
        faults = Notes()
        self.sample = [
            cells for _, cells in islice(self.rows(faults), min(SAMPLE_ROWS, MAX_SAMPLE_CELLS // self._width))
        ]
        if not self.sample:
            raise InvalidInputError(faults.faults[0] if faults.faults else "the table has a header and no rows")
        self.used: dict[str, Heading] = {}

    @property
    def layout(self) -> str:
        if self.source.separator:
            return "in a workbook"
        encoding = "" if self.source.opening.isascii() else f"in {self.source.codec}, "
        return f"{encoding}separated by {SEPARATORS[self.separator]}"

    def take(self, role: str) -> Heading | None:
        """The column that plays `role`, which from now on counts as used."""
        candidates = sorted((heading for heading in self.headings if heading.role == role), key=lambda each: each.rank)
        if not candidates:
            return None
        best = [heading for heading in candidates if heading.rank == candidates[0].rank]
        if role == "time" and len(best) > 1:  # beside a written time, a count is usually from the device's start
            best = [each for each in best if not any(map(values.number_or_none, self.sampled(each)))] or best
        if len(best) > 1:
            cure = "rename one" if best[0].text.lower() == best[1].text.lower() else f"give --column {role}=NAME"
            raise InvalidInputError(f"the columns {listed(best[:2])} both give the {role}: {cure}")
        self.used[role] = best[0]
        return best[0]

    def levels(self, columns: Sequence[Heading]) -> Levels:
        sample = (cells[column.index] for cells in self.sample for column in columns)
        return Levels(sample, self.options.not_heard, self.notes, columns)

    def has(self, role: str) -> bool:
        return any(heading.role == role for heading in self.headings)

    def unused(self) -> list[Heading]:
        taken = {heading.index for heading in self.used.values()}
        return [heading for heading in self.headings if heading.text and heading.index not in taken]

    def sampled(self, heading: Heading) -> list[str]:
        """The sample's cells in a column, without the blank ones."""
        return [cells[heading.index] for cells in self.sample if not values.is_blank(cells[heading.index])]

    def holds_addresses(self, heading: Heading) -> bool:
        cells = self.sampled(heading)
        return bool(cells) and all(MAC_ADDRESS.fullmatch(cell.strip()) for cell in cells)

    def rows(self, notes: Notes, pad: bool = False) -> Iterator[Row]:
        """The data rows, each with a cell for every heading. A look ahead passes `notes` that it throws away."""
        width, order = self._width, None
        for line, cells in read_rows(self.source, self.separator):
            if line <= self._last_header_line:
                continue
            first = cells[0].strip()
            if pad and len(cells) == 1:  # a remark
                cells += [""] * (width - 1)
            if cells == self._header:
                width, order = self._width, None
            elif reordered := self._order_under(line, cells):
                width, order = max(reordered) + 1, reordered
            elif not (first.startswith("```") or first.lower().rstrip(":") in _SUMMARIES):
                notes.rows_read += 1
                if len(cells) < width or any(map(str.strip, cells[width:])):
                    cause = f"the row that starts {quoted(first)} has {len(cells)} cells and the header has {width}"
                    notes.skip(line, InvalidInputError(f"{cause}: look for a missing, extra or unquoted separator"))
                else:
                    yield line, ["" if index < 0 else cells[index] for index in order] if order else cells
                continue
            notes.count("Totals, repeated headers and the like left out", line)

    def scan_rows(self) -> Iterator[Row]:
        """The rows of a table that has one for each scan. The notes learn what the table itself calls each."""
        naming = [heading for heading in self.headings if heading.word == "id" and not heading.role]
        naming += [heading for heading in self.headings if heading.role == "scan"]
        column = min(naming, key=lambda heading: heading.rank, default=None)
        for line, cells in self.rows(self.notes):
            self.notes.begin_row(line, cells[column.index].strip() if column else None)
            yield line, cells

    def _find_header(self) -> Row:
        """Of the rows above the first signal level, the one with the most headings that we know."""
        candidates: list[Row] = []
        for line, cells in islice(read_rows(self.source, self.separator), MAX_ROWS_ABOVE_HEADER + 1):
            if len(cells) > MAX_COLUMNS:
                raise InvalidInputError(f"line {line} has more than {MAX_COLUMNS:,} columns: write a row a reading")
            if not any(map(_NEGATIVE.fullmatch, cells)):
                candidates.append((line, cells))
            elif sum(bool(cell.strip()) for cell in cells) > 2:  # two cells may be a setting, such as "Floor,-1"
                if candidates:
                    break
                raise InvalidInputError(f"line {line} holds data: put a row above it that names the columns")
        line, header = max(candidates, key=self.likeness_to_header, default=(0, []))
        known, named = self.likeness_to_header((line, header))
        is_prose = self.separator == " " and known * 2 <= named
        if named < 2 or is_prose:
            raise InvalidInputError("this is no table, export, capture or phone log: see docs/importing.md for formats")
        if line != candidates[0][0]:
            self.notes.remark(f"The header is on line {line}; what stands above it is left out")
        return line, header

    def _ignore_opted_out(self) -> None:
        named = [heading for heading in self.headings if values.opts_out(heading.text)]
        addresses = {values.transmitter(heading.address) for heading in named if heading.address}
        for heading in self.headings if named else ():
            if heading in named or (heading.address and values.transmitter(heading.address) in addresses):
                heading.role = "ignore"
                self.notes.remark("Networks named …_nomap are left out, as their owners ask")

    def _order_under(self, line: int, cells: list[str]) -> list[int] | None:
        """If this row is a further header, where it puts each column of the first. -1 is for one that it lacks."""
        is_shuffled = (
            len(cells) == len(self._header) and cells[0] in self._header_cells and self._header_cells == set(cells)
        )
        if any(map(_NUMBER.fullmatch, cells)) and not is_shuffled:
            return None
        first, again = self._identities, [_identity(cell) for cell in cells]
        places = {name: index for index, name in enumerate(again) if name}
        if len(self._known_identities.intersection(places)) < 2:
            return None
        if again[: len(first)] == first and not any(again[len(first) :]):
            return list(range(len(first)))
        if len(places) < sum(map(bool, again)) or places.keys() - first:
            raise UnsettledError(f"line {line} is a header with other columns: put each part into a file of its own")
        return [places.get(name, -1) for name in first]

    def _read_units(self) -> None:
        """They may stand in the row right below the header."""
        below = (row for row in read_rows(self.source, self.separator) if row[0] > self._last_header_line)
        line, cells = next(below, (0, []))
        texts = [cell.strip(" ()[]").lower() for cell in cells]
        if self.are_units(texts):
            self._last_header_line = line
            self.notes.remark(f"Line {line} is read as the columns' units")
            for heading, unit in zip(self.headings, texts, strict=False):
                heading.unit = heading.unit or ("" if values.is_blank(unit) else unit)

    def are_units(self, texts: list[str]) -> bool:
        """Every row of scans has a digit, or else names a file."""
        below = list(zip(self.headings, texts, strict=False))
        if any(heading.role == "file" and text for heading, text in below) or any(map(str.isdigit, "".join(texts))):
            return False
        return not all(values.is_blank(text) for heading, text in below if heading.role != "zone")

    def likeness_to_header(self, row: Row) -> tuple[int, int]:
        """How many of its cells are headings that we know, and how many hold anything."""
        headings = [read_heading(0, cell) for cell in row[1]]
        known = sum(bool(each.role or each.names_transmitter) for each in headings)
        return known, sum(bool(each.text) for each in headings)


def _identity(cell: str) -> str:
    """Equal for two spellings of one heading."""
    heading = read_heading(0, cell)
    name = values.transmitter(heading.address) if heading.address else heading.word
    return name if heading.unit in ("", "m", "dbm") else f"{name} {heading.unit}"
