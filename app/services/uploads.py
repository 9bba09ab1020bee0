"""Importing a file that was uploaded whole."""

from app.formats.importing import read_bytes
from app.formats.options import ImportOptions
from app.services import frames, ingest, walks
from app.services.site import Site
from app.storage import sites
from app.storage.database import Database
from hereabouts.errors import ConflictError, InvalidInputError
from hereabouts.wire.batching import batches
from hereabouts.wire.imports import ImportSummary
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.walks import Walk


def take_in(
    database: Database, site: Site, key: KeyInfo, name: str, content: bytes, options: ImportOptions
) -> ImportSummary:
    imported = read_bytes(name, content, options)
    if imported.frame:
        frames.adopt(database, site, imported.frame)
        with database.read() as connection:
            site = Site.of(connection, sites.get(connection, site.pk))
    summary = ImportSummary(imported.description)
    for batch in batches(imported.items):
        if isinstance(batch, Walk):
            try:
                summary.count_walk(walks.receive(database, site, key, batch))
            except (InvalidInputError, ConflictError) as error:
                summary.count_refusal(str(error))
        else:
            submission = ingest.check(site, batch)
            with database.write() as connection:
                summary.count_reports(submission.receipt(ingest.store(connection, site.pk, submission.drafts)))
    summary.notes += imported.notes
    return summary
