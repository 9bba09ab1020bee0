"""Jobs as rows. A broker may deliver twice or never, so claiming the row decides who runs one."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, get_args

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, insert, or_, select, update

from app.storage.columns import Moment, now
from app.storage.tables import jobs, reports, sites
from hereabouts.wire.jobs import Job, JobKind

# A worker that has been silent for this long is taken for dead.
LEASE = timedelta(seconds=20)
MAX_ATTEMPTS = 3
# The pause after a first failed attempt. Each later one is this many times as long.
FIRST_BACKOFF, BACKOFF_FACTOR = timedelta(seconds=5), 6
_REPEATED_JOBS = 10

_UNFINISHED = "queued", "running"
_AS_JOB = [sites.c.id if field == "site" else jobs.c[field] for field in Job.__struct_fields__]


@dataclass(frozen=True)
class Claim:
    """The right to run a job, for as long as its row holds this `lease`."""

    id: int
    lease: str
    kind: JobKind
    site_pk: int
    walk_pk: int | None
    method: str | None
    attempts: int


def add(connection: Connection, site_pk: int, kind: JobKind, reason: str, **values: Any) -> Job:
    statement = insert(jobs).values(site_pk=site_pk, kind=kind, reason=reason, created=now(), **values)
    return find(connection, jobs.c.id == connection.scalar(statement.returning(jobs.c.id)))[0]


def find(connection: Connection, *conditions: ColumnElement[bool], limit: int = 1) -> list[Job]:
    """Newest first."""
    query = select(*_AS_JOB).join_from(jobs, sites).where(*conditions).order_by(jobs.c.id.desc()).limit(limit)
    return [Job(*row) for row in connection.execute(query)]


def last_calibration(connection: Connection, site_pk: int) -> Job | None:
    return next(iter(find(connection, jobs.c.site_pk == site_pk, jobs.c.kind == "calibration")), None)


def unfinished_calibration(connection: Connection, site_pk: int) -> Job | None:
    unfinished = jobs.c.kind == "calibration", jobs.c.status.in_(_UNFINISHED)
    return next(iter(find(connection, jobs.c.site_pk == site_pk, *unfinished)), None)


def sites_being_calibrated(connection: Connection) -> set[int]:
    query = select(jobs.c.site_pk).where(jobs.c.status.in_(_UNFINISHED), jobs.c.kind == "calibration")
    return set(connection.scalars(query))


def walks_being_placed(connection: Connection, site_pk: int) -> set[int]:
    query = select(jobs.c.walk_pk).where(
        jobs.c.site_pk == site_pk, jobs.c.status.in_(_UNFINISHED), jobs.c.kind == "walk"
    )
    return set(connection.scalars(query))


def counts(connection: Connection) -> Sequence[Any]:
    """Rows of kind, status and count."""
    return connection.execute(
        select(jobs.c.kind, jobs.c.status, func.count()).group_by(jobs.c.kind, jobs.c.status)
    ).all()


def _ready() -> ColumnElement[bool]:
    """Queued, not backing off and, if it is a calibration, with none running for its site and no job ahead of it.

    A job that is to rewrite a walk's reports is always ahead, since a calibration writes to the same rows.
    """
    other = jobs.alias()
    ahead = exists().where(
        other.c.site_pk == jobs.c.site_pk,
        other.c.status.in_(_UNFINISHED),
        or_(
            other.c.id < jobs.c.id,
            (other.c.kind == "calibration") & (other.c.status == "running"),
            exists().where(reports.c.walk_pk == other.c.walk_pk),
        ),
    )
    rested = or_(jobs.c.not_before.is_(None), jobs.c.not_before <= bindparam("moment", callable_=now, type_=Moment))
    return (jobs.c.status == "queued") & rested & or_(jobs.c.kind != "calibration", ~ahead)


_READY = _ready()


def next_ready(connection: Connection, kind: JobKind) -> int | None:
    job_id: int | None = connection.scalar(select(func.min(jobs.c.id)).where(_READY, jobs.c.kind == kind))
    return job_id


def announce_ready(connection: Connection, repeat_after: timedelta) -> Sequence[Any]:
    """The id and kind of each ready job that the broker has not been told of lately."""
    # Workers take the oldest first, so only those show that a message was lost.
    oldest = select(jobs.c.id).where(_READY).order_by(jobs.c.id).limit(_REPEATED_JOBS)
    heads = [job_id for kind in get_args(JobKind) for job_id in connection.scalars(oldest.where(jobs.c.kind == kind))]
    due = or_(jobs.c.announced.is_(None), (jobs.c.announced < now() - repeat_after) & jobs.c.id.in_(heads))
    statement = update(jobs).where(_READY, due).values(announced=now()).returning(jobs.c.id, jobs.c.kind)
    return sorted(connection.execute(statement).all())


def claim(connection: Connection, job_id: int) -> Claim | None:
    statement = (
        update(jobs)
        .where(jobs.c.id == job_id, _READY)
        .values(status="running", lease=secrets.token_hex(8), lease_end=now() + LEASE, attempts=jobs.c.attempts + 1)
        .returning(*(jobs.c[field] for field in Claim.__dataclass_fields__))
    )
    row = connection.execute(statement).first()
    return Claim(*row) if row else None


def renew(connection: Connection, held: Claim, **values: Any) -> bool:
    """Extends the lease and sets `values`. False if the job is gone, or is someone else's now."""
    statement = update(jobs).where(jobs.c.id == held.id, jobs.c.lease == held.lease)
    return connection.execute(statement.values(lease_end=now() + LEASE, **values)).rowcount > 0


