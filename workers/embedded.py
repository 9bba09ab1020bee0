"""Runs jobs and the schedule with no broker, in a child process of `hereabouts serve`."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from functools import partial
from typing import get_args

from app.settings import Settings
from app.storage import jobs
from hereabouts.errors import UnavailableError
from hereabouts.wire.jobs import JobKind
from workers.jobs import schedule
from workers.jobs.running import hand_back_jobs, run_job
from workers.jobs.workbench import Workbench

_POLL_S = 0.1
_FAILURE_PAUSE_S = 2
_SCRUB_S = 60

logger = logging.getLogger(__name__)


def main(settings: Settings) -> None:
    bench, stopping = Workbench(settings), threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    start(bench, stopping)
    stopping.wait()
    hand_back_jobs(bench.database)
    os._exit(0)  # a thread in the middle of training cannot be stopped any other way


def start(bench: Workbench, stopping: threading.Event) -> list[threading.Thread]:
    """Each kind of job has a thread of its own, so that a long calibration holds up no walk."""
    lanes = [(partial(_drain, bench, kind, stopping), _POLL_S) for kind in get_args(JobKind)]
    loops = [*lanes, (partial(schedule.tick, bench), schedule.TICK_S), (bench.database.scrub, _SCRUB_S)]
    threads = [threading.Thread(target=_repeat, args=(*loop, stopping), daemon=True) for loop in loops]
    for thread in threads:
        thread.start()
    return threads


def _drain(bench: Workbench, kind: JobKind, stopping: threading.Event) -> None:
    while not stopping.is_set():
        with bench.database.read() as connection:
            job_id = jobs.next_ready(connection, kind)
        if job_id is None:
            return
        run_job(bench, job_id)


def _repeat(work: Callable[[], None], interval_s: float, stopping: threading.Event) -> None:
    while not stopping.wait(interval_s):
        try:
            work()
        except UnavailableError:
            stopping.wait(_FAILURE_PAUSE_S)
        except Exception:
            logger.exception("the job runner met a fault, and carries on")
            stopping.wait(_FAILURE_PAUSE_S)
