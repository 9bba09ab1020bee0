"""Erasing all that one device sent."""

from app.positioning.fingerprints import membership
from app.services import cells, job_queue
from app.services.site import Site
from app.services.surveys import labels_of
from app.storage import layout, reports, sites, walks
from app.storage.database import Database
from app.storage.tables import reports as report_table
from app.storage.tables import walks as walk_table
from hereabouts.wire.jobs import Erasure


def erase(database: Database, site: Site, device: str) -> Erasure:
    own = report_table.c.device == device
    with database.write() as connection:
        row = sites.lock(connection, site.pk)
        touched = membership(labels_of(connection, site, own)[0], site.geometry.cell_size_m).keys
        erasure = Erasure(
            reports=reports.remove(connection, site.pk, own),
            walks=walks.remove(connection, site.pk, walk_table.c.device == device),
            job=None,
        )
        layout.remove_pin(connection, site.pk, device)
        sites.change(connection, site.pk, reports=row.reports - erasure.reports)
        if touched:
            layout.remove_unused_floors(connection, site.pk)
            cells.rebuild(connection, site, set(touched))
        # A model starts from the one before it, so it can outlast the pruned reports that it learned from.
        if erasure.reports or erasure.walks or row.pruned:
            erasure.job = job_queue.start_over(connection, site.pk, "a device was erased")
        sites.announce(connection, site.pk)
    database.scrub()
    return erasure
