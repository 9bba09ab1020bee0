"""Runs one job under its lease."""

import logging
import os
import threading
import time
from contextlib import suppress

from sqlalchemy import Connection

from app.services.alerts import outbox
from app.storage import jobs
from app.storage.database import Database
from app.storage.jobs import Claim
from hereabouts.errors import HereaboutsError, UnavailableError
from workers.jobs import place_walk, retrain
from workers.jobs.context import SupersededError, WorkerContext

_WORK = {"calibration": retrain.run, "walk": place_walk.run}
_PROGRESS_INTERVAL_S = 0.25
_RENEWAL_INTERVAL_S = jobs.LEASE.total_seconds() / 10
# A job that has been told to stop does so when it next reports progress, or else with its process after this long.
STOP_WAIT_S = 5

logger = logging.getLogger(__name__)
_held: set[Claim] = set()


def run_job(context: WorkerContext, job_id: int) -> str | None:
    """Why the attempt failed, if it did. It does nothing unless the job can be claimed.

    A job stores its result in the transaction that ends it.
    """
    with context.database.write() as connection:
        claim = jobs.claim(connection, job_id)
    if claim is None:
        return None
    heartbeat = _Heartbeat(context, claim)
    try:
        with heartbeat:
            _WORK[claim.kind](context, claim, heartbeat.progress)
    except Exception as error:
        return heartbeat.overrun or _settle(context.database, claim, error)
    facts = {"job": claim.id, "kind": claim.kind, "seconds": round(time.monotonic() - heartbeat.started, 2)}
    logger.info("job %(job)d (%(kind)s) ended after %(seconds).1f s", facts, extra=facts)
    return None


def hand_back_jobs(database: Database) -> None:
    """For a worker that is told to stop: its jobs need not wait for their leases to run out."""
    with suppress(UnavailableError), database.write() as connection:
        for claim in list(_held):
            jobs.retry(connection, claim, "its worker was stopped, so it runs again", counted=False)


def _settle(database: Database, claim: Claim, error: Exception) -> str | None:
    """Ends the attempt, and gives the cause of its failure. None if it was only cut short."""
    cause, final = None, False
    if isinstance(error, HereaboutsError) and not isinstance(error, UnavailableError):
        cause, final = str(error), True
    elif not isinstance(error, SupersededError):
        logger.error("job %d failed in attempt %d", claim.id, claim.attempts, exc_info=error)
        cause = "it ran out of memory" if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"
        if final := claim.attempts >= jobs.MAX_ATTEMPTS:
            cause = f"it failed {claim.attempts} times, the last with: {cause}"
    # With the database away, the lease runs out and has the same effect.
    with suppress(UnavailableError), database.write() as connection:
        if cause is None:
            jobs.retry(connection, claim, "the site changed meanwhile, so it runs again", counted=False)
        elif final:
            _fail(connection, claim, cause)
        else:
            jobs.retry(connection, claim, f"it runs again after: {cause}")
    return cause


def _fail(connection: Connection, claim: Claim, cause: str) -> None:
    if jobs.fail(connection, claim, cause):
        outbox.queue_failure(connection, claim.site_pk, claim.kind, claim.id, cause)


class _Heartbeat:
    """Renews a job's lease and writes its progress, until the job ends, is taken away or runs out of time."""

    def __init__(self, context: WorkerContext, claim: Claim) -> None:
        self.started = time.monotonic()
        self.overrun: str | None = None
        self._context, self._claim = context, claim
        self._latest = 0.0, "starting"
        self._ended, self._lost = threading.Event(), threading.Event()

    def __enter__(self) -> None:
        _held.add(self._claim)
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()

    def __exit__(self, *_: object) -> None:
        _held.discard(self._claim)
        self._ended.set()

    def progress(self, fraction: float, detail: str) -> None:
        if self._lost.is_set():
            raise SupersededError
        self._latest = round(fraction, 3), detail

    def _beat(self) -> None:
        written, written_at = None, 0.0
        while not self._lost.is_set() and not self._ended.wait(_PROGRESS_INTERVAL_S):
            if self._latest != written or time.monotonic() - written_at > _RENEWAL_INTERVAL_S:
                written, written_at = self._latest, time.monotonic()
                with suppress(UnavailableError):
                    if not self._renew(*written):
                        self._lost.set()
        if not self._ended.wait(STOP_WAIT_S) and self._context.expendable:
            logger.warning("job %d does not stop, so its process is replaced", self._claim.id)
            hand_back_jobs(self._context.database)
            os._exit(1)

    def _renew(self, fraction: float, detail: str) -> bool:
        limit_s = self._context.time_limit_s
        with self._context.database.write() as connection:
            if time.monotonic() - self.started <= limit_s:
                return jobs.renew(connection, self._claim, progress=fraction, detail=detail)
            self.overrun = f"it was still {detail} after {limit_s:g} s, the limit in HEREABOUTS_JOB_TIME_LIMIT_S"
            _fail(connection, self._claim, self.overrun)
            return False
