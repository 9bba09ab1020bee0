"""`hereabouts zones`."""

from typing import Annotated

import typer

from app.cli.calibrate import wait_for_model
from app.cli.confirming import DryRun, Yes, confirm
from hereabouts.cli.connection import DataDir, Key, SiteOption, Url, chosen_site, connect
from hereabouts.cli.output import say, show_table

cli = typer.Typer(no_args_is_help=True, help="List, rename, merge and delete zones.")


@cli.command("list")
def list_zones(site: SiteOption = None, url: Url = None, key: Key = None, data_dir: DataDir = None) -> None:
    """List the zones. One without corners is only a name."""
    with connect(url, key, data_dir) as client:
        zones = client.zones(chosen_site(client, site))
    rows = [(zone.name, zone.floor, len(zone.polygon)) if zone.polygon else (zone.name, None, None) for zone in zones]
    show_table(("name", "floor", "corners"), rows)


@cli.command()
def rename(
    name: str,
    new_name: str,
    merge: Annotated[bool, typer.Option("--merge", help="Join the zone that has the new name already.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    site: SiteOption = None,
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """Rename a zone, or merge it into another. Its reports follow."""
    with connect(url, key, data_dir) as client:
        site = chosen_site(client, site)
        warnings = client.rename_zone(site, name, new_name, merge, dry_run=True).warnings
        confirm(warnings, yes or not warnings, dry_run)
        job = client.rename_zone(site, name, new_name, merge).job
        say(f"{name} is now {new_name}")
        if job:
            wait_for_model(client, job)


@cli.command()
def delete(
    name: str,
    dry_run: DryRun = False,
    yes: Yes = False,
    site: SiteOption = None,
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """Delete a zone's shape or, if it has none, its name. `reports delete --zone` deletes its reports."""
    with connect(url, key, data_dir) as client:
        site = chosen_site(client, site)
        confirm(client.preview_zone_deletion(site, name).warnings, yes, dry_run)
        client.delete_zone(site, name)
    say(f"Deleted zone {name}")
