"""Celery, for the set-up with a broker.

The broker carries only job ids, and the schedule repeats any that no worker has claimed.
So Redis can be flushed or lost, and no API process needs to reach it to queue a job.
"""

import tempfile
from functools import cache
from pathlib import Path

from celery import Celery, signals
from celery.exceptions import OperationalError

from app.settings import Settings
from hereabouts.errors import UnavailableError
from workers.jobs.running import hand_back_jobs
from workers.jobs.schedule import TICK_S
from workers.jobs.workbench import Workbench

SCHEDULE_QUEUE = "schedule"
# A tick that has waited this long has others behind it.
_TICK_EXPIRY_S = 5

celery = Celery("hereabouts", include=["workers.tasks"])
celery.conf.update(
    task_ignore_result=True,
    # A busy worker leaves the next job for an idle one.
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"global_keyprefix": "hereabouts:"},
    worker_enable_remote_control=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    beat_schedule={
        "tick": {
            "task": "workers.tasks.tick",
            "schedule": TICK_S,
            "options": {"queue": SCHEDULE_QUEUE, "expires": _TICK_EXPIRY_S},
        }
    },
)


@cache
def bench() -> Workbench:
    """Made on first use, so that a forked child has connections of its own."""
    return Workbench(Settings())


def work(queue: str, concurrency: int, settings: Settings) -> None:
    _configure(settings)
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    celery.start(["--quiet", "worker", f"--queues={queue}", f"--concurrency={concurrency}", f"-n{queue}@%h", *quiet])


def beat(settings: Settings) -> None:
    _configure(settings)
    with tempfile.TemporaryDirectory() as scratch:
        celery.start(["--quiet", "beat", f"--schedule={Path(scratch) / 'schedule'}"])


def check_broker(settings: Settings) -> None:
    _configure(settings)
    try:
        with celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except OperationalError as error:
        raise UnavailableError(f"the broker cannot be reached: {error}") from None


def _configure(settings: Settings) -> None:
    celery.conf.update(broker_url=settings.broker_url and settings.broker_url.get_secret_value())
    # With any receiver here, Celery leaves our logging alone.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_process_shutdown.connect(lambda **_: hand_back_jobs(bench().database), weak=False)
