"""`hereabouts locate`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from app.cli.file_options import reads_files
from app.cli.located_rows import Miss, located_rows
from app.formats.options import ImportOptions
from app.formats.row_notes import RowNotes
from hereabouts import Client
from hereabouts.cli.connection import DataDir, Key, SiteOption, Url, chosen_site, connect
from hereabouts.cli.output import say, warn
from hereabouts.errors import InvalidInputError, NotFoundError
from hereabouts.wire.fields import MAX_LISTED_CELLS
from hereabouts.wire.typed import typed_query


@reads_files
def locate(
    options: ImportOptions,
    file: Annotated[Path | None, typer.Argument(help="Any file that `import` reads, or - for standard input.")] = None,
    wifi: Annotated[list[str] | None, typer.Option(metavar="BSSID,RSSI", help="Once for each access point.")] = None,
    ble: Annotated[list[str] | None, typer.Option(metavar="ID,RSSI", help="Once for each beacon.")] = None,
    ranges: Annotated[
        list[str] | None, typer.Option("--range", metavar="ID,METRES", help="Once for each range.")
    ] = None,
    top: Annotated[int, typer.Option(min=0, max=MAX_LISTED_CELLS, help="How many of the likeliest cells to list.")] = 0,
    site: SiteOption = None,
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """Print where each scan was taken, or why that is unknown, as a line of JSON. Nothing is stored."""
    if (file is None) == (not (wifi or ble or ranges)):
        raise InvalidInputError("give either a file of scans, or readings such as --wifi 02:00:00:00:00:01,-61")
    with connect(url, key, data_dir) as client:
        site = chosen_site(client, site)
        if file is None:
            _show(client.locate(site, typed_query(wifi or [], ble or [], ranges or []), top))
        else:
            _locate_file(client, site, file, replace(options, unlabelled=True), top)


def _locate_file(client: Client, site: str, file: Path, options: ImportOptions, top: int) -> None:
    from app.formats.importing import read_bytes, read_path

    notes, answer, count = RowNotes(), None, 0
    if str(file) == "-":
        imported = read_bytes("input", sys.stdin.buffer.read(), options, notes)
    else:
        imported = read_path(file, options, notes)
    if imported.equipment:
        raise InvalidInputError(f"{file} lists equipment and no scans: `hereabouts import` stores it")
    for label, answer in located_rows(client, site, notes.rows(imported.items), top):
        _show(msgspec.to_builtins(label) | msgspec.to_builtins(answer))
        count += 1
    for note in notes:
        warn(note)
    if count == 1 and isinstance(answer, Miss):  # a lone scan fails as typed readings do
        raise NotFoundError(answer.reason)


def _show(answer: object) -> None:
    say(msgspec.json.encode(answer).decode())
