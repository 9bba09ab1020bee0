"""`hereabouts export`."""

import sys
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from app.cli.private_file import private_file
from app.cli.shared_options import in_a_site
from hereabouts import Client
from hereabouts.cli.output import counted, progress_bar, say


@in_a_site
def export(
    client: Client,
    site: str,
    file: Annotated[Path | None, typer.Argument(help="The file to write. By default, standard output.")] = None,
) -> None:
    """Write a site's reports and walks as NDJSON, which `import` reads."""
    if file is None or str(file) == "-":
        _write(client, site, sys.stdout.buffer)
        return
    with private_file(file) as output:
        lines = _write(client, site, output)
    if file.is_file():  # on a device, the line might land in the export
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
