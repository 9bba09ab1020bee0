"""Accounts for each row of a file, for the commands that answer row by row."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from app.formats.notes import Notes
from hereabouts.wire.reports import Report
from hereabouts.wire.walks import Walk


class FileRow(NamedTuple):
    """It has an `item`, or else the `reason` why it has none."""

    file: str  # within a folder, and otherwise empty
    line: int | None  # None where an item takes many lines, or a whole file
    id: str | None  # the file's own, or else the one that an import would store
    item: Report | Walk | None = None
    reason: str | None = None


class RowNotes(Notes):
    """Give these to a reader, and its items to `rows`."""

    def __init__(self) -> None:
        super().__init__()
        self._waiting: deque[FileRow] = deque()
        self._by_row = False
        self._line: int | None = None
        self._name: str | None = None
        self._faulty = False  # the row at hand is waiting as one that was left out

    def rows(self, items: Iterator[Report | Walk]) -> Iterator[FileRow]:
        """The items and the rows that were left out between them, in the file's order."""
        for _ in items:
            while self._waiting:
                yield self._waiting.popleft()
        yield from self._waiting

    def begin_row(self, line: int, name: str | None = None) -> None:
        self._line, self._name, self._faulty = line, name or None, False

    def follow(self, items: Iterator[Report | Walk], by_row: bool) -> Iterator[Report | Walk]:
        self._by_row = by_row
        try:
            for item in items:
                if self._faulty:
                    self._waiting.pop()  # the fault cost only one of its readings
                self._waiting.append(FileRow(self.file, self._line, self._name or item.id, item))
                yield item
        finally:
            self._by_row, self._line, self._name, self._faulty = False, None, None, False

    def leave_out(self, what: str, reason: str, line: int) -> None:
        super().leave_out(what, reason, line)
        self._lose(line, reason)

    def _record(self, line: int | None, error: Exception) -> None:
        super()._record(line, error)
        if line is not None:
            self._lose(line, str(error))

    def _lose(self, line: int, reason: str) -> None:
        if not self._by_row:
            return
        if line != self._line:  # too damaged to be split into its columns
            self.begin_row(line)
        if not self._faulty:
            self._waiting.append(FileRow(self.file, line, self._name, reason=reason))
            self._faulty = True
