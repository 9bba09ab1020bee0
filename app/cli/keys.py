"""`hereabouts keys`."""

from typing import Annotated

import typer

from hereabouts.cli.connection import DataDir, Key, SiteOption, Url, chosen_site, connect
from hereabouts.cli.output import say, show_table, warn
from hereabouts.wire.keys import NewKey, Role

cli = typer.Typer(no_args_is_help=True, help="Make, list and revoke keys.")


@cli.command()
def create(
    role: Annotated[Role, typer.Option(help="A requester locates. A reporter may also send reports.")] = "reporter",
    site: SiteOption = None,
    name: Annotated[str | None, typer.Option(help="Whose key it is.")] = None,
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    with connect(url, key, data_dir) as client:
        issued = client.create_key(NewKey(role, site if role == "admin" else chosen_site(client, site), name))
    warn(f"The {role} key {issued.id}, for {f'site {issued.site}' if issued.site else 'every site'}:")
    say(issued.key)


@cli.command("list")
def list_keys(url: Url = None, key: Key = None, data_dir: DataDir = None) -> None:
    """List the keys by id."""
    with connect(url, key, data_dir) as client:
        rows = [(each.id, each.role, each.site, each.name, each.created.date()) for each in client.list_keys()]
    show_table(("id", "role", "site", "name", "made"), rows)


@cli.command()
def revoke(key_id: str, url: Url = None, key: Key = None, data_dir: DataDir = None) -> None:
    """Revoke the key that has this id."""
    with connect(url, key, data_dir) as client:
        client.revoke_key(key_id)
    say(f"Revoked key {key_id}")
