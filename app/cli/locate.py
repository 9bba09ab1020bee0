"""`hereabouts locate`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from app.formats.options import ImportOptions
from hereabouts import Client
from hereabouts.cli.connection import DataDir, Key, SiteOption, Url, chosen_site, connect
from hereabouts.cli.output import say, warn
from hereabouts.errors import InvalidInputError
from hereabouts.wire.batching import batches
from hereabouts.wire.fields import MAX_BATCH
from hereabouts.wire.positions import Position
from hereabouts.wire.scans import Scan
from hereabouts.wire.typed import typed_query


def locate(
    file: Annotated[Path | None, typer.Argument(help="Any file that `import` reads, or - for standard input.")] = None,
    wifi: Annotated[list[str] | None, typer.Option(metavar="BSSID,RSSI", help="Once for each access point.")] = None,
    ble: Annotated[list[str] | None, typer.Option(metavar="ID,RSSI", help="Once for each beacon.")] = None,
    top: Annotated[int, typer.Option(help="How many of the likeliest cells to list.")] = 0,
    site: SiteOption = None,
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """Print where each scan was taken, as a line of JSON. Nothing is stored."""
    if (file is None) == (not wifi and not ble):
        raise InvalidInputError("give either a file of scans, or readings such as --wifi 02:00:00:00:00:01,-61")
    with connect(url, key, data_dir) as client:
        site = chosen_site(client, site)
        if file is None:
            _show(client.locate(site, typed_query(wifi or [], ble or []), top))
        else:
            for position in _positions(client, site, file, top):
                _show(position)


def _positions(client: Client, site: str, file: Path, top: int) -> Iterator[Position | None]:
    from app.formats.importing import read_bytes, read_path

    options = ImportOptions(unlabelled=True)
    imported = read_bytes("input", sys.stdin.buffer.read(), options) if str(file) == "-" else read_path(file, options)
    for number, batch in enumerate(batches(imported.items)):
        scans = [Scan(wifi=s.wifi, ble=s.ble, csi=s.csi) for s in (batch if isinstance(batch, list) else batch.scans)]
        if number == 0 and len(scans) == 1:  # asked alone, a scan with no answer is told why
            yield client.locate(site, scans[0], top)
        else:
            for first in range(0, len(scans), MAX_BATCH):
                yield from client.locate_batch(site, scans[first : first + MAX_BATCH], top)
    for note in imported.notes:
        warn(note)


def _show(position: Position | None) -> None:
    say(msgspec.json.encode(position).decode())
