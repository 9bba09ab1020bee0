"""Importing a file that was uploaded whole."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from tempfile import TemporaryFile
from typing import NamedTuple

from app.formats.equipment_files import read_equipment
from app.formats.importing import read_bytes
from app.formats.notes import Notes
from app.formats.options import ImportOptions
from app.formats.source import upload
from app.formats.whole_file import WholeFile, reports_in
from app.services import equipment, erasure
from app.services.copies import frames
from app.services.forgetting import changing
from app.services.intake import batches, ingest, walks
from app.services.intake.senders import Sender
from app.services.site import Site
from app.storage import sites
from app.storage.database import Database, Writing
from hereabouts.errors import ConflictError, HereaboutsError, InvalidInputError
from hereabouts.wire.batches import Batch, NewBatch
from hereabouts.wire.equipment import EquipmentChange
from hereabouts.wire.imports import Earlier, ImportSummary
from hereabouts.wire.jobs import Consequences
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.selections import Selection
from hereabouts.wire.walks import Walk


class Upload(NamedTuple):
    name: str
    content: bytes
    options: ImportOptions
    partial: bool
    earlier: Earlier | None
    replaces: list[str]  # ids of batches, which spare the search for earlier ones


def foresee(database: Database, site: Site, key: KeyInfo, sent: Upload) -> Consequences:
    """What it would cost to adopt the origin and zones of an export, and to replace an earlier import."""
    with _settled(database, site, key, sent) as (file, _, replaced):
        frame = file.imported.frame
    warnings = frames.adopt(database, site, frame, dry_run=True).warnings if frame else []
    warnings += [f"This replaces the {each.reports:,} reports imported from {each.source!r}." for each in replaced]
    if replaced:
        warnings += erasure.models_lost(database, site, [Selection(batch=each.id) for each in replaced])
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
        if replaced:
            _replace(database, site, key, batch, file, replaced, sent.partial, summary)
        else:
            _add(database, site, key, batch, file, sent.partial, summary)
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
        batch, ids = NewBatch.of("import", sent.name), sent.replaces
        if not ids and sent.earlier != "keep":
            found = batches.earlier_imports(database, site, key, reports_in(file.first_scans()))
            ids = [each.id for each in found.to_replace(sent.earlier)]
        yield file, batch, batches.replaceable(database, site, key, ids, batch.source, reports_in(file.scans()))


def take_in_equipment(
    database: Database, site: Site, name: str, content: bytes, options: ImportOptions, replace: bool, dry_run: bool
) -> EquipmentChange:
    listing = read_equipment(upload(name, content, options.encoding), options, notes := Notes())
    change = equipment.put(database, site, listing.rows, None if replace else [], dry_run)
    change.notes = [listing.description, *notes]
    return change


def _add(
    database: Database,
    site: Site,
    key: KeyInfo,
    batch: NewBatch,
    file: WholeFile,
    partial: bool,
    summary: ImportSummary,
) -> None:
    """A lot at a time, so that other writers get their turn."""
    try:
        _store(database.write, site, key, batch, file, summary)
        summary.check_refusals(partial)
    except HereaboutsError as error:
        if summary.reports or summary.walks:
            error.args, error.batch = (f"{error}; {summary.stopped(site.id)}",), batch.id
        raise


def _replace(
    database: Database,
    site: Site,
    key: KeyInfo,
    batch: NewBatch,
    file: WholeFile,
    replaced: list[Batch],
    partial: bool,
    summary: ImportSummary,
) -> None:
    """In one transaction. The earlier reports must go first, since the new ones may have their ids."""
    with changing(database, site) as change:
        for each in replaced:
            summary.replaced += erasure.take_back_within(change, Selection(batch=each.id), only_count=False).reports
        _store(lambda: nullcontext(change.connection), site, key, batch, file, summary)
        if summary.rejected and not partial:
            raise InvalidInputError(
                f"{summary.rejected:,} would be refused, so nothing was replaced: {summary.first_refusal}. "
                "Correct them, or give --partial to do without them"
            )
        summary.check_refusals(partial)
    database.scrub()


def _store(write: Writing, site: Site, key: KeyInfo, batch: NewBatch, file: WholeFile, summary: ImportSummary) -> None:
    for lot in file:
        if isinstance(lot, Walk):
            try:
                summary.count_walk(walks.receive(write, site, key, lot, batch))
            except (InvalidInputError, ConflictError) as error:
                summary.count_refusal(str(error))
        else:
            submission = ingest.check(site, Sender.of(key, batch), reports_in(lot))
            with write() as connection:
                outcomes = ingest.store(connection, site.pk, submission.drafts)
            summary.count_reports(submission.receipt(outcomes))
