"""`hereabouts import`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.calibrate import calibrate_and_wait
from app.cli.confirming import Yes
from app.cli.earlier_imports import replace_them, to_replace
from app.cli.file_options import reads_files
from app.cli.first_site import FIRST_SITE, prepare_site
from app.cli.shared_options import connected
from app.formats.options import ImportOptions
from hereabouts import Client
from hereabouts.cli.connection import SiteOption, chosen_site
from hereabouts.cli.output import counted, progress_bar, say, warn
from hereabouts.errors import (
    ConflictError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
)
from hereabouts.wire.batches import NewBatch
from hereabouts.wire.imports import Earlier, ImportSummary
from hereabouts.wire.walks import Walk

if TYPE_CHECKING:
    from app.formats.source import EquipmentRows
    from app.formats.whole_file import WholeFile


@connected
@reads_files
def import_files(
    options: ImportOptions,
    client: Client,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Tables, exports, captures, logs or folders.")],
    site: SiteOption = None,
    cell_size: Annotated[float | None, typer.Option(metavar="METRES", help="For a site that this creates.")] = None,
    calibrate: Annotated[bool, typer.Option(help="Calibrate afterwards.")] = True,
    partial: Annotated[bool, typer.Option("--partial", help="Import what can be read, even if most cannot.")] = False,
    earlier: Annotated[Earlier | None, typer.Option(help="What becomes of an earlier import of these scans.")] = None,
    yes: Yes = False,
) -> None:
    """Store files of scans or equipment, creating the site if need be, and calibrate. Nothing is stored twice."""
    from app.formats.importing import read_path
    from app.formats.whole_file import WholeFile

    with TemporaryFile() as spooled:
        site, is_admin = chosen_site(client, site, FIRST_SITE), client.own_key().role == "admin"
        if earlier == "replace" and not is_admin:
            raise ForbiddenError("--earlier replace deletes reports, which takes an admin key")
        batch = NewBatch.of("import", ", ".join(path.absolute().name for path in paths))
        if is_admin:
            options = replace(options, enrolled=_enrolled(client, site))
        files = []
        for path in paths:
            with _about(path), progress_bar() as bar:
                bar.add_task("reading", total=None)
                files.append(file := WholeFile(read_path(path, options), spooled, partial))
            say(f"{path}: {'. '.join(filter(None, [file.imported.notes.losses, file.imported.description]))}")
            _list(file.imported.notes)
        replaced = to_replace(client, site, files, earlier, may_ask=is_admin and not yes)
        with _accounted(site, batch) as summaries:
            for path, file in zip(paths, files, strict=True):
                with _about(path):
                    if is_admin:
                        prepare_site(client, site, cell_size, file.imported.frame, file.imported.origin, yes)
                    summaries.append(summary := file.summary())
                    if file.imported.equipment:
                        summary.equipment = _put_equipment(client, site, file.imported.equipment)
                    if not (replaced or summary.equipment):
                        _send(client, site, batch, file, summary)
                        _tell(site, summary)
                        summary.check_refusals(partial)
        batch_id: str | None = batch.id
        if replaced:
            summaries.append(summary := replace_them(client, site, batch.source, files, replaced, partial, yes))
            say(f"Took back the {counted(summary.replaced, 'report')} of {', '.join(each.id for each in replaced)}")
            _tell(site, summary)
            batch_id = summary.batch
        if stored := any(summary.reports or summary.walks for summary in summaries):
            say(f"This import is batch {batch_id}")
        equipped = any(summary.equipment for summary in summaries)
        if calibrate and is_admin and (stored or equipped or client.site(site).model is None):
            try:
                calibrate_and_wait(client, site)
            except ConflictError as error:
                warn(f"Everything is stored, but {error}")


@contextmanager
def _about(path: Path) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None


def _enrolled(client: Client, site: str) -> Callable[[str], str | None]:
    """The service is asked only if a table may be a log."""

    @cache
    def names() -> dict[str, str]:
        try:
            return {address: tag.device for tag in client.tags(site) for address in tag.addresses}
        except (NotFoundError, ForbiddenError):  # this import is to create the site, or the key is no admin's
            return {}

    return lambda address: names().get(address)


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


def _put_equipment(client: Client, site: str, listing: "EquipmentRows") -> int:
    try:
        change = client.edit_equipment(site, listing.entries)
    except InvalidInputError as error:
        raise listing.in_its_terms(error) from None
    say(f"Site {site} has {change.summary}")
    return len(listing.rows)


def _send(client: Client, site: str, batch: NewBatch, file: "WholeFile", summary: ImportSummary) -> None:
    with progress_bar() as bar:
        task = bar.add_task("sending", total=None)
        for lot in file:
            try:
                if isinstance(lot, Walk):
                    summary.count_walk(client.send_walk(site, lot, batch))
                else:
                    summary.count_reports(client.report(site, lot, batch))
            except (InvalidInputError, ConflictError, TooLargeError) as error:
                for _ in [lot] if isinstance(lot, Walk) else lot:
                    summary.count_refusal(str(error))
            bar.update(task, description=f"{summary.reports + summary.walks + summary.duplicates:,} sent")


def _list(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"  {note}")


def _tell(site: str, summary: ImportSummary) -> None:
    _list(summary.notes)
    walks = f" and {counted(summary.walks, 'walk')}" if summary.walks else ""
    duplicates = f", {summary.duplicates:,} already there" if summary.duplicates else ""
    rejected = f", {summary.rejected:,} refused" if summary.rejected else ""
    say(f"Stored {counted(summary.reports, 'report')}{walks} in site {site}{duplicates}{rejected}")
