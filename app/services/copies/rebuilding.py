"""Makes a new site from an archive. What the archive holds is checked as if it had been sent."""

import dataclasses
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TypeVar

import msgspec
from msgspec.structs import replace

from app.formats.json_limits import within_limits
from app.formats.zip_files import open_zip
from app.positioning.fingerprints import cells_of
from app.services import cells, job_queue, sites
from app.services.copies import frames
from app.services.intake import ingest, walks
from app.services.intake.senders import Sender
from app.services.maps import plans
from app.services.site import Site
from app.services.surveys import survey_of
from app.storage import batches, equipment, jobs, layout, reports, stays
from app.storage import sites as stored_sites
from app.storage import walks as stored_walks
from app.storage.database import Database
from app.storage.tables import reports as report_table
from hereabouts.errors import InvalidInputError, TooLargeError
from hereabouts.wire.archives import (
    MAX_ARCHIVE_BYTES,
    REPORTS_FILE,
    SETUP_FILE,
    WALKS_FILE,
    ArchivedReport,
    ArchivedWalk,
    Rebuilt,
    Setup,
    picture_file,
)
from hereabouts.wire.batches import NewBatch
from hereabouts.wire.faults import field_fault
from hereabouts.wire.fields import MAX_BATCH, MAX_BODY_BYTES, MAX_FLOOR
from hereabouts.wire.jobs import Job
from hereabouts.wire.sites import MAX_RADIUS_M, NewSite
from hereabouts.wire.typed import typed

# Scans shrink to about a tenth.
_MAX_UNPACKED_BYTES = 32 * MAX_ARCHIVE_BYTES
# A walk that filled a request grows when its numbers are written out again.
_MAX_PIECE_BYTES = 2 * MAX_BODY_BYTES
# Bounds the memory for one commit, and how long it holds the write lock.
_LOT_BYTES = 4 * 2**20
_ADVICE = "give the file that “Download everything” or `hereabouts sites download` wrote"

_T = TypeVar("_T")


def rebuild(database: Database, site_id: str, file: IO[bytes]) -> Rebuilt:
    """It takes many transactions, so that other sites are not held up. The site appears with the last."""
    with _opened(file) as folder:
        setup = _decoded(_content(folder / SETUP_FILE), Setup, SETUP_FILE)
        new = typed({"id": site_id}, NewSite)
        # Nothing is learned from half a site, and a radius that was narrowed later refuses nothing.
        unfinished = replace(setup.settings, auto_calibrate=False, radius_m=MAX_RADIUS_M)
        with database.write() as connection:
            pk = stored_sites.create_unfinished(connection, new.id, unfinished)
            site = dataclasses.replace(Site.of(connection, stored_sites.get(connection, pk)), id=new.id)
        try:
            warnings = frames.adopt(database, site, setup.frame).warnings
            _lay_out(database, site, setup, folder)
            anywhere = dataclasses.replace(site, geometry=dataclasses.replace(site.geometry, radius_m=math.inf))
            warnings += _store_reports(database, anywhere, folder / REPORTS_FILE)
            _resume_periods(database, pk, setup)
            _store_walks(database, anywhere, folder / WALKS_FILE)
            job = _finish(database, anywhere, setup)
        except BaseException:
            sites.remove(database, pk)
            raise
    return Rebuilt(sites.describe(database, site), warnings, job)


def _lay_out(database: Database, site: Site, setup: Setup, folder: zipfile.Path) -> None:
    for each in setup.floors:
        if abs(each.floor) > MAX_FLOOR or (each.plan and each.plan.width_m <= 0):
            raise InvalidInputError(f"{SETUP_FILE}: floor {each.floor} has an impossible number or width")
        if plan := each.plan:
            picture = _content(folder / picture_file(each.floor, plan.media_type))
            plans.put(database, site, each.floor, picture, plan.width_m, plan.x, plan.y)
    with database.write() as connection:
        stored_sites.lock(connection, site.pk)
        for each in setup.floors:
            layout.put_outline(connection, site.pk, each.floor, each.outline)
        batches.restore(connection, site.pk, setup.batches)


def _store_reports(database: Database, site: Site, file: zipfile.Path) -> list[str]:
    """An earlier release may have stored a report that is now refused, which must not cost the whole site."""
    refusals, first_refusal = 0, ""
    for lot in _lots(file, ArchivedReport):
        drafts, pasts = [], []
        for each in lot:
            sender = Sender(each.key, True, NewBatch(each.batch, "") if each.batch else None)
            checked = ingest.check(site, sender, [each.report])
            refusals += len(checked.rejected)
            first_refusal = first_refusal or "".join(remark.detail for remark in checked.rejected)
            drafts += checked.drafts
            pasts += [reports.Past(each.period, each.received, each.held, each.accepted)] * len(checked.drafts)
        with database.write() as connection:
            if set(ingest.store(connection, site.pk, drafts, pasts)) - {"accepted", "duplicate"}:
                raise InvalidInputError(f"{file.name} has two reports under one id, or names too many zones")
    return [f"{refusals:,} of the reports could not be stored. The first: {first_refusal}."] if refusals else []


