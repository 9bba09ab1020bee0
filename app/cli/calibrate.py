"""`hereabouts calibrate` and `models`."""

from typing import Annotated

import typer

from app.cli.shared_options import in_a_site
from hereabouts import Client
from hereabouts.cli.output import counted, progress_bar, say, show_table
from hereabouts.errors import ConflictError
from hereabouts.wire.jobs import Job
from hereabouts.wire.methods import MethodName


@in_a_site
def calibrate(
    client: Client,
    site: str,
    method: Annotated[MethodName, typer.Option(help="auto publishes only what is no worse.")] = "auto",
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop the calibrations that are under way.")] = False,
) -> None:
    """Train a new model on all of a site's reports."""
    if cancel:
        stopped = [client.cancel(job.id) for job in client.jobs(site, "calibration") if job.pending]
        say(f"Cancelled {counted(len(stopped), 'calibration')}")
    else:
        calibrate_and_wait(client, site, method)


def calibrate_and_wait(client: Client, site: str, method: MethodName = "auto") -> None:
    wait_for_model(client, client.calibrate(site, method))


def wait_for_model(client: Client, queued: Job) -> None:
    with progress_bar() as bar:
        task = bar.add_task("calibrating", total=1)
        job = client.wait(
            queued,
            lambda job: bar.update(task, completed=job.progress, description=job.detail or "waiting for a worker"),
        )
    if job.status != "succeeded":
        raise ConflictError(f"the calibration failed: {job.detail}")
    verdict = f"Model {job.model} now serves" if job.published else "No new model serves"
    say(f"{verdict} site {job.site}: {job.detail}")


@in_a_site
def models(
    client: Client,
    site: str,
    activate: Annotated[int | None, typer.Option(metavar="VERSION", help="Roll back to this version.")] = None,
) -> None:
    """List a site's models, or roll back to one."""
    if activate is not None:
        client.activate(site, activate)
    versions = client.models(site)
    show_table(
        ("version", "active", "method", "held-out error (m)", "reports", "made"),
        (
            (
                m.version,
                "yes" if m.active else "",
                m.method,
                m.held_out and m.held_out.mean_m,
                m.reports,
                m.created.date(),
            )
            for m in versions
        ),
    )
