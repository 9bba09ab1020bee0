"""Runs one job under its lease."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from app.storage import jobs
from app.storage.database import Database
from app.storage.jobs import Claim
from hereabouts.errors import HereaboutsError, UnavailableError
from workers.jobs import calibrate, place_walk
from workers.jobs.workbench import Progress, SupersededError, Workbench

_WORK = {"calibration": calibrate.run, "walk": place_walk.run}
_PROGRESS_INTERVAL_S = 0.25
_RENEWAL_INTERVAL_S = jobs.LEASE.total_seconds() / 10

logger = logging.getLogger(__name__)
_held: set[Claim] = set()


def run_job(bench: Workbench, job_id: int) -> None:
    """Does nothing unless the job can be claimed. A job stores its result in the transaction that ends it."""
    with bench.database.write() as connection:
        claim = jobs.claim(connection, job_id)
    if claim is None:
        return
    started = time.monotonic()
    try:
        with _heartbeat(bench.database, claim) as progress:
            _WORK[claim.kind](bench, claim, progress)
    except Exception as error:
        _settle(bench.database, claim, error)
    else:
        facts = {"job": claim.id, "kind": claim.kind, "seconds": round(time.monotonic() - started, 2)}
        logger.info("job %(job)d (%(kind)s) ended after %(seconds).1f s", facts, extra=facts)


def hand_back_jobs(database: Database) -> None:
    """For a worker that is told to stop: its jobs need not wait for their leases to run out."""
    with suppress(UnavailableError), database.write() as connection:
        for claim in list(_held):
            jobs.retry(connection, claim, "its worker was stopped, so it runs again", counted=False)


def _settle(database: Database, claim: Claim, error: Exception) -> None:
    # With the database away, the lease runs out and has the same effect.
    with suppress(UnavailableError), database.write() as connection:
        if isinstance(error, SupersededError):
            jobs.retry(connection, claim, "the site changed meanwhile, so it runs again", counted=False)
        elif isinstance(error, HereaboutsError) and not isinstance(error, UnavailableError):
            jobs.fail(connection, claim, str(error))
        else:
            logger.error("job %d failed in attempt %d", claim.id, claim.attempts, exc_info=error)
            cause = "it ran out of memory" if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"
            if claim.attempts < jobs.MAX_ATTEMPTS:
                jobs.retry(connection, claim, f"it runs again after: {cause}")
            else:
                jobs.fail(connection, claim, f"it failed {claim.attempts} times, the last with: {cause}")


@contextmanager
def _heartbeat(database: Database, claim: Claim) -> Iterator[Progress]:
    ended, lost = threading.Event(), threading.Event()
    latest = 0.0, "starting"

    def progress(fraction: float, detail: str) -> None:
        nonlocal latest
        if lost.is_set():
            raise SupersededError
        latest = round(fraction, 3), detail

    def beat() -> None:
        written, written_at = None, 0.0
        while not ended.wait(_PROGRESS_INTERVAL_S):
            if latest != written or time.monotonic() - written_at > _RENEWAL_INTERVAL_S:
                written, written_at = latest, time.monotonic()
                with suppress(UnavailableError), database.write() as connection:
                    if not jobs.renew(connection, claim, progress=written[0], detail=written[1]):
                        lost.set()

    threading.Thread(target=beat, name="heartbeat", daemon=True).start()
    _held.add(claim)
    try:
        yield progress
    finally:
        _held.discard(claim)
        ended.set()
