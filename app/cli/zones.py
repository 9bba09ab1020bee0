"""`hereabouts zones`."""

import io
import zipfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from app.cli.calibrate import wait_for_model
from app.cli.confirming import DryRun, Yes, confirm
from app.cli.first_site import FIRST_SITE, prepare_site
from app.cli.shared_options import connected, in_a_site
from hereabouts import Client
from hereabouts.cli.connection import SiteOption, chosen_site
from hereabouts.cli.output import counted, say, show_table
from hereabouts.errors import InvalidInputError
from hereabouts.wire.fields import MAX_BODY_BYTES
from hereabouts.wire.geojson import MAP_SUFFIXES, MapImport, Replacing, Units

cli = typer.Typer(no_args_is_help=True, help="List, import, export, rename, merge and delete zones.")


@cli.command("list")
@in_a_site
def list_zones(client: Client, site: str) -> None:
    """List the zones. One without corners is only a name."""
    zones = client.zones(site)
    rows = [(zone.name, zone.floor, len(zone.polygon)) if zone.polygon else (zone.name, None, None) for zone in zones]
    show_table(("name", "floor", "corners"), rows)


@cli.command("import")
@connected
def import_zones(
    client: Client,
    files: Annotated[list[Path], typer.Argument(help="GeoJSON files, a folder of them, or an IMDF zip.", exists=True)],
    floor: Annotated[int | None, typer.Option(help="For a file of one floor, or for shapes that name none.")] = None,
    floor_from: Annotated[str | None, typer.Option(metavar="PROPERTY", help="What holds the floor.")] = None,
    name_from: Annotated[
        list[str] | None, typer.Option(metavar="PROPERTY", help="What holds names. Repeatable.")
    ] = None,
    skip: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Leave these shapes out. Repeatable.")] = None,
    outline: Annotated[bool, typer.Option("--outline", help="Every shape is part of its floor's outline.")] = False,
    units: Annotated[Units | None, typer.Option(help="With metres, coordinates are the site's x and y.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Such as cp1251, unless it is Unicode or Western.")] = None,
    replace: Annotated[
        Replacing | None,
        typer.Option(help="Delete the shapes that the map lacks: on its floors, or in the whole site."),
    ] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    site: SiteOption = None,
) -> None:
    """Add a map's zones and floor outlines, creating the site if need be. One bad feature changes nothing."""
    data = _packed(files)
    site = chosen_site(client, site, FIRST_SITE)
    if not dry_run:
        prepare_site(client, site, None, None, None, yes)
    send = partial(client.import_map, site, data, floor=floor, floor_from=floor_from, name_from=name_from or ())
    send = partial(send, skip=skip or (), outline=outline, units=units, encoding=encoding, replace=replace)
    foreseen = send(dry_run=True)
    say("\n  ".join([f"The map has {_summary(foreseen)}", *foreseen.notes]))
    confirm(foreseen.warnings, yes or not foreseen.warnings, dry_run)
    done = send()
    if done.origin:
        say(f"Put the site's origin at {done.origin.lat:.8f}, {done.origin.lon:.8f}")
    say(f"Imported into site {site}")
    if done.job:
        wait_for_model(client, done.job)


@cli.command()
@in_a_site
def export(
    client: Client,
    site: str,
    units: Annotated[Units | None, typer.Option(help="By default degrees, if the site has an origin.")] = None,
) -> None:
    """Print the floors and zones as GeoJSON, which `zones import` reads."""
    # As bytes, since GeoJSON is UTF-8 whatever the terminal's encoding.
    typer.echo(msgspec.json.encode(client.map(site, units)))


@cli.command()
@in_a_site
def rename(
    client: Client,
    site: str,
    name: str,
    new_name: str,
    merge: Annotated[bool, typer.Option("--merge", help="Join the zone that has the new name already.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Rename a zone, or merge it into another. Its reports follow."""
    warnings = client.rename_zone(site, name, new_name, merge, dry_run=True).warnings
    confirm(warnings, yes or not warnings, dry_run)
    job = client.rename_zone(site, name, new_name, merge).job
    say(f"{name} is now {new_name}")
    if job:
        wait_for_model(client, job)


@cli.command()
@in_a_site
def delete(client: Client, site: str, name: str, dry_run: DryRun = False, yes: Yes = False) -> None:
    """Delete a zone's shape or, if it has none, its name. `reports delete --zone` deletes its reports."""
    confirm(client.preview_zone_deletion(site, name).warnings, yes, dry_run)
    client.delete_zone(site, name)
    say(f"Deleted zone {name}")


def _packed(given: Sequence[Path]) -> bytes:
    """Several files go as one archive, since their features may refer to each other."""
    files = [each for path in given for each in (_maps_in(path) if path.is_dir() else [path])]
    try:
        if sum(file.stat().st_size for file in files) > MAX_BODY_BYTES:
            raise InvalidInputError(f"the map is over {MAX_BODY_BYTES // 2**20} MiB: import it a floor at a time")
        if len(files) == 1:
            return files[0].read_bytes()
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for file in dict.fromkeys(files):
                if file.suffix.lower() not in MAP_SUFFIXES:
                    raise InvalidInputError(f"{file} is no .geojson file: import it by itself")
                archive.writestr(str(file), file.read_bytes())
    except OSError as error:
        raise InvalidInputError(f"cannot read {error.filename}: {error.strerror}") from None
    return packed.getvalue()


def _maps_in(folder: Path) -> list[Path]:
    if found := sorted(file for file in folder.iterdir() if file.suffix.lower() in MAP_SUFFIXES):
        return found
    raise InvalidInputError(f"{folder} holds no .geojson file")


def _summary(change: MapImport) -> str:
    kinds = {"new": change.added, "redrawn": change.redrawn, "unchanged": change.unchanged}
    zones = [counted(len(names), f"{kind} zone") for kind, names in kinds.items() if names]
    return ", ".join([*zones, *(f"the outline of floor {floor}" for floor in change.outlines)])
