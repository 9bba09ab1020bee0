"""`hereabouts tags`."""

import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

import msgspec
import typer

from app.cli.confirming import DryRun, Yes, confirm_if_costly
from app.cli.shared_options import in_a_site
from hereabouts import Client
from hereabouts.cli.output import counted, say, show_table, warn
from hereabouts.errors import InvalidInputError, NotFoundError
from hereabouts.wire.positions import Position
from hereabouts.wire.reports import Location
from hereabouts.wire.tags import NamedTag, NewTag, TagSettings
from hereabouts.wire.typed import typed_place

cli = typer.Typer(no_args_is_help=True, help="Enrol the tags, watches and phones that fixed receivers may follow.")


@cli.command("list")
@in_a_site
def list_tags(client: Client, site: str, as_json: Annotated[bool, typer.Option("--json")] = False) -> None:
    """List the tags, where they are and when they were last heard."""
    tags = client.tags(site)
    if as_json:
        say(msgspec.json.encode(tags).decode())
        return
    rows = (
        (
            tag.device,
            ", ".join(tag.addresses + ["its IRK"] * tag.has_irk) or None,
            _place(tag.position),
            _ago(tag.last_heard),
            tag.rate,
            tag.warning,
        )
        for tag in tags
    )
    show_table(("tag", "known by", "place", "last heard", "a second", "warning"), rows)


@cli.command("set")
@in_a_site
def set_tag(
    client: Client,
    site: str,
    device: Annotated[str, typer.Argument(metavar="NAME")],
    address: Annotated[list[str] | None, typer.Option(help="A MAC address or an iBeacon's name. Repeat it.")] = None,
    irk: Annotated[bool, typer.Option("--irk", help="Read its IRK from standard input, or ask for it.")] = False,
    forget_irk: Annotated[bool, typer.Option("--forget-irk")] = False,
    learn: Annotated[bool | None, typer.Option(help="Store a thinned share of its scans, unlabelled.")] = None,
    at: Annotated[str | None, typer.Option(metavar="X,Y[,FLOOR]", help="Where it always lies.")] = None,
    zone: Annotated[str | None, typer.Option(help="Or only the room in which it always lies.")] = None,
    equipment: Annotated[str | None, typer.Option(metavar="ID", help="Or the receiver that it is.")] = None,
    moves: Annotated[bool, typer.Option("--moves", help="It no longer has a fixed place.")] = False,
    reader: Annotated[
        list[str] | None, typer.Option(metavar="KEY_ID", help="May read its position. Repeat it, or give '' for none.")
    ] = None,
) -> None:
    """Enrol a tag, or change one. What is not given stays as it is."""
    location = typed_place(at, zone)
    if moves and (location or equipment):
        raise InvalidInputError("give --moves or a place, not both")
    wanted = NewTag(irk=_read_irk() if irk else None, forget_irk=forget_irk)
    before = None
    with suppress(NotFoundError):
        before = client.tag(site, device)
        for name in TagSettings.__struct_fields__:
            setattr(wanted, name, getattr(before, name))
    wanted.addresses = list(filter(None, address or wanted.addresses))
    wanted.readers = list(filter(None, reader or wanted.readers))
    wanted.learn = wanted.learn if learn is None else learn
    if moves or location or equipment:
        wanted.location, wanted.equipment = location, equipment
    client.put_tag(site, device, wanted)
    say(f"{'Changed' if before else 'Enrolled'} {device} in site {site}")


@cli.command()
@in_a_site
def erase(
    client: Client,
    site: str,
    device: Annotated[str, typer.Argument(metavar="NAME")],
    keep_reports: Annotated[bool, typer.Option("--keep-reports", help="Leave its survey in the map.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Erase a tag, with its key, its position and its reports."""
    confirm_if_costly(client.erase_tag(site, device, keep_reports, dry_run=True).warnings, yes, dry_run)
    erased = client.erase_tag(site, device, keep_reports)
    say(f"Erased {device} and {counted(erased.reports, 'report')}")


@cli.command()
@in_a_site
def listen(
    client: Client,
    site: str,
    receiver: Annotated[str, typer.Argument(help="Hold the tag against this one.")],
    seconds: Annotated[float, typer.Option(min=1, max=55)] = 20,
) -> None:
    """List the loudest addresses at a receiver, to find a tag's."""
    client.start_listening(site, receiver)
    try:
        time.sleep(seconds)
        listening = client.listening(site)
    finally:
        client.stop_listening(site)
    rows = (
        (each.address, each.rssi, each.sightings, each.tag, "it rotates: enrol by --irk" if each.rotates else None)
        for each in listening.heard
    )
    show_table(("address", "dBm", "sightings", "tag", "note"), rows)
    if not listening.heard:
        warn("Nothing was heard there: `hereabouts tags receivers` lists those that send")


@cli.command()
@in_a_site
def receivers(
    client: Client,
    site: str,
    enrol: Annotated[
        bool, typer.Option("--enrol", help="Make each a tag, so that they learn from each other.")
    ] = False,
) -> None:
    """List the receivers that have sent anything."""
    found = client.receivers(site)
    if enrol:
        taken = {name for tag in client.tags(site) for name in (tag.device, tag.equipment, *tag.addresses)}
        new = [NamedTag(device=each.id, equipment=each.id) for each in found if each.place and each.id not in taken]
        say(f"Enrolled {counted(len(client.put_tags(site, new)), 'receiver')}")
    rows = ((r.id, _place(r.place), r.state, _ago(r.last_heard), r.rate, r.warning) for r in found)
    show_table(("receiver", "place", "state", "last heard", "a second", "warning"), rows)


def _read_irk() -> str:
    """As an argument it would stand in the shell's history and in the list of processes."""
    text: str = typer.prompt("IRK", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    if not text.strip():
        raise InvalidInputError("no IRK was given on standard input")
    return text.strip()


def _place(place: Position | Location | None) -> str | None:
    if place is None or place.zone:
        return place.zone if place else None
    if place.x is None:
        return f"{place.lat}, {place.lon}"
    return f"{place.x:.1f}, {place.y:.1f}" + f", floor {place.floor}" * bool(place.floor)


def _ago(moment: datetime | None) -> str | None:
    return None if moment is None else f"{max((datetime.now(UTC) - moment).total_seconds(), 0):,.0f} s ago"
