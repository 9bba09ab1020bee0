"""`hereabouts import`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from app.cli.calibrate import calibrate_and_wait
from app.cli.confirming import Yes, confirm_if_costly
from app.cli.file_options import reads_files
from app.formats.options import ImportOptions
from hereabouts import Client
from hereabouts.cli.connection import DataDir, Key, SiteOption, Url, chosen_site, connect
from hereabouts.cli.output import counted, progress_bar, say, warn
from hereabouts.errors import ConflictError, InvalidInputError, NotFoundError, TooLargeError, UnavailableError
from hereabouts.wire.batches import NewBatch
from hereabouts.wire.batching import batches
from hereabouts.wire.imports import ImportSummary
from hereabouts.wire.reports import Report
from hereabouts.wire.sites import Frame, GeoOrigin, NewSite, SiteChanges, SiteSettings
from hereabouts.wire.walks import Walk

FIRST_SITE = "main"


@reads_files
def import_files(
    options: ImportOptions,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Tables, exports, captures, logs or folders.")],
    site: SiteOption = None,
    cell_size: Annotated[float | None, typer.Option(metavar="METRES", help="For a site that this creates.")] = None,
    calibrate: Annotated[bool, typer.Option(help="Calibrate afterwards.")] = True,
    yes: Yes = False,
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """Store the scans in some files, creating the site if need be, and calibrate. Nothing is stored twice."""
    from app.formats.importing import read_path

    with connect(url, key, data_dir) as client:
        site, is_admin = chosen_site(client, site, FIRST_SITE), client.own_key().role == "admin"
        batch = NewBatch.of("import", ", ".join(path.absolute().name for path in paths))
        with _accounted(site, batch) as summaries:
            for path in paths:
                try:
                    imported = read_path(path, options)
                    say(f"{path}: {imported.description}")
                    if is_admin:
                        _prepare_site(client, site, cell_size, imported.frame, imported.origin, yes)
                    summaries.append(ImportSummary(imported.description))
                    _send(client, site, batch, imported.items, summaries[-1])
                except InvalidInputError as error:
                    raise InvalidInputError(f"{path}: {error}") from None
                _tell(site, summaries[-1], imported.notes)
        if stored := any(summary.reports or summary.walks for summary in summaries):
            say(f"This import is batch {batch.id}")
        if calibrate and is_admin and (stored or client.site(site).model is None):
            try:
                calibrate_and_wait(client, site)
            except ConflictError as error:
                warn(f"The scans are stored, but {error}")


@contextmanager
def _accounted(site: str, batch: NewBatch) -> Iterator[list[ImportSummary]]:
    """Takes a summary for each file. Whatever stops the import, this says what is stored of it."""
    summaries: list[ImportSummary] = []
    try:
        yield summaries
    except BaseException as error:
        reports, walks = sum(each.reports for each in summaries), sum(each.walks for each in summaries)
        # A request that got no answer may have been stored all the same.
        if reports or walks or (summaries and isinstance(error, UnavailableError | KeyboardInterrupt)):
            warn(f"note: {ImportSummary('', reports, walks, batch=batch.id).stopped(site)}")
        raise


def _prepare_site(
    client: Client,
    site: str,
    cell_size_m: float | None,
    frame: Frame | None,
    first_fix: tuple[float, float] | None,
    yes: bool,
) -> None:
    try:
        existing = client.site(site)
    except NotFoundError:
        existing = client.create_site(NewSite(id=site, cell_size_m=cell_size_m or SiteSettings().cell_size_m))
        say(f"Created site {site}, with cells of {existing.cell_size_m:g} m")
    if cell_size_m not in (None, existing.cell_size_m):
        raise InvalidInputError(f"site {site} has cells of {existing.cell_size_m:g} m: `sites set` changes that")
    if frame:
        confirm_if_costly(client.preview_frame(site, frame).warnings, yes)
        client.adopt_frame(site, frame)
    # Once there are reports in x and y, a guessed origin would put the two kinds in different frames.
    elif first_fix and existing.origin is None and not existing.reports:
        client.change_site(site, SiteChanges(origin=GeoOrigin(*first_fix)))
        say(f"Put the site's origin at {first_fix[0]}, {first_fix[1]}, where the file begins")


def _send(client: Client, site: str, batch: NewBatch, items: Iterable[Report | Walk], summary: ImportSummary) -> None:
    with progress_bar() as bar:
        task = bar.add_task("reading", total=None)
        for lot in batches(items):
            try:
                if isinstance(lot, Walk):
                    summary.count_walk(client.send_walk(site, lot, batch))
                else:
                    summary.count_reports(client.report(site, lot, batch))
            except (InvalidInputError, ConflictError, TooLargeError) as error:
                for _ in [lot] if isinstance(lot, Walk) else lot:
                    summary.count_refusal(str(error))
            bar.update(task, description=f"{summary.reports + summary.walks + summary.duplicates:,} sent")


def _tell(site: str, summary: ImportSummary, notes: Iterable[str]) -> None:
    for note in (*notes, *summary.notes):
        say(f"  {note}")
    walks = f" and {counted(summary.walks, 'walk')}" if summary.walks else ""
    duplicates = f", {summary.duplicates:,} already there" if summary.duplicates else ""
    rejected = f", {summary.rejected:,} refused" if summary.rejected else ""
    say(f"Stored {counted(summary.reports, 'report')}{walks} in site {site}{duplicates}{rejected}")
    if summary.rejected and not (summary.reports or summary.walks or summary.duplicates):
        raise InvalidInputError(f"nothing was stored: {summary.notes[0]}")
