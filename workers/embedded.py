"""Runs jobs and the schedule with no broker, in a child process of `hereabouts serve`."""

import gc
import os
import threading
from functools import partial
from typing import get_args

from app.settings import Settings
from app.storage import jobs
from hereabouts.wire.jobs import JobKind
from workers import loops
from workers.jobs.context import WorkerContext
from workers.jobs.running import hand_back_jobs, run_job

_POLL_S = 0.1
# With Python's 700, loading torch or a site's reports is slowed by searches for cycles.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main(settings: Settings) -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    context, stopping = WorkerContext(settings, expendable=True), loops.on_sigterm()
    start(context, stopping)
    stopping.wait()
    hand_back_jobs(context.database)
    os._exit(0)  # a thread in the middle of training cannot be stopped any other way


def start(context: WorkerContext, stopping: threading.Event) -> list[threading.Thread]:
    """Each kind of job has a thread of its own, so that a long calibration holds up no walk."""
    lanes = [loops.Loop(partial(_drain, context, kind, stopping), _POLL_S) for kind in get_args(JobKind)]
    return loops.start([*lanes, *loops.housekeeping(context)], stopping)


def _drain(context: WorkerContext, kind: JobKind, stopping: threading.Event) -> None:
    while not stopping.is_set():
        with context.database.read() as connection:
            job_id = jobs.next_ready(connection, kind)
        if job_id is None:
            return
        run_job(context, job_id)
