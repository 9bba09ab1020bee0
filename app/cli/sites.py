"""`hereabouts sites`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.confirming import DryRun, Yes, confirm, confirm_if_costly
from app.cli.private_file import private_file
from app.cli.shared_options import connected, in_a_site, with_options
from hereabouts import Client
from hereabouts.cli.output import counted, say, show_table, warn
from hereabouts.errors import InvalidInputError
from hereabouts.wire.archives import ARCHIVE_ENDING
from hereabouts.wire.sites import NewSite, SiteChanges
from hereabouts.wire.typed import typed

cli = typer.Typer(no_args_is_help=True, help="Create, list, change, download, rebuild and delete sites.")


@contextmanager
def _settings(
    cell_size: Annotated[float | None, typer.Option(metavar="METRES", help="1.2 at first.")] = None,
    origin: Annotated[
        str | None, typer.Option(metavar="LAT,LON[,BEARING]", help="Where x = y = 0 lies on the Earth.")
    ] = None,
    auto_calibrate: Annotated[
        bool | None, typer.Option(help="Whether it calibrates by itself, as it does at first.")
    ] = None,
    interval: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Between calibrations. 3600 at first.")
    ] = None,
) -> Iterator[tuple[dict[str, Any]]]:
    given: dict[str, Any] = {
        "cell_size_m": cell_size,
        "auto_calibrate": auto_calibrate,
        "calibration_interval_s": interval,
    }
    if origin is not None:
        parts = [part.strip() for part in origin.split(",")]
        if len(parts) not in (2, 3):
            raise InvalidInputError("--origin takes LAT,LON in degrees, and optionally the bearing of the y axis")
        given["origin"] = dict(zip(("lat", "lon", "rotation_deg"), parts, strict=False))
    yield ({name: value for name, value in given.items() if value is not None},)


@cli.command()
@connected
@with_options(_settings, arguments=1)
def create(settings: dict[str, Any], client: Client, site: str) -> None:
    """Create a site."""
    new = typed({"id": site} | settings, NewSite)
    say(f"Created site {client.create_site(new).id}")


@cli.command("set")
@connected
@with_options(_settings, arguments=1)
def change(settings: dict[str, Any], client: Client, site: str, dry_run: DryRun = False, yes: Yes = False) -> None:
    """Change a site's settings."""
    changes = typed(settings, SiteChanges)
    confirm_if_costly(client.preview_site_change(site, changes).warnings, yes, dry_run)
    say(f"Changed site {client.change_site(site, changes).id}")


@cli.command("list")
@connected
def list_sites(client: Client) -> None:
    """List the sites."""
    rows = [(each.id, each.reports, each.model, each.cell_size_m) for each in client.sites()]
    show_table(("id", "reports", "model", "cell size (m)"), rows)


@cli.command()
@in_a_site
def health(client: Client, site: str) -> None:
    """Say whether a site has drifted, what is held back or misplaced, and where a report would help most."""
    found = client.health(site)
    say("\n  ".join([found.advice, *found.drift.reasons]))
    if found.held_back:
        held = [(each.key, each.key_name, each.device, each.reports, each.reason) for each in found.held_back]
        show_table(("key", "key's name", "device", "reports", "held back because"), held)
    if found.misplaced:
        moved = [(each.id, each.x, each.y, each.floor, each.zone, each.off_m) for each in found.misplaced]
        show_table(("misplaced", "scans put it at x", "y", "floor", "zone", "off by (m)"), moved)
    if found.survey_next:
        rows = [(each.x, each.y, each.floor, each.zone, each.reason) for each in found.survey_next]
        show_table(("x", "y", "floor", "zone", "a report would help because"), rows)


@cli.command()
@in_a_site
def erase(client: Client, site: str, device: str, dry_run: DryRun = False, yes: Yes = False) -> None:
    """Erase all that a device sent. The site is then retrained without it."""
    confirm_if_costly(client.erase_device(site, device, dry_run=True).warnings, yes, dry_run)
    erased = client.erase_device(site, device)
    say(f"Erased {counted(erased.reports, 'report')} and {counted(erased.walks, 'walk')}")


@cli.command()
@in_a_site
def remove_floor(
    client: Client,
    site: str,
    floor: Annotated[int, typer.Option(help="Its number.")],
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Remove a floor with its plan, and the reports, zones and equipment on it."""
    confirm(client.delete_floor(site, floor, contents=True, dry_run=True).warnings, yes, dry_run)
    removed = client.delete_floor(site, floor, contents=True)
    say(f"Removed floor {floor} and {counted(removed.reports, 'report')}")


@cli.command()
@connected
def download(
    client: Client,
    site: str,
    file: Annotated[Path | None, typer.Argument(help=f"By default, SITE{ARCHIVE_ENDING}.")] = None,
) -> None:
    """Write all that a site can be rebuilt from to a ZIP file."""
    file = file or Path(f"{site}{ARCHIVE_ENDING}")
    with private_file(file) as output:
        output.writelines(client.archive(site))
    if file.is_file():
        say(f"Wrote {file}")


@cli.command()
@connected
def rebuild(
    client: Client,
    site: Annotated[str, typer.Argument(help="An id that no site has.")],
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="What `download` wrote.")],
) -> None:
    """Make a new site from a downloaded one."""
    rebuilt = client.rebuild_site(site, file.read_bytes())
    for warning in rebuilt.warnings:
        warn(warning)
    say(
        f"Rebuilt site {site} with {counted(rebuilt.site.reports, 'report')}"
        + ". It is calibrating" * bool(rebuilt.job)
    )


@cli.command()
@connected
def delete(client: Client, site: str, dry_run: DryRun = False, yes: Yes = False) -> None:
    """Delete a site with its reports, walks, models and keys."""
    confirm(client.preview_site_deletion(site).warnings, yes, dry_run)
    client.delete_site(site)
    say(f"Deleted site {site}")