def _resume_periods(database: Database, site_pk: int, setup: Setup) -> None:
    """Taken all as new, a site's own survey could be outvoted, and an old scan would count as much as its successor."""
    with database.write() as connection:
        site = Site.of(connection, stored_sites.lock(connection, site_pk))
        period = max([setup.calibrated_periods, *reports.counts_by_period(connection, site_pk)])
        stored_sites.change(connection, site_pk, period=period, last_version=setup.last_model)
    mapped = reports.LABELLED, report_table.c.held.is_(None), report_table.c.period < setup.calibrated_periods
    found = cells_of(survey_of(site, reports.stream(database, site_pk, *mapped)), site.geometry.cell_size_m)
    with database.write() as connection:
        cells.end_period(connection, site, setup.calibrated_periods - 1, found, rewrite=True)


def _store_walks(database: Database, site: Site, file: zipfile.Path) -> None:
    seen = set()
    for lot in _lots(file, ArchivedWalk):
        for each in lot:
            walk = walks.checked(site, each.walk)
            if not (walk.id and walk.start) or (walk.device, walk.id) in seen:
                raise InvalidInputError(f"{file.name}: each walk needs a `start`, and an `id` of its own")
            seen.add((walk.device, walk.id))
            with database.write() as connection:
                stored_sites.lock(connection, site.pk)
                pk = stored_walks.add(connection, site.pk, walk, stored_walks.pack(walk), each.key, each.batch)
                jobs.add(connection, site.pk, "walk", "the site was rebuilt", walk_pk=pk)


def _finish(database: Database, site: Site, setup: Setup) -> Job | None:
    with database.write() as connection:
        stored_sites.lock(connection, site.pk)
        for stay in setup.stays:
            site.geometry.check(stay.location)
        stays.put(connection, site.pk, setup.stays)
        stored_sites.finish(connection, site.pk, site.id, setup.settings)
        surveyed = reports.exist(connection, site.pk, reports.LABELLED)
        if surveyed or equipment.exists(connection, site.pk):
            return job_queue.queue_calibration(connection, site.pk, "the site was rebuilt")
    return None


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[zipfile.Path]:
    """The folder of the archive's files. One that was unpacked and packed again has them a level down."""
    with _unzipping():
        archive = open_zip(file)
    with archive:
        if sum(each.file_size for each in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise TooLargeError(f"the archive unpacks to over {_MAX_UNPACKED_BYTES // 2**30} GiB")
        # Other methods unpack a piece of any size at once.
        if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in archive.infolist()):
            raise InvalidInputError("the ZIP file was packed by an unusual method: pack it again with Deflate")
        found = [name for name in archive.namelist() if name.rpartition("/")[2] == SETUP_FILE]
        if len(found) != 1:
            raise InvalidInputError(f"the ZIP file must hold one {SETUP_FILE}, and holds {len(found)}: {_ADVICE}")
        yield zipfile.Path(archive, found[0].removesuffix(SETUP_FILE))


@contextmanager
def _open(file: zipfile.Path) -> Iterator[IO[bytes]]:
    if not file.is_file():
        raise InvalidInputError(f"the archive lacks {file.name}: {_ADVICE}")
    with _unzipping(), file.open("rb") as stream:
        yield stream


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise InvalidInputError(f"this is no whole, plain ZIP file ({error}): {_ADVICE}") from None


def _content(file: zipfile.Path) -> bytes:
    with _open(file) as stream:
        return _bounded(stream.read(_MAX_PIECE_BYTES + 1), file.name)


def _lots(file: zipfile.Path, shape: type[_T]) -> Iterator[list[_T]]:
    lot, size, name = list[_T](), 0, file.name
    with _open(file) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(_MAX_PIECE_BYTES + 1), b""), 1):
            where = f"{name}, line {number}"
            if _bounded(line, where).strip():
                lot.append(_decoded(line, shape, where))
                size += len(line)
            if size >= _LOT_BYTES or len(lot) == MAX_BATCH:
                yield lot
                lot, size = [], 0
    yield lot


def _bounded(piece: bytes, where: str) -> bytes:
    if len(piece) > _MAX_PIECE_BYTES:
        raise TooLargeError(f"{where} is over {_MAX_PIECE_BYTES // 2**20} MiB")
    return piece


def _decoded(text: bytes, shape: type[_T], where: str) -> _T:
    try:
        return msgspec.json.decode(within_limits(text.decode("utf-8-sig")), type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        cause = field_fault(error, shape, "it")
        raise InvalidInputError(f"{where} cannot be read ({cause}): it is damaged, or from a later release") from None
