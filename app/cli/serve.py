"""`hereabouts serve`."""

from typing import Annotated

import typer

from hereabouts.cli.connection import DataDir

Host = Annotated[str, typer.Option(help="0.0.0.0 lets phones on the network in.")]
Port = Annotated[int, typer.Option(min=1, max=65_535)]


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    data_dir: DataDir = None,
    workers: Annotated[int, typer.Option(min=1, help="API processes. More than one needs Redis.")] = 1,
) -> None:
    """Run the service. With no settings it keeps its data in SQLite, and runs its own jobs."""
    from app.cli import hosting

    hosting.host(hosting.load_settings(data_dir), host, port, workers)
