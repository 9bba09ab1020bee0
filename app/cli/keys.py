"""`hereabouts keys`."""

from typing import Annotated

import typer

from app.cli.shared_options import connected
from hereabouts import Client
from hereabouts.cli.connection import SiteOption, chosen_site
from hereabouts.cli.output import say, show_table, warn
from hereabouts.wire.keys import NewKey, Role

cli = typer.Typer(no_args_is_help=True, help="Make, list and revoke keys.")


@cli.command()
@connected
def create(
    client: Client,
    role: Annotated[Role, typer.Option(help="A requester locates. A reporter may also send reports.")] = "reporter",
    site: SiteOption = None,
    name: Annotated[str | None, typer.Option(help="Whose key it is.")] = None,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    issued = client.create_key(NewKey(role, site if role == "admin" else chosen_site(client, site), name))
    warn(f"The {role} key {issued.id}, for {f'site {issued.site}' if issued.site else 'every site'}:")
    say(issued.key)


@cli.command("list")
@connected
def list_keys(client: Client) -> None:
    """List the keys by id."""
    rows = [(each.id, each.role, each.site, each.name, each.created.date()) for each in client.list_keys()]
    show_table(("id", "role", "site", "name", "made"), rows)


@cli.command()
@connected
def revoke(client: Client, key_id: str) -> None:
    """Revoke the key that has this id."""
    client.revoke_key(key_id)
    say(f"Revoked key {key_id}")
