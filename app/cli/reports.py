"""`hereabouts reports`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import msgspec
import typer

from app.cli.calibrate import wait_for_model
from app.cli.confirming import DryRun, Yes, confirm
from app.cli.shared_options import in_a_site, with_options
from hereabouts import Client
from hereabouts.cli.output import counted, say, show_table
from hereabouts.errors import InvalidInputError
from hereabouts.wire.faults import field_fault
from hereabouts.wire.jobs import Erasure
from hereabouts.wire.selections import Selection

cli = typer.Typer(no_args_is_help=True, help="List imports and survey stays, and take reports back or accept them.")


@contextmanager
def _selection(
    device: Annotated[str | None, typer.Option(help='Their device. "" for those that name none.')] = None,
    sent_by: Annotated[str | None, typer.Option(metavar="KEY_ID", help="The key that sent them.")] = None,
    zone: Annotated[str | None, typer.Option(help="The zone that they name.")] = None,
    floor: Annotated[int | None, typer.Option(help="The floor on which their coordinates lie.")] = None,
    batch: Annotated[str | None, typer.Option(help="An id from `reports batches`.")] = None,
    walk: Annotated[str | None, typer.Option(help="A walk's id.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2026-03-01T10:00:00Z.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time, but not at it.")] = None,
    held: Annotated[bool, typer.Option("--held", help="Those that calibrations hold back.")] = False,
) -> Iterator[tuple[Selection]]:
    origin = {"device": device, "key": sent_by, "batch": batch, "walk": walk}
    others = {"zone": zone, "floor": floor, "since": since, "until": until, "held": held or None}
    try:
        selection = msgspec.convert(origin | others, Selection)
    except msgspec.ValidationError as error:
        raise InvalidInputError(field_fault(error, Selection)) from None
    yield (selection,)


@cli.command()
@in_a_site
def batches(
    client: Client, site: str, limit: Annotated[int, typer.Option(help="How many of the newest.")] = 100
) -> None:
    """List the imports and survey stays, newest first."""
    found = client.batches(site, limit)
    rows = [(b.id, b.time.isoformat(timespec="seconds"), b.source, b.key, b.reports, b.walks) for b in found]
    show_table(("batch", "time", "source", "key", "reports", "walks"), rows)


@cli.command()
@in_a_site
@with_options(_selection, arguments=1)
def delete(selection: Selection, client: Client, site: str, dry_run: DryRun = False, yes: Yes = False) -> None:
    """Delete the reports that meet every condition, and wait until the model has forgotten them."""
    selected = client.delete_reports(site, selection, dry_run=True)
    say(f"Selected {_amount(selected)} in site {site}")
    confirm(selected.warnings, yes, dry_run)
    deleted = client.delete_reports(site, selection)
    say(f"Deleted {_amount(deleted)}")
    if deleted.job and deleted.job.pending:
        wait_for_model(client, deleted.job)


@cli.command()
@in_a_site
@with_options(_selection, arguments=1, only=("device", "sent_by", "zone", "batch", "since", "until"))
def accept(selection: Selection, client: Client, site: str, yes: Yes = False) -> None:
    """Vouch for the held-back reports that meet every condition, and wait until the model has learned them."""
    selection.held = True
    selected = client.delete_reports(site, selection, dry_run=True).reports
    say(f"Selected {counted(selected, 'held-back report')} in site {site}")
    confirm([], yes or not selected)
    if job := client.accept_reports(site, selection).job:
        wait_for_model(client, job)


def _amount(erasure: Erasure) -> str:
    return f"{counted(erasure.reports, 'report')} and {counted(erasure.walks, 'walk')}"
