"""The list of commands, and the one place where an error becomes a line."""

import os
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from hereabouts import __version__
from hereabouts.cli.output import say, warn
from hereabouts.errors import HereaboutsError, InvalidInputError

# Each name's function or group of commands. The light install lacks those in `app`.
_COMMANDS = {
    "serve": "app.cli.serve:serve",
    "demo": "app.cli.demo:demo",
    "import": "app.cli.importing:import_files",
    "locate": "app.cli.locate:locate",
    "scan": "hereabouts.cli.scan:scan",
    "calibrate": "app.cli.calibrate:calibrate",
    "models": "app.cli.calibrate:models",
    "evaluate": "app.cli.evaluate:evaluate",
    "export": "app.cli.exporting:export",
    "reports": "app.cli.reports:cli",
    "equipment": "app.cli.equipment:cli",
    "tags": "app.cli.tags:cli",
    "zones": "app.cli.zones:cli",
    "sites": "app.cli.sites:cli",
    "keys": "app.cli.keys:cli",
    "worker": "app.cli.worker:worker",
    "backup": "app.cli.backup:backup",
    "restore": "app.cli.backup:restore",
}


_SERVER_PACKAGES = ("app", "workers")


def _show_version(wanted: bool) -> None:
    if wanted:
        say(__version__)
        raise typer.Exit


def _hereabouts(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Indoor positioning that calibrates itself."""


def _holds_the_server(folder: str) -> bool:
    return Path(folder, "app", "cli", "hosting.py").exists()


def _hides_the_server(folder: str) -> bool:
    """PYTHONPATH may lead to another project with packages of the same common names."""
    clashing = (Path(folder, name + ending) for name in _SERVER_PACKAGES for ending in ("", ".py"))
    return any(path.exists() for path in clashing) and not _holds_the_server(folder)


def _command_line(first_word: str) -> typer.Typer:
    """Loads only the command that is asked for, so that a service does not carry the others in its memory."""
    full = any(map(_holds_the_server, sys.path))
    installed = [name for name, place in _COMMANDS.items() if full or not place.startswith("app.")]
    if first_word in _COMMANDS and first_word not in installed:
        raise InvalidInputError(f"hereabouts-scan has no `{first_word}`: install hereabouts in its place")
    cli = typer.Typer(callback=_hereabouts, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    for name in [first_word] if first_word in installed else installed:
        command = resolve_name(_COMMANDS[name])
        if isinstance(command, typer.Typer):
            cli.add_typer(command, name=name)
        else:
            cli.command(name)(command)
    return cli


def main() -> None:
    # Beside a busy core, a second BLAS thread stalls small products for tens of milliseconds.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    sys.path.sort(key=_hides_the_server)
    try:
        _command_line("".join(sys.argv[1:2]))()
    except (HereaboutsError, OSError) as error:
        warn(f"error: {error}")
        sys.exit(1)
