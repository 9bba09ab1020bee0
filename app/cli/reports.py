"""`hereabouts reports`."""

from typing import Annotated

import msgspec
import typer

from app.cli.calibrate import wait_for_model
from app.cli.confirming import DryRun, Yes, confirm
from hereabouts.cli.connection import DataDir, Key, SiteOption, Url, chosen_site, connect
from hereabouts.cli.output import counted, say, show_table
from hereabouts.errors import InvalidInputError
from hereabouts.wire.faults import field_fault
from hereabouts.wire.jobs import Erasure
from hereabouts.wire.selections import Selection

cli = typer.Typer(no_args_is_help=True, help="List imports and survey stays, and take reports back or accept them.")

_Device = Annotated[str | None, typer.Option(help='Their device. "" for those that name none.')]
_SentBy = Annotated[str | None, typer.Option(metavar="KEY_ID", help="The key that sent them.")]
_Zone = Annotated[str | None, typer.Option(help="The zone that they name.")]
_Batch = Annotated[str | None, typer.Option(help="An id from `reports batches`.")]
_Since = Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2026-03-01T10:00:00Z.")]
_Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time, but not at it.")]


@cli.command()
def batches(
    limit: Annotated[int, typer.Option(help="How many of the newest.")] = 100,
    site: SiteOption = None,
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """List the imports and survey stays, newest first."""
    with connect(url, key, data_dir) as client:
        found = client.batches(chosen_site(client, site), limit)
    rows = [(b.id, b.time.isoformat(timespec="seconds"), b.source, b.key, b.reports, b.walks) for b in found]
    show_table(("batch", "time", "source", "key", "reports", "walks"), rows)


@cli.command()
def delete(
    device: _Device = None,
    sent_by: _SentBy = None,
    zone: _Zone = None,
    floor: Annotated[int | None, typer.Option(help="The floor on which their coordinates lie.")] = None,
    batch: _Batch = None,
    walk: Annotated[str | None, typer.Option(help="A walk's id.")] = None,
    since: _Since = None,
    until: _Until = None,
    held: Annotated[bool, typer.Option("--held", help="Those that calibrations hold back.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    site: SiteOption = None,
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """Delete the reports that meet every condition, and wait until the model has forgotten them."""
    selection = _selection(
        device=device,
        key=sent_by,
        zone=zone,
        floor=floor,
        batch=batch,
        walk=walk,
        since=since,
        until=until,
        held=held or None,
    )
    with connect(url, key, data_dir) as client:
        site = chosen_site(client, site)
        selected = client.delete_reports(site, selection, dry_run=True)
        say(f"Selected {_amount(selected)} in site {site}")
        confirm(selected.warnings, yes, dry_run)
        deleted = client.delete_reports(site, selection)
        say(f"Deleted {_amount(deleted)}")
        if deleted.job and deleted.job.pending:
            wait_for_model(client, deleted.job)


@cli.command()
def accept(
    device: _Device = None,
    sent_by: _SentBy = None,
    zone: _Zone = None,
    batch: _Batch = None,
    since: _Since = None,
    until: _Until = None,
    yes: Yes = False,
    site: SiteOption = None,
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """Vouch for the held-back reports that meet every condition, and wait until the model has learned them."""
    selection = _selection(device=device, key=sent_by, zone=zone, batch=batch, since=since, until=until, held=True)
    with connect(url, key, data_dir) as client:
        site = chosen_site(client, site)
        selected = client.delete_reports(site, selection, dry_run=True).reports
        say(f"Selected {counted(selected, 'held-back report')} in site {site}")
        confirm([], yes or not selected)
        if job := client.accept_reports(site, selection).job:
            wait_for_model(client, job)


def _selection(**conditions: str | int | None) -> Selection:
    try:
        return msgspec.convert(conditions, Selection)
    except msgspec.ValidationError as error:
        raise InvalidInputError(field_fault(error, Selection)) from None


def _amount(erasure: Erasure) -> str:
    return f"{counted(erasure.reports, 'report')} and {counted(erasure.walks, 'walk')}"
