"""`hereabouts serve`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli import tls
from hereabouts.cli import local_access
from hereabouts.cli.connection import DataDir
from hereabouts.errors import UnavailableError

Host = Annotated[str, typer.Option(help="0.0.0.0 lets phones on the network in.")]
Port = Annotated[int, typer.Option(min=1, max=65_535)]
_Chain = Annotated[
    Path | None,
    typer.Option(envvar="HEREABOUTS_TLS_CERT", help="Serve HTTPS with this certificate and its chain, in PEM."),
]
_PrivateKey = Annotated[Path | None, typer.Option(envvar="HEREABOUTS_TLS_KEY", help="That certificate's private key.")]


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    data_dir: DataDir = None,
    workers: Annotated[int, typer.Option(min=1, help="API processes. More than one needs Redis.")] = 1,
    tls_cert: _Chain = None,
    tls_key: _PrivateKey = None,
    check: Annotated[bool, typer.Option("--check", help="Only see whether the one that runs here answers.")] = False,
) -> None:
    """Run the service. With no settings it keeps its data in SQLite, and runs its own jobs."""
    if check:
        _check(data_dir)
        return
    from app.cli import hosting

    hosting.host(hosting.load_settings(data_dir), host, port, workers, tls=tls.checked(tls_cert, tls_key))


def _check(data_dir: Path | None) -> None:
    import httpx

    if (local := local_access.find(data_dir)) is None:
        raise UnavailableError("no service runs on this data folder")
    try:
        httpx.get(f"{local.url}/health", verify=local.trusting() or True, trust_env=False).raise_for_status()
    except httpx.HTTPError as error:
        raise UnavailableError(f"no answer from {local.url} ({error})") from None
