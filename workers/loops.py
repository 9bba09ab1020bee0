"""Work that is repeated in threads, and outlasts its own faults."""

import logging
import signal
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from hereabouts.errors import UnavailableError
from workers.alerts import lanes
from workers.jobs import retention, schedule
from workers.jobs.context import WorkerContext

_FAILURE_PAUSE_S = 2
_SCRUB_S = 60

logger = logging.getLogger(__name__)


class Loop(NamedTuple):
    work: Callable[[], None]
    interval_s: float


def housekeeping(context: WorkerContext) -> list[Loop]:
    """What has to happen whoever runs the jobs. Any number of processes may do it."""
    return [
        Loop(partial(schedule.tick, context), schedule.TICK_S),
        Loop(partial(retention.run_due, context.database), retention.CHECK_S),
        Loop(context.database.scrub, _SCRUB_S),
        Loop(partial(lanes.open_ready, context.database), lanes.CHECK_S),
        Loop(partial(lanes.give_up_stale, context.database), lanes.STALE_CHECK_S),
    ]


def start(loops: Iterable[Loop], stopping: threading.Event) -> list[threading.Thread]:
    threads = [threading.Thread(target=_repeat, args=(loop, stopping), daemon=True) for loop in loops]
    for thread in threads:
        thread.start()
    return threads


def on_sigterm() -> threading.Event:
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    return stopping


def _repeat(loop: Loop, stopping: threading.Event) -> None:
    while not stopping.wait(loop.interval_s):
        try:
            loop.work()
        except UnavailableError:
            stopping.wait(_FAILURE_PAUSE_S)
        except Exception:
            logger.exception("the job runner met a fault, and carries on")
            stopping.wait(_FAILURE_PAUSE_S)
