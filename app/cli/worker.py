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
    calibrations: Annotated[int, typer.Option(min=0, help="How many sites may calibrate at once here.")] = 2,
    walks: Annotated[int, typer.Option(min=0, help="How many walks may be placed at once here.")] = 1,
    events: Annotated[bool, typer.Option("--events", help="Send task events, for Flower and its kin.")] = False,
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
    celery_app.broker_url(settings)
    if not (calibrations or walks):
        raise InvalidInputError("with --calibrations 0 and --walks 0, this worker would have nothing to do")
    with closing(Database.of(settings)) as database:
        migrate(database)
    if check:
        celery_app.check_broker()
        return
    stop_on_sigterm()
    # Each queue has processes of its own, so that long calibrations starve no walk.
    counts = {"calibration": calibrations, "walk": walks}
    mains = {f"{kind} worker": partial(celery_app.work, kind, count, events) for kind, count in counts.items() if count}
    with supervised({**mains, "schedule": celery_app.schedule}, settings):
        say("The worker is running")
        threading.Event().wait()
