"""What a reader skipped or assumed, in a bounded number of sentences."""

from collections import Counter
from collections.abc import Iterator

from app.formats.options import UnsettledError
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
        self.rows_read = 0  # counted by the readers
        self.skipped_rows = 0
        self.skipped_files = 0
        self.skipped = 0  # rows, files and single readings
        self.faults: list[str] = []
        self.remarks: dict[str, str] = {}  # each with the file that first caused it
        self._skipped_readings = 0
        self._counts: Counter[str] = Counter()
        self._first_seen: dict[str, str] = {}
        self._damaged_row = -1  # the last that lost a reading
        self._readings_of_row = 0  # how many it lost

    @property
    def losses(self) -> str:
        """A sentence that counts what was skipped, or nothing."""
        counts = {
            f"{self.rows_read:,} rows": self.skipped_rows,
            "the files": self.skipped_files,
            "the readings": self._skipped_readings,
        }
        lost = " and ".join(f"{count:,} of {whole}" for whole, count in counts.items() if count)
        return lost and f"Skipped {lost}"

    def remark(self, sentence: str) -> None:
        if len(self.remarks) < MAX_LISTED:
            self.remarks.setdefault(sentence, self.file)

    def count(self, what: str, line: int | None = None) -> None:
        """Count something that may happen on many lines. `what` holds no text from the file."""
        if what not in self._counts:
            self._first_seen[what] = self._where(line)
        self._counts[what] += 1

    def leave_out(self, what: str, reason: str, line: int) -> None:
        """Count a row that gives no scan. It is skipped if that is because its readings were."""
        if self._damaged_row == self.rows_read:
            self.skipped_rows += 1
            self._skipped_readings -= self._readings_of_row
        else:
            self.count(f"{what} because {reason}", line)

    def begin_row(self, line: int, name: str | None = None) -> None:
        """Where a row is one scan, its reader says which it is at. Only `RowNotes` keeps track."""

    def follow(self, items: Iterator[Report | Walk], by_row: bool) -> Iterator[Report | Walk]:
        """A file's items pass through here, for `RowNotes` to see."""
        return items

    def skip(self, line: int | None, error: Exception) -> None:
        """Record why a line, or with None a whole file, is left out."""
        self._record(line, error)
        if line is None:
            self.remarks = {sentence: file for sentence, file in self.remarks.items() if file != self.file}
            self.skipped_files += 1
        else:
            self.skipped_rows += 1

    def skip_reading(self, line: int, error: Exception) -> None:
        """The same for one cell of a row."""
        self._record(line, error)
        self._skipped_readings += 1
        self._readings_of_row = 1 + (self._readings_of_row if self._damaged_row == self.rows_read else 0)
        self._damaged_row = self.rows_read

    def _record(self, line: int | None, error: Exception) -> None:
        if isinstance(error, UnsettledError) and line is not None:
            raise UnsettledError(f"line {line}: {error}") from None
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
