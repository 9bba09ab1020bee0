"""Queueing calibrations, and watching and cancelling jobs."""

from sqlalchemy import Connection

from app.services.site import Site
from app.storage import jobs, sites, walks
from app.storage.database import Database
from app.storage.tables import jobs as job_table
from hereabouts.errors import ConflictError, NotFoundError
from hereabouts.wire.jobs import Asker, Job
from hereabouts.wire.walks import Walk


def request_calibration(database: Database, site: Site, method: str, unless_busy: bool = False) -> Job:
    with database.write() as connection:
        sites.lock(connection, site.pk)
        if unless_busy and (under_way := jobs.unfinished_calibration(connection, site.pk)):
            return under_way
        return queue_calibration(connection, site.pk, "an admin asked for it", method, "admin")


def queue_calibration(
    connection: Connection, site_pk: int, reason: str, method: str = "auto", asked_by: Asker = "change"
) -> Job:
    """A queued calibration has read nothing yet, so it serves a second request for the same method too."""
    last = jobs.last_calibration(connection, site_pk)
    if last and last.status == "queued" and last.method == method:
        return last
    return jobs.add(connection, site_pk, "calibration", reason, method=method, asked_by=asked_by)


def place_again(connection: Connection, site_pk: int, walk_pk: int, reason: str, recording: Walk | None = None) -> None:
    """Until the job has run, calibrations wait for it, and no job that began earlier can store a placement."""
    walks.unplace(connection, walk_pk, recording)
    jobs.add(connection, site_pk, "walk", reason, walk_pk=walk_pk)


def job(database: Database, job_id: int) -> Job:
    with database.read() as connection:
        found = jobs.find(connection, job_table.c.id == job_id)
    if not found:
        raise NotFoundError(f"there is no job {job_id}: a job goes with its site or walk, and a month after it ends")
    return found[0]


def cancel(database: Database, job_id: int) -> Job:
    """A worker that runs it notices within seconds, and can store nothing of it from now on."""
    with database.write() as connection:
        jobs.cancel(connection, job_id)
    found = job(database, job_id)
    if found.status != "cancelled":
        raise ConflictError(f"job {job_id} has already {found.status}")
    return found


def recent_jobs(database: Database, site: Site, kind: str | None, limit: int) -> list[Job]:
    of_kind = [job_table.c.kind == kind] if kind else []
    with database.read() as connection:
        return jobs.find(connection, job_table.c.site_pk == site.pk, *of_kind, limit=limit)
