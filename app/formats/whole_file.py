"""Reads files to their end before anything of them is stored, so that a question on the last line costs nothing."""

import pickle
from collections.abc import Iterable, Iterator
from typing import IO

from msgspec import Raw, json

from app.formats.importing import Imported
from app.formats.json_records import decoded
from hereabouts.errors import InvalidInputError
from hereabouts.wire.batching import batches
from hereabouts.wire.imports import ImportSummary
from hereabouts.wire.reports import Report
from hereabouts.wire.scans import Scan
from hereabouts.wire.walks import Walk


class WholeFile:
    """Iterates as requests, which wait in `spooled`, a temporary file that several may share.

    A report waits as the JSON that is sent, which is many times quicker to write and read than its objects.
    Unless it may be `partial`, a file is refused if most of its rows were skipped.
    """

    def __init__(self, imported: Imported, spooled: IO[bytes], partial: bool) -> None:
        self.imported, self._spooled = imported, spooled
        self._offsets: list[int] = []
        for lot in batches(item if isinstance(item, Walk) else _encoded(item) for item in imported.items):
            self._offsets.append(spooled.tell())
            pickle.dump(lot, spooled)
        notes = imported.notes
        if notes.skipped_rows * 2 > notes.rows_read and not partial:
            raise InvalidInputError(
                f"{notes.losses.lower()}, so nothing was stored: {'; '.join(notes.faults[:2])}. "
                "Correct them, or give --partial to import the rest"
            )

    def __iter__(self) -> Iterator[list[Raw] | Walk]:
        for offset in self._offsets:
            self._spooled.seek(offset)
            yield pickle.load(self._spooled)

    def summary(self) -> ImportSummary:
        """Of the reading. Storing adds to it."""
        notes = self.imported.notes
        return ImportSummary(self.imported.description, skipped=notes.skipped, losses=notes.losses)

    def first_scans(self) -> list[Raw]:
        """As many as one request holds. An earlier import of the file is known by them."""
        first = next(batches(self.scans()), [])
        return first if isinstance(first, list) else []

    def scans(self) -> Iterator[Raw]:
        """Those of its walks too."""
        for lot in self:
            if isinstance(lot, Walk):
                for scan in lot.scans:
                    readings = {name: getattr(scan, name) for name in Scan.__struct_fields__}
                    yield _encoded(Report(**readings, id=lot.id, device=lot.device))
            else:
                yield from lot


def reports_in(lot: Iterable[Raw]) -> Iterator[Report | InvalidInputError]:
    """They are held to the limits of a request. An error stands for each one that is past them."""
    for text in lot:
        try:
            yield decoded(text, Report)
        except InvalidInputError as error:
            yield error


def _encoded(report: Report) -> Raw:
    return Raw(json.encode(report))
