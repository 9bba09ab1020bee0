"""Celery, for the set-up with a broker: `celery -A workers.celery_app worker`, which `hereabouts worker` wraps.

The broker carries only job ids, and the schedule repeats any that no worker has claimed.
So Redis can be flushed or lost, and no API process needs to reach it to queue a job.
"""

import logging
from contextlib import ExitStack, closing
from functools import cache, partial
from typing import Any, get_args

from billiard.process import current_process
from celery import Celery, bootsteps, signals
from celery.exceptions import OperationalError
from kombu import Queue

from app.logs import configure_logs
from app.settings import Settings, read_settings
from app.storage.database import Database
from app.storage.migrate import migrate
from hereabouts.errors import InvalidInputError, UnavailableError
from hereabouts.wire.jobs import JobKind
from workers import loops
from workers.jobs import dispatch
from workers.jobs.context import WorkerContext
from workers.jobs.running import STOP_WAIT_S, hand_back_jobs
from workers.jobs.schedule import TICK_S
from workers.supervisor import supervised

_DISPATCH_S = TICK_S / 4


def broker_url(settings: Settings) -> str:
    if settings.broker_url is None:
        raise InvalidInputError("a worker needs HEREABOUTS_BROKER_URL. Without one, `hereabouts serve` runs the jobs")
    return settings.broker_url.get_secret_value()


def _configuration() -> dict[str, Any]:
    settings = read_settings()
    return {
        "broker_url": broker_url(settings),
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        "broker_transport_options": {"global_keyprefix": "hereabouts:"},
        "task_queues": [Queue(kind, routing_key=kind) for kind in get_args(JobKind)],
        "task_default_queue": "calibration",
        "task_ignore_result": True,
        # A job stops itself in time, unless it hangs so hard that none of its threads can run.
        "task_time_limit": settings.job_time_limit_s + 3 * STOP_WAIT_S,
        # A busy worker leaves the next job for an idle one.
        "task_acks_late": True,
        "worker_prefetch_multiplier": 1,
        "worker_cancel_long_running_tasks_on_connection_loss": False,
    }


class _Schedule(bootsteps.StartStopStep):
    """Every worker brings the schedule, in a process of its own. So none needs a beat, or waits for a free slot."""

    def start(self, parent: object) -> None:
        self._running = ExitStack()
        self._running.enter_context(supervised({"schedule": schedule}, read_settings()))

    def stop(self, parent: object) -> None:
        self._running.close()

    def terminate(self, parent: object) -> None:
        self.stop(parent)


celery = Celery("hereabouts", include=["workers.tasks"])
celery.add_defaults(_configuration)
celery.steps["worker"].add(_Schedule)


@cache
def context() -> WorkerContext:
    """Made on first use, so that a forked child has connections of its own."""
    return WorkerContext(read_settings(), expendable=hasattr(current_process(), "index"))  # as those of a pool have


@signals.setup_logging.connect
def _log_as_the_service_does(loglevel: int | None = None, **_: object) -> None:
    configure_logs(read_settings())
    logging.getLogger("celery").setLevel(loglevel or logging.WARNING)


@signals.worker_init.connect
def _migrate(**_: object) -> None:
    with closing(Database.of(read_settings())) as database:
        migrate(database)


@signals.worker_process_shutdown.connect
def _hand_back(**_: object) -> None:
    hand_back_jobs(context().database)


def schedule(settings: Settings) -> None:
    own, stopping = WorkerContext(settings), loops.on_sigterm()
    loops.start([loops.Loop(partial(dispatch.tick, own, _send), _DISPATCH_S), *loops.housekeeping(own)], stopping)
    stopping.wait()


def work(kind: str, concurrency: int, events: bool, _settings: Settings) -> None:
    """One queue's worker, for a command that runs the schedule itself."""
    celery.steps["worker"].discard(_Schedule)
    options = [f"--queues={kind}", f"--concurrency={concurrency}", f"-n{kind}@%h", *["--task-events"] * events]
    celery.start(["--quiet", "worker", *options, "--without-gossip", "--without-mingle"])


def check_broker() -> None:
    try:
        with celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except OperationalError as error:
        raise UnavailableError(f"the broker cannot be reached: {error}") from None


def _send(job_id: int, kind: str) -> None:
    try:
        celery.send_task("workers.tasks.run_job", (job_id,), queue=kind, retry=False)
    except OperationalError as error:
        raise UnavailableError("the broker is away") from error
