"""`hereabouts export`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from hereabouts import Client
from hereabouts.cli.connection import DataDir, Key, SiteOption, Url, chosen_site, connect
from hereabouts.cli.output import counted, progress_bar, say


def export(
    file: Annotated[Path | None, typer.Argument(help="The file to write. By default, standard output.")] = None,
    site: SiteOption = None,
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """Write a site's reports and walks as NDJSON, which `import` reads."""
    with connect(url, key, data_dir) as client:
        site = chosen_site(client, site)
        if file is None or str(file) == "-":
            _write(client, site, sys.stdout.buffer)
            return
        if file.exists() and not file.is_file():
            with file.open("wb") as device:
                _write(client, site, device)
            return
        # An export that breaks off must not replace a whole one.
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            (partial := Path(scratch) / "export").touch(mode=0o600)  # scans say where someone was
            with partial.open("wb") as output:
                lines = _write(client, site, output)
            partial.replace(file)
    say(f"Wrote {counted(lines, 'line')} to {file}")


def _write(client: Client, site: str, output: BinaryIO) -> int:
    lines = 0
    with progress_bar() as bar:
        task = bar.add_task("exporting", total=client.site(site).reports)
        for piece in client.export(site):
            output.write(piece)
            lines += piece.count(b"\n")
            bar.update(task, completed=lines)
    return lines
