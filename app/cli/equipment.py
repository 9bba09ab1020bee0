"""`hereabouts equipment`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from app.cli.calibrate import wait_for_model
from app.cli.confirming import DryRun, Yes, confirm
from app.cli.file_options import reads_tables
from app.cli.first_site import FIRST_SITE, prepare_site
from app.cli.shared_options import connected, in_a_site
from app.formats.options import ImportOptions
from hereabouts import Client
from hereabouts.cli.connection import SiteOption, chosen_site
from hereabouts.cli.output import say, show_table, warn
from hereabouts.errors import ConflictError, InvalidInputError, NotFoundError
from hereabouts.wire.equipment import Equipment, EquipmentChange
from hereabouts.wire.typed import typed, typed_place

if TYPE_CHECKING:
    from app.formats.source import EquipmentRows

cli = typer.Typer(no_args_is_help=True, help="Say where access points, beacons and anchors hang.")


@cli.command("list")
@in_a_site
def list_equipment(
    client: Client,
    site: str,
    as_json: Annotated[bool, typer.Option("--json", help="As `equipment import` reads it.")] = False,
) -> None:
    """List the equipment."""
    listed = client.equipment(site)
    if as_json:
        say(msgspec.json.encode(listed).decode())
        return
    fields = ("id", "name", "x", "y", "lat", "lon", "floor", "zone", "height_m")
    used = [name for name in fields if name == "id" or any(getattr(entry, name) is not None for entry in listed)]
    show_table(used, ([getattr(entry, name) for name in used] for entry in listed))


@cli.command()
@in_a_site
def heard(
    client: Client,
    site: str,
    within: Annotated[float | None, typer.Option(min=1, metavar="SECONDS", help="Only scans this recent.")] = None,
) -> None:
    """List the radios that recent scans have heard, the strongest first."""
    radios = client.heard(site, within)
    rows = [(r.addresses[0], r.rssi, r.distance_m, ", ".join(r.names), len(r.addresses), r.listed) for r in radios]
    show_table(("address", "dBm", "range (m)", "networks", "addresses", "listed as"), rows)


@cli.command("import")
@connected
@reads_tables
def import_equipment(
    options: ImportOptions,
    client: Client,
    file: Annotated[Path, typer.Argument(help="A table or workbook with ids and places, or JSON.", dir_okay=False)],
    replace: Annotated[bool, typer.Option("--replace", help="Remove the entries that the file lacks.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    site: SiteOption = None,
) -> None:
    """Add a file's entries to the list, creating the site if need be. One bad row leaves the list as it was."""
    listing = read_listing(file, options)
    entries = listing.entries
    site = chosen_site(client, site, FIRST_SITE)
    if not dry_run:
        prepare_site(client, site, None, None, listing.origin, yes)
    put = client.replace_equipment if replace else client.edit_equipment
    try:
        foreseen = put(site, entries, dry_run=True)
    except InvalidInputError as error:
        raise InvalidInputError(f"{file}: {listing.in_its_terms(error)}") from None
    if dry_run or foreseen.removed:
        confirm([f"This would leave {foreseen.summary}"], yes, dry_run)
    _tell(client, site, put(site, entries))


@cli.command("set")
@in_a_site
def set_equipment(
    client: Client,
    site: str,
    address: Annotated[str, typer.Argument(metavar="ID", help="A MAC address, or a beacon's or anchor's name.")],
    at: Annotated[str | None, typer.Option(metavar="X,Y[,FLOOR]", help="Where it hangs, in metres.")] = None,
    zone: Annotated[str | None, typer.Option(help="Or only the room that it is in.")] = None,
    height: Annotated[float | None, typer.Option(metavar="METRES", help="Above its floor.")] = None,
    name: Annotated[str | None, typer.Option(help="What people call it.")] = None,
) -> None:
    """Add one entry, or replace it."""
    if (place := typed_place(at, zone)) is None:
        raise InvalidInputError("say where it hangs, with --at X,Y or --zone NAME")
    entry = typed(msgspec.to_builtins(place) | {"id": address, "height_m": height, "name": name}, Equipment)
    _tell(client, site, client.edit_equipment(site, [entry]))


@cli.command()
@in_a_site
def remove(client: Client, site: str, addresses: Annotated[list[str], typer.Argument(metavar="ID...")]) -> None:
    """Take entries off the list."""
    if (found := client.edit_equipment(site, remove=addresses, dry_run=True).removed) < len(set(addresses)):
        raise NotFoundError(f"only {found} of these are listed: `hereabouts equipment list` shows which")
    _tell(client, site, client.edit_equipment(site, remove=addresses))


def read_listing(file: Path, options: ImportOptions) -> "EquipmentRows":
    """Also says how the file was read."""
    from app.formats.equipment_files import read_equipment
    from app.formats.notes import Notes
    from app.formats.source import Source

    try:
        listing = read_equipment(Source(file.name, file, options.encoding), options, notes := Notes())
    except InvalidInputError as error:
        raise InvalidInputError(f"{file}: {error}") from None
    say("\n  ".join([f"{file}: {listing.description}", *notes]))
    return listing


def _tell(client: Client, site: str, change: EquipmentChange) -> None:
    say(f"Site {site} has {change.summary}")
    if change.job:
        try:
            wait_for_model(client, change.job)
        except ConflictError as error:
            warn(f"The list is stored, but {error}")