def succeed(connection: Connection, held: Claim, detail: str, **values: Any) -> bool:
    return renew(connection, held, status="succeeded", progress=1, detail=detail, lease=None, finished=now(), **values)


def fail(connection: Connection, held: Claim, detail: str) -> bool:
    return renew(connection, held, **_failed(detail))


def retry(connection: Connection, held: Claim, detail: str, counted: bool = True) -> None:
    """Queues the job again. An attempt that was cut short from outside is not `counted`, and costs no pause."""
    not_before = now() + FIRST_BACKOFF * BACKOFF_FACTOR ** (held.attempts - 1) if counted else None
    renew(connection, held, attempts=held.attempts - (not counted), not_before=not_before, **_queued(detail))


def restart_calibration(connection: Connection, site_pk: int) -> None:
    """Takes the lease from a running one, whose reports have changed under it."""
    running = update(jobs).where(jobs.c.site_pk == site_pk, jobs.c.kind == "calibration", jobs.c.status == "running")
    again = _queued("its reports changed meanwhile, so it runs again")
    connection.execute(running.values(attempts=jobs.c.attempts - 1, **again))


def cancel(connection: Connection, job_id: int) -> None:
    statement = update(jobs).where(jobs.c.id == job_id, jobs.c.status.in_(_UNFINISHED))
    connection.execute(statement.values(_failed("an admin cancelled it") | {"status": "cancelled"}))


def recover_abandoned(connection: Connection) -> Sequence[Any]:
    """Gives the rows of those that have failed for good."""
    abandoned = update(jobs).where(jobs.c.status == "running", jobs.c.lease_end < now())
    gave_up = f"its worker died in each of {MAX_ATTEMPTS} attempts, most likely for lack of memory"
    spent = abandoned.where(jobs.c.attempts >= MAX_ATTEMPTS).values(_failed(gave_up))
    failed = connection.execute(spent.returning(jobs)).all()
    connection.execute(abandoned.values(_queued("its worker died, so it runs again")))
    return failed


def any_abandoned(connection: Connection) -> bool:
    return bool(find(connection, jobs.c.status == "running", jobs.c.lease_end < now()))


def remove_finished(connection: Connection, site_pk: int, before: datetime) -> None:
    # A walk's job stays with its walk, whose sender may ask again.
    connection.execute(
        delete(jobs).where(jobs.c.site_pk == site_pk, jobs.c.finished < before, jobs.c.walk_pk.is_(None))
    )


def _queued(detail: str) -> dict[str, Any]:
    return {"status": "queued", "progress": 0, "detail": detail, "lease": None, "announced": None}


def _failed(detail: str) -> dict[str, Any]:
    return {"status": "failed", "detail": detail, "lease": None, "finished": now()}
