"""What a reader skipped or assumed, in a bounded number of sentences."""

from collections import Counter
from collections.abc import Iterator

from app.formats.options import UnsettledError
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Report
from hereabouts.wire.transmitters import without_keys
from hereabouts.wire.walks import Walk

# A screenful. The rest are counted.
MAX_LISTED = 20
MAX_QUOTED_CHARS = 60


def quoted(value: str) -> str:
    """A piece of a file, short and free of control characters and keys, for a message."""
    value = without_keys(value)
    return repr(value if len(value) <= MAX_QUOTED_CHARS else value[:MAX_QUOTED_CHARS] + "…")


class Notes:
    """Iterates as sentences. `file` is set while a folder is read, so that they name it."""

    def __init__(self) -> None:
        self.file = ""
        self.skipped = 0
        self.faults: list[str] = []
        self.remarks: dict[str, str] = {}  # each with the file that first caused it
        self._counts: Counter[str] = Counter()
        self._first_seen: dict[str, str] = {}

    def remark(self, sentence: str) -> None:
        if len(self.remarks) < MAX_LISTED:
            self.remarks.setdefault(sentence, self.file)

    def count(self, what: str, line: int | None = None) -> None:
        """Count something that may happen on many lines. `what` holds no text from the file."""
        if what not in self._counts:
            self._first_seen[what] = self._where(line)
        self._counts[what] += 1

    def leave_out(self, what: str, reason: str, line: int) -> None:
        """Count a row that is sound, and yet gives no scan."""
        self.count(f"{what} because {reason}", line)

    def begin_row(self, line: int, name: str | None = None) -> None:
        """Where a row is one scan, its reader says which it is at. Only `RowNotes` keeps track."""

    def follow(self, items: Iterator[Report | Walk], by_row: bool) -> Iterator[Report | Walk]:
        """A file's items pass through here, for `RowNotes` to see."""
        return items

    def skip(self, line: int | None, error: Exception) -> None:
        """Record why a line, or with None a whole file, is left out."""
        if isinstance(error, UnsettledError) and line is not None:
            raise InvalidInputError(f"line {line}: {error}") from None
        if line is None:
            self.remarks = {sentence: file for sentence, file in self.remarks.items() if file != self.file}
        self.skipped += 1
        if len(self.faults) < MAX_LISTED:
            self.faults.append(f"{self._where(line)}: {error}")

    def __iter__(self) -> Iterator[str]:
        yield from self.remarks
        for what, count in self._counts.items():
            first = self._first_seen[what]
            yield f"{what}: {count:,}" + (f" (first in {first})" if first else "")
        for fault in self.faults:
            yield f"Skipped {fault}"
        if self.skipped > len(self.faults):
            yield f"Skipped {self.skipped - len(self.faults):,} more"

    def _where(self, line: int | None) -> str:
        return ", ".join(filter(None, [self.file, f"line {line}" if line else ""]))
