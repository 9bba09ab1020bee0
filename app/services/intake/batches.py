"""A site's imports and survey stays."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from app.services.intake import ingest
from app.services.intake.senders import Sender
from app.services.site import Site
from app.storage import batches
from app.storage.database import Database
from hereabouts.errors import ConflictError, InvalidInputError
from hereabouts.wire.batches import Batch
from hereabouts.wire.imports import EarlierImports, described
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.reports import Report

# Two surveys with few access points share some scans by chance. Two versions of one file share nearly all.
MIN_SHARED_SCANS = 0.9


def newest(database: Database, site: Site, limit: int, offset: int) -> list[Batch]:
    with database.read() as connection:
        return batches.newest(connection, site.pk, limit, offset)


def earlier_imports(
    database: Database, site: Site, key: KeyInfo, first_scans: Iterable[Report | InvalidInputError]
) -> EarlierImports:
    """A file is known by its readings alone, since options and added columns change its times, places and ids.

    Scans that the site would refuse match nothing, so an import never makes way for one that cannot be stored.
    """
    submission = ingest.check(site, Sender.of(key), first_scans)
    sent = [draft.report for draft in submission.drafts]
    counts = Counter(report.scan for report in sent)
    with database.read() as connection:
        stored = batches.imported_scans(connection, site.pk, list(counts))
        held: defaultdict[str, Counter[bytes]] = defaultdict(Counter)
        for each in stored:
            held[each.batch][each.scan] += 1
        found = [
            batch
            for batch in batches.newest(connection, site.pk, ids=list(held))
            if key.role == "admin" or batch.key == key.id
            if (held[batch.id] & counts).total()
            >= MIN_SHARED_SCANS * (min(len(sent), batch.reports) + len(submission.rejected))
        ]
    names = {(each.device, each.id) for each in stored}
    duplicates = {report.scan for report in sent if (report.device, report.id) in names}
    return EarlierImports(found, would_double=any(held[batch.id].keys() - duplicates for batch in found))


def replaceable(
    database: Database,
    site: Site,
    key: KeyInfo,
    ids: Sequence[str],
    source: str,
    scans: Iterable[Report | InvalidInputError],
) -> list[Batch]:
    """The batches of these ids, unless it would lose a part of a survey to store `scans` in their place."""
    if not ids:
        return []
    drafts = (draft for scan in scans for draft in ingest.check(site, Sender.of(key), [scan]).drafts)
    coming = Counter(hash(draft.report.scan) for draft in drafts)
    with database.read() as connection:
        found = batches.newest(connection, site.pk, ids=ids)
        if len(found) < len(set(ids)):
            raise ConflictError("a batch that this was to replace is no longer there: import again")
        for batch in found:
            held = Counter(map(hash, batches.scans_of(connection, site.pk, batch.id)))
            lost = (held - coming).total()
            # A file that was corrected may have dropped some rows. Another file may be one of several.
            if held.total() - lost < held.total() * (MIN_SHARED_SCANS if batch.source == source else 1):
                raise ConflictError(
                    f"{described(batch)} holds {lost:,} scans that these lack, which would be lost: import the same "
                    "files as then, take that batch back yourself, or give --earlier keep"
                )
    return found
