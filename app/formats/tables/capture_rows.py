"""A table with a row for each capture file, which says where it was taken."""

from collections.abc import Iterator
from pathlib import Path

from app.formats import values
from app.formats.capture_files import capture_entry
from app.formats.notes import quoted
from app.formats.source import Contents, Source
from app.formats.tables.circumstances import CircumstanceReader
from app.formats.tables.headings import Heading
from app.formats.tables.table import Table
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Report
from hereabouts.wire.scans import CsiEntry


def read_capture_rows(table: Table, file: Heading) -> Contents:
    folder = table.source.folder
    if folder is None or table.source.is_one_of_many:
        # An upload must not name files on the server. In a folder, its captures would be imported twice.
        raise InvalidInputError("this table lists capture files: give its own path to `hereabouts import`")
    circumstances, transmitter = CircumstanceReader(table), table.take("transmitter")

    def reports() -> Iterator[Report]:
        for line, cells, (location, time, device) in circumstances.rows(table.scan_rows(), table.notes):
            try:
                entry = _entry(folder, cells[file.index].strip())
                if transmitter and not values.is_blank(cells[transmitter.index]):
                    entry.bssid = values.transmitter(cells[transmitter.index])
            except InvalidInputError as error:
                table.notes.skip(line, error)
            else:
                yield Report(csi=[entry], location=location, time=time, device=device)

    return Contents(circumstances.describe("a row a capture file"), reports(), by_row=True)


def _entry(folder: Path, name: str) -> CsiEntry:
    path = folder / name.replace("\\", "/")
    try:
        if not path.is_file():
            raise InvalidInputError("there is no such file: give its path from the folder that holds the list")
        return capture_entry(Source(path.name, path))[0]
    except (InvalidInputError, OSError) as error:
        raise InvalidInputError(f"{quoted(name)}: {error}") from None
