"""Making a site's models forget what was deleted or changed, and telling beforehand what that costs."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from app.services import job_queue
from app.services.site import Site
from app.storage import jobs, models, sites
from app.storage.database import Database
from app.storage.sites import SiteRow
from hereabouts.wire.jobs import Consequences, Job

_LISTED_VERSIONS = 20


class Change:
    """One transaction that changes what a site's models learned from. It holds the site's lock."""

    def __init__(self, connection: Connection, site_pk: int) -> None:
        self.connection = connection
        self.before = sites.lock(connection, site_pk)
        self.warnings: list[str] = []
        self.job: Job | None = None
        self._lost = void_versions(connection, self.before)

    @property
    def consequences(self) -> Consequences:
        return Consequences(self.warnings, self.job)

    def current_site(self) -> Site:
        return Site.of(self.connection, sites.get(self.connection, self.before.pk))

    def start_over(self, reason: str, period: int = 0) -> None:
        """Has the next calibration start cold, publish whatever it scores, and delete the models since `period`."""
        row = sites.get(self.connection, self.before.pk)
        self.warn_of_loss(models.learned_from(self.connection, row.pk, period))
        earliest = period if row.resets == row.resets_honoured else min(period, row.void_from_period)
        sites.change(self.connection, row.pk, resets=row.resets + 1, void_from_period=earliest)
        self.job = job_queue.queue_calibration(self.connection, row.pk, reason)

    def forget(self, reason: str, period: int) -> None:
        """For reports of `period` and later. It retrains only if the active model learned from any of those."""
        row = self.before
        tainted = models.learned_from(self.connection, row.pk, period)
        if row.active_version in tainted:
            self.start_over(reason, period)
            return
        self.warn_of_loss(tainted)
        models.remove(self.connection, row.pk, tainted)
        if period < row.period:
            jobs.restart_calibration(self.connection, row.pk)

    def equipment_moved(self, reason: str, urgent: bool = True) -> None:
        """The next model takes the active one's place. Unless it is `urgent`, `auto_calibrate` decides on a job."""
        row = sites.get(self.connection, self.before.pk)
        sites.change(self.connection, row.pk, equipment_changes=row.equipment_changes + 1)
        if row.settings.auto_calibrate or (urgent and (row.active_version or row.period)):
            self.job = job_queue.queue_calibration(self.connection, row.pk, reason)

    def warn_of_loss(self, versions: set[int]) -> None:
        if lost := sorted(versions - self._lost):
            self._lost |= versions
            listed = ", ".join(map(str, lost[:_LISTED_VERSIONS])) + ", …" * (len(lost) > _LISTED_VERSIONS)
            which = f"model {listed}" if len(lost) == 1 else f"{len(lost)} models ({listed})"
            self.warnings.append(f"This deletes {which} for good, so there will be no rolling back to that history.")


@contextmanager
def changing(database: Database, site: Site, dry_run: bool = False) -> Iterator[Change]:
    """A dry run makes the same change and rolls it back, so what it tells is what would happen."""
    with database.write() as connection, connection.begin_nested() as savepoint:
        change = Change(connection, site.pk)
        yield change
        sites.announce(connection, site.pk)
        if dry_run:
            savepoint.rollback()
            change.job = None


def void_versions(connection: Connection, row: SiteRow) -> set[int]:
    """The models that the next calibration deletes."""
    return set() if row.resets == row.resets_honoured else models.learned_from(connection, row.pk, row.void_from_period)


def remove_void_models(connection: Connection, row: SiteRow) -> None:
    models.remove(connection, row.pk, void_versions(connection, row))
