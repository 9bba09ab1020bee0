"""`hereabouts import`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from app.cli.calibrate import calibrate_and_wait
from app.cli.file_options import reads_files
from app.formats.options import ImportOptions
from hereabouts import Client
from hereabouts.cli.connection import DataDir, Key, SiteOption, Url, chosen_site, connect
from hereabouts.cli.output import counted, progress_bar, say, warn
from hereabouts.cli.places import At, InZone
from hereabouts.errors import ConflictError, InvalidInputError, NotFoundError, TooLargeError
from hereabouts.wire.batching import batches
from hereabouts.wire.imports import ImportSummary
from hereabouts.wire.reports import Report
from hereabouts.wire.sites import Frame, GeoOrigin, NewSite, SiteChanges, SiteSettings
from hereabouts.wire.typed import typed_place
from hereabouts.wire.walks import Walk

FIRST_SITE = "main"


@reads_files
def import_files(
    options: ImportOptions,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Tables, exports, captures, logs or folders.")],
    site: SiteOption = None,
    at: At = None,
    zone: InZone = None,
    device: Annotated[str | None, typer.Option(help="The sender of the scans that name none.")] = None,
    unlabelled: Annotated[bool, typer.Option("--unlabelled", help="Import scans that name no place.")] = False,
    cell_size: Annotated[float | None, typer.Option(metavar="METRES", help="For a site that this creates.")] = None,
    calibrate: Annotated[bool, typer.Option(help="Calibrate afterwards.")] = True,
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """Store the scans in some files, creating the site if need be, and calibrate. Nothing is stored twice."""
    from app.formats.importing import read_path

    options = replace(options, at=typed_place(at, zone), device=device, unlabelled=unlabelled)
    with connect(url, key, data_dir) as client:
        site, is_admin, stored = chosen_site(client, site, FIRST_SITE), client.own_key().role == "admin", 0
        for path in paths:
            try:
                imported = read_path(path, options)
                say(f"{path}: {imported.description}")
                if is_admin:
                    _prepare_site(client, site, cell_size, imported.frame, imported.origin)
                summary = _send(client, site, imported.description, imported.items)
            except InvalidInputError as error:
                raise InvalidInputError(f"{path}: {error}") from None
            _tell(site, summary, imported.notes)
            stored += summary.reports + summary.walks
        if calibrate and is_admin and (stored or client.site(site).model is None):
            try:
                calibrate_and_wait(client, site)
            except ConflictError as error:
                warn(f"The scans are stored, but {error}")


def _prepare_site(
    client: Client, site: str, cell_size_m: float | None, frame: Frame | None, first_fix: tuple[float, float] | None
) -> None:
    try:
        existing = client.site(site)
    except NotFoundError:
        existing = client.create_site(NewSite(id=site, cell_size_m=cell_size_m or SiteSettings().cell_size_m))
        say(f"Created site {site}, with cells of {existing.cell_size_m:g} m")
    if cell_size_m not in (None, existing.cell_size_m):
        raise InvalidInputError(f"site {site} has cells of {existing.cell_size_m:g} m: `sites set` changes that")
    if frame:
        client.adopt_frame(site, frame)
    # Once there are reports in x and y, a guessed origin would put the two kinds in different frames.
    elif first_fix and existing.origin is None and not existing.reports:
        client.change_site(site, SiteChanges(origin=GeoOrigin(*first_fix)))
        say(f"Put the site's origin at {first_fix[0]}, {first_fix[1]}, where the file begins")


def _send(client: Client, site: str, description: str, items: Iterable[Report | Walk]) -> ImportSummary:
    summary = ImportSummary(description)
    with progress_bar() as bar:
        task = bar.add_task("reading", total=None)
        for batch in batches(items):
            try:
                if isinstance(batch, Walk):
                    summary.count_walk(client.send_walk(site, batch))
                else:
                    summary.count_reports(client.report(site, batch))
            except (InvalidInputError, ConflictError, TooLargeError) as error:
                for _ in [batch] if isinstance(batch, Walk) else batch:
                    summary.count_refusal(str(error))
            bar.update(task, description=f"{summary.reports + summary.walks + summary.duplicates:,} sent")
    return summary


def _tell(site: str, summary: ImportSummary, notes: Iterable[str]) -> None:
    for note in (*notes, *summary.notes):
        say(f"  {note}")
    walks = f" and {counted(summary.walks, 'walk')}" if summary.walks else ""
    duplicates = f", {summary.duplicates:,} already there" if summary.duplicates else ""
    rejected = f", {summary.rejected:,} refused" if summary.rejected else ""
    say(f"Stored {counted(summary.reports, 'report')}{walks} in site {site}{duplicates}{rejected}")
    if summary.rejected and not (summary.reports or summary.walks or summary.duplicates):
        raise InvalidInputError(f"nothing was stored: {summary.notes[0]}")
