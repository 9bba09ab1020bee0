"""Tells a broker of the jobs that are ready to run."""

from collections.abc import Callable
from datetime import timedelta

from app.storage import jobs
from workers.jobs.context import WorkerContext

# A message may be lost with the broker. A second one is harmless, since only one claim succeeds.
_REPEAT_AFTER = timedelta(seconds=10)


def tick(context: WorkerContext, send: Callable[[int, str], object]) -> None:
    with context.database.write() as connection:
        ready = jobs.announce_ready(connection, _REPEAT_AFTER)
    for job_id, kind in ready:
        send(job_id, kind)
