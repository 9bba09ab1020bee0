"""How commands find the service, and the site that they are about."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hereabouts.cli import local_access
from hereabouts.errors import InvalidInputError, UnauthorizedError

if TYPE_CHECKING:
    from hereabouts import Client

DEFAULT_URL = "http://127.0.0.1:8000"
_PANEL = "Service"

Url = Annotated[
    str | None,
    typer.Option(envvar="HEREABOUTS_URL", help="By default, the one on this machine.", rich_help_panel=_PANEL),
]
Key = Annotated[
    str | None,
    typer.Option(
        envvar=["HEREABOUTS_KEY", "HEREABOUTS_ADMIN_KEY"],
        help="Not needed for a service that you run on this machine.",
        rich_help_panel=_PANEL,
    ),
]
DataDir = Annotated[
    Path | None,
    typer.Option(envvar="HEREABOUTS_DATA_DIR", help="The service's data folder.", rich_help_panel=_PANEL),
]
SiteOption = Annotated[
    str | None, typer.Option("--site", envvar="HEREABOUTS_SITE", help="Not needed where there is only one.")
]


def connect(url: str | None, key: str | None, data_dir: Path | None) -> "Client":
    from hereabouts import Client  # `serve` shares the options above, and is spared this

    local = local_access.find(data_dir)
    url = (url or (local.url if local else DEFAULT_URL)).rstrip("/")
    if local and url.replace("//localhost:", "//127.0.0.1:") == local.url:
        return Client(url if key else local.url, key or local.key, local.trusting())
    if key:
        return Client(url, key)
    raise UnauthorizedError(
        "start `hereabouts serve` first (and repeat its --data-dir here), or give another service's --url and --key"
    )


def chosen_site(client: "Client", site: str | None, otherwise: str | None = None) -> str:
    """`site`, or the key's own, or the only one. `otherwise` stands in while there is none."""
    if site := site or client.own_key().site:
        return site
    ids = [each.id for each in client.sites()] or ([otherwise] if otherwise else [])
    if not ids:
        raise InvalidInputError("there is no site yet: `hereabouts import FILE` makes one")
    if len(ids) > 1:
        raise InvalidInputError(f"there are several sites, so name one with --site: {', '.join(ids[:20])}")
    return ids[0]
