"""`hereabouts worker`."""

import threading
from contextlib import closing
from functools import partial
from typing import Annotated

import typer

from hereabouts.cli.connection import DataDir
from hereabouts.cli.output import say
from hereabouts.errors import InvalidInputError


def worker(
    calibrations: Annotated[int, typer.Option(min=1, help="How many sites may calibrate at once here.")] = 2,
    walks: Annotated[int, typer.Option(min=1, help="How many walks may be placed at once here.")] = 1,
    check: Annotated[bool, typer.Option("--check", help="Only see whether database and broker answer.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Run jobs and the schedule under Celery, for the set-up with Postgres and Redis. Start as many as you like."""
    from app.cli.hosting import load_settings, stop_on_sigterm
    from app.storage.database import Database
    from app.storage.migrate import migrate
    from workers import celery_app
    from workers.supervisor import supervised

    settings = load_settings(data_dir)
    if settings.broker_url is None:
        raise InvalidInputError("a worker needs HEREABOUTS_BROKER_URL. Without one, `hereabouts serve` runs the jobs")
    with closing(Database.of(settings)) as database:
        migrate(database)
    if check:
        celery_app.check_broker(settings)
        return
    stop_on_sigterm()
    # Each queue has processes of its own, so that long calibrations starve neither walks nor the schedule.
    concurrency = {"calibration": calibrations, "walk": walks, celery_app.SCHEDULE_QUEUE: 1}
    mains = {f"{queue} worker": partial(celery_app.work, queue, count) for queue, count in concurrency.items()}
    with supervised({**mains, "beat": celery_app.beat}, settings):
        say("The worker is running")
        threading.Event().wait()
