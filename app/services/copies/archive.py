"""Writes a site's archive as it is sent, in flat memory. `rebuilding.py` reads it."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from app.services.copies import export
from app.services.copies.frames import frame_of
from app.services.site import Site
from app.storage import batches, layout, reports, sites, stays, walks
from app.storage.database import Database
from app.storage.tables import stays as stay_table
from hereabouts.wire.archives import (
    REPORTS_FILE,
    SETUP_FILE,
    WALKS_FILE,
    ArchivedReport,
    ArchivedWalk,
    Setup,
    picture_file,
)


class _Outlet(io.RawIOBase):
    """It cannot seek, so `zipfile` never goes back to what was taken."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def take(self) -> bytes:
        taken, self._written = self._written, bytearray()
        return bytes(taken)


def pieces(database: Database, site: Site) -> Iterator[bytes]:
    outlet = _Outlet()
    with zipfile.ZipFile(outlet, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, chunks in _files(database, site):
            with archive.open(name, "w", force_zip64=True) as file:
                for chunk in chunks:
                    file.write(chunk)
                    yield outlet.take()
    yield outlet.take()


def _files(database: Database, site: Site) -> Iterator[tuple[str, Iterable[bytes]]]:
    # Before the reports, or a calibration that ends meanwhile would vouch for those that it has just held back.
    with database.read() as connection:
        calibrated_periods = sites.get(connection, site.pk).periods_in_cells
    yield REPORTS_FILE, export.lines(_reports(database, site))
    yield WALKS_FILE, export.lines(_walks(database, site))
    # After the measurements, so that it knows the batch of each, and with the pictures that it names.
    frame = frame_of(database, site)
    with database.snapshot() as connection:
        setup = Setup(
            settings=site.settings,
            frame=frame,
            floors=layout.floors_of(connection, site.pk),
            batches=batches.newest(connection, site.pk),
            stays=stays.find(connection, site.pk, stay_table.c.confirmed.is_not(None)),
            calibrated_periods=calibrated_periods,
            last_model=sites.get(connection, site.pk).last_version,
        )
    for floor in setup.floors:
        with database.read() as connection:
            floor.plan, picture = layout.plan_of(connection, site.pk, floor.floor) or (None, b"")
        if floor.plan:
            yield picture_file(floor.floor, floor.plan.media_type), [picture]
    yield SETUP_FILE, [msgspec.json.format(msgspec.json.encode(setup))]


def _reports(database: Database, site: Site) -> Iterator[ArchivedReport]:
    for row in reports.stream(database, site.pk):
        known = {"received": row.received, "batch": row.batch, "held": row.held, "accepted": row.accepted}
        for report in export.as_sent(row):
            yield ArchivedReport(report=report, key=row.key_id, period=row.period, **known)


def _walks(database: Database, site: Site) -> Iterator[ArchivedWalk]:
    with database.read() as connection:
        rows = [(row.pk, row.key_id, row.batch) for row in walks.find(connection, site.pk)]
    for pk, key_id, batch in reversed(rows):
        with database.read() as connection:
            walk = walks.recording(connection, pk)
        if walk:
            yield ArchivedWalk(walk=walk, key=key_id, batch=batch)
