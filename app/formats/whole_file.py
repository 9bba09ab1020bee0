"""Reads files to their end before anything of them is stored, so that a question on the last line costs nothing."""

import pickle
from collections.abc import Iterator
from typing import IO

from app.formats.importing import Imported
from hereabouts.errors import InvalidInputError
from hereabouts.wire.batching import batches
from hereabouts.wire.imports import ImportSummary
from hereabouts.wire.reports import Report
from hereabouts.wire.walks import Walk


class WholeFile:
    """Iterates as requests, which wait in `spooled`, a temporary file that several may share.

    Unless it may be `partial`, a file is refused if most of its rows were skipped.
    """

    def __init__(self, imported: Imported, spooled: IO[bytes], partial: bool) -> None:
        self.imported, self._spooled = imported, spooled
        self._offsets: list[int] = []
        for lot in batches(imported.items):
            self._offsets.append(spooled.tell())
            pickle.dump(lot, spooled)
        notes = imported.notes
        if notes.skipped_rows * 2 > notes.rows_read and not partial:
            raise InvalidInputError(
                f"{notes.losses.lower()}, so nothing was stored: {'; '.join(notes.faults[:2])}. "
                "Correct them, or give --partial to import the rest"
            )

    def __iter__(self) -> Iterator[list[Report] | Walk]:
        for offset in self._offsets:
            self._spooled.seek(offset)
            yield pickle.load(self._spooled)

    def summary(self) -> ImportSummary:
        """Of the reading. Storing adds to it."""
        notes = self.imported.notes
        return ImportSummary(self.imported.description, skipped=notes.skipped, losses=notes.losses)

    def first_scans(self) -> list[Report]:
        """As many as one request holds. An earlier import of the file is known by them."""
        first = next(batches(self.scans()), [])
        return first if isinstance(first, list) else []

    def scans(self) -> Iterator[Report]:
        """Those of its walks too."""
        for lot in self:
            if isinstance(lot, Walk):
                for scan in lot.scans:
                    yield Report(
                        wifi=scan.wifi, ble=scan.ble, csi=scan.csi, ranges=scan.ranges, id=lot.id, device=lot.device
                    )
            else:
                yield from lot
