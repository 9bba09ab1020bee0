"""Importing a file that was uploaded whole."""

from app.formats.equipment_files import read_equipment
from app.formats.importing import read_bytes
from app.formats.notes import Notes
from app.formats.options import ImportOptions
from app.formats.source import upload
from app.services import equipment, frames, ingest, walks
from app.services.senders import Sender
from app.services.site import Site
from app.storage import sites
from app.storage.database import Database
from hereabouts.errors import ConflictError, HereaboutsError, InvalidInputError
from hereabouts.wire.batches import NewBatch
from hereabouts.wire.batching import batches
from hereabouts.wire.equipment import EquipmentChange
from hereabouts.wire.imports import ImportSummary
from hereabouts.wire.jobs import Consequences
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.reports import Report
from hereabouts.wire.walks import Walk


def foresee(database: Database, site: Site, name: str, content: bytes, options: ImportOptions) -> Consequences:
    """What it would cost to adopt the origin and zones of an export."""
    frame = read_bytes(name, content, options).frame
    return frames.adopt(database, site, frame, dry_run=True) if frame else Consequences([])


def take_in(
    database: Database, site: Site, key: KeyInfo, name: str, content: bytes, options: ImportOptions
) -> ImportSummary:
    imported, batch = read_bytes(name, content, options), NewBatch.of("import", name)
    summary = ImportSummary(imported.description, batch=batch.id)
    if imported.equipment:
        equipment.put(database, site, imported.equipment.rows, [])
        summary.equipment = len(imported.equipment.rows)
    if imported.frame:
        summary.notes += frames.adopt(database, site, imported.frame).warnings
        summary.equipment = len(imported.frame.equipment)
        with database.read() as connection:
            site = Site.of(connection, sites.get(connection, site.pk))
    try:
        for lot in batches(imported.items):
            _store(database, site, key, batch, lot, summary)
    except HereaboutsError as error:
        if summary.reports or summary.walks:
            error.args = (f"{error}; {summary.stopped(site.id)}",)
        raise
    summary.notes += imported.notes
    if not (summary.reports or summary.walks):
        summary.batch = None
    return summary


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
