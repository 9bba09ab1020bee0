"""Saying what a change costs, and asking, before it is made."""

import sys
from collections.abc import Iterable
from typing import Annotated

import typer

from hereabouts.cli.output import say, warn

Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")]


def confirm(warnings: Iterable[str], yes: bool, dry_run: bool = False) -> None:
    """Returns only if the change is to be made."""
    for warning in warnings:
        warn(warning)
    if dry_run:
        say("Nothing was changed")
        raise typer.Exit
    if not yes:
        typer.confirm("Go on?", abort=True, err=True)


def confirm_if_costly(warnings: list[str], yes: bool, dry_run: bool = False) -> None:
    """For a command that scripts run unattended. It warns them, and asks only a person."""
    confirm(warnings, yes or not warnings or not sys.stdin.isatty(), dry_run)
