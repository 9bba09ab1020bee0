"""Importing a file that was uploaded whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import NamedTuple

from app.formats.equipment_files import read_equipment
from app.formats.importing import read_bytes
from app.formats.notes import Notes
from app.formats.options import ImportOptions
from app.formats.source import upload
from app.formats.whole_file import WholeFile
from app.services import equipment, erasure, frames, ingest, job_queue, walks
from app.services.batches import earlier_imports
from app.services.senders import Sender
from app.services.site import Site
from app.storage import sites
from app.storage.database import Database
from hereabouts.errors import ConflictError, HereaboutsError, InvalidInputError
from hereabouts.wire.batches import Batch, NewBatch
from hereabouts.wire.equipment import EquipmentChange
from hereabouts.wire.imports import Earlier, ImportSummary
from hereabouts.wire.jobs import Consequences
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.reports import Report
from hereabouts.wire.selections import Selection
from hereabouts.wire.walks import Walk


class Upload(NamedTuple):
    name: str
    content: bytes
    options: ImportOptions
    partial: bool
    earlier: Earlier | None


def foresee(database: Database, site: Site, key: KeyInfo, sent: Upload) -> Consequences:
    """What it would cost to adopt the origin and zones of an export, and to replace an earlier import."""
    with _settled(database, site, key, sent) as (file, _, replaced):
        frame = file.imported.frame
    warnings = frames.adopt(database, site, frame, dry_run=True).warnings if frame else []
    for batch in replaced:
        warnings.append(f"This takes back the {batch.reports:,} reports that were imported from {batch.source!r}.")
        warnings += erasure.take_back(database, site, Selection(batch=batch.id), dry_run=True).warnings
    return Consequences(warnings)


def take_in(database: Database, site: Site, key: KeyInfo, sent: Upload) -> ImportSummary:
    with _settled(database, site, key, sent) as (file, batch, replaced):
        imported, summary = file.imported, file.summary()
        summary.batch = batch.id
        if imported.equipment:
            equipment.put(database, site, imported.equipment.rows, [])
            summary.equipment = len(imported.equipment.rows)
        if imported.frame:
            summary.notes += frames.adopt(database, site, imported.frame).warnings
            summary.equipment = len(imported.frame.equipment)
            with database.read() as connection:
                site = Site.of(connection, sites.get(connection, site.pk))
        erasures = [erasure.take_back(database, site, Selection(batch=each.id), dry_run=False) for each in replaced]
        summary.replaced = sum(each.reports for each in erasures)
        try:
            for lot in file:
                _store(database, site, key, batch, lot, summary)
            summary.check_refusals(sent.partial)
        except HereaboutsError as error:
            if summary.reports or summary.walks:
                error.args = (f"{error}; {summary.stopped(site.id)}",)
            raise
    if any(each.job and each.job.pending for each in erasures):  # that one may have started without the new reports
        job_queue.request_calibration(database, site, "auto")
    summary.notes += imported.notes
    if not (summary.reports or summary.walks):
        summary.batch = None
    return summary


@contextmanager
def _settled(
    database: Database, site: Site, key: KeyInfo, sent: Upload
) -> Iterator[tuple[WholeFile, NewBatch, list[Batch]]]:
    """The file, its batch, and those that it replaces. Any question is raised here, before anything changes."""
    with TemporaryFile() as spooled:
        file = WholeFile(read_bytes(sent.name, sent.content, sent.options), spooled, sent.partial)
        batch, found = NewBatch.of("import", sent.name), earlier_imports(database, site, key, file.first_scans())
        yield file, batch, found.to_take_back(sent.earlier, batch.source, file.scan_count)


def take_in_equipment(
    database: Database, site: Site, name: str, content: bytes, options: ImportOptions, replace: bool, dry_run: bool
) -> EquipmentChange:
    listing = read_equipment(upload(name, content, options.encoding), options, notes := Notes())
    change = equipment.put(database, site, listing.rows, None if replace else [], dry_run)
    change.notes = [listing.description, *notes]
    return change


def _store(
    database: Database, site: Site, key: KeyInfo, batch: NewBatch, lot: list[Report] | Walk, summary: ImportSummary
) -> None:
    if isinstance(lot, Walk):
        try:
            summary.count_walk(walks.receive(database, site, key, lot, batch))
        except (InvalidInputError, ConflictError) as error:
            summary.count_refusal(str(error))
    else:
        submission = ingest.check(site, Sender.of(key, batch), lot)
        with database.write() as connection:
            outcomes = ingest.store(connection, site.pk, submission.drafts)
        summary.count_reports(submission.receipt(outcomes))
