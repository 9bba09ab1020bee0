"""Reading the fingerprint database, and keeping it in step with the reports."""

from collections.abc import Collection

import msgspec
import numpy as np
from sqlalchemy import Connection

from app.positioning.fingerprints import cells_of, membership
from app.services.site import Site
from app.services.surveys import labels_of, survey_of
from app.storage import cells, reports, sites
from app.storage.database import Database
from app.storage.tables import reports as report_table
from hereabouts.wire.cells import Cell


def every(database: Database, site: Site, floor: int | None = None, fingerprints: bool = True) -> list[Cell]:
    """A cell exists from its first report on, and then changes its fingerprint only when a period ends."""
    with database.read() as connection:
        found = cells.by_key(connection, site.pk, floor, fingerprints)
        unmapped = report_table.c.period >= sites.get(connection, site.pk).periods_in_cells
        if fingerprints:
            waiting = survey_of(site, reports.stream(database, site.pk, reports.LABELLED, unmapped))
        else:
            waiting, _ = labels_of(connection, site, unmapped)
    for key, cell in cells_of(waiting, site.geometry.cell_size_m).items():
        if key in found:
            found[key].reports += cell.reports
        elif floor in (None, cell.floor):
            found[key] = cell if fingerprints else msgspec.structs.replace(cell, fingerprint=None)
    return list(found.values())


def strengths(database: Database, site: Site, floor: int | None, transmitter: str) -> list[Cell]:
    """The cells, each with only this transmitter in its fingerprint."""
    found = every(database, site, floor)
    for cell in found:
        if fingerprint := cell.fingerprint:
            fingerprint.wifi = {name: dbm for name, dbm in fingerprint.wifi.items() if name == transmitter}
            fingerprint.ble = {name: dbm for name, dbm in fingerprint.ble.items() if name == transmitter}
            fingerprint.csi = [mean for mean in fingerprint.csi if mean.transmitter == transmitter]
    return found


def end_period(connection: Connection, site: Site, period: int, new: dict[str, Cell], rewrite: bool) -> None:
    """Stores `new`, which holds every report up to `period`. Cells that got none are left alone unless `rewrite`."""
    old = cells.by_key(connection, site.pk, None, fingerprints=False)
    cells.remove(connection, site.pk, old.keys() - new.keys())
    changed = {
        key: cell
        for key, cell in new.items()
        if rewrite or old.get(key) != msgspec.structs.replace(cell, fingerprint=None)
    }
    cells.put(connection, site.pk, changed)
    sites.change(connection, site.pk, periods_in_cells=period + 1)


def rebuild(connection: Connection, site: Site, keys: Collection[str]) -> None:
    """Makes these cells anew from the reports that remain."""
    ended = report_table.c.period < sites.get(connection, site.pk).periods_in_cells
    labels, pks = labels_of(connection, site, ended)
    members = membership(labels, site.geometry.cell_size_m)
    wanted = np.array([key in keys for key in members.keys], bool)
    remaining = survey_of(site, reports.with_pks(connection, pks[wanted[members.cell]].tolist()))
    # Cells of an earlier grid, or from before a walk moved, may hold the same reports under other keys.
    cells.remove(connection, site.pk, {*keys, *(cells.keys(connection, site.pk) - set(members.keys))})
    cells.put(connection, site.pk, cells_of(remaining, site.geometry.cell_size_m))
