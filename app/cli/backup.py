"""`hereabouts backup` and `restore`. They work on the database itself, with the service's settings."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hereabouts.cli.connection import DataDir
from hereabouts.cli.output import counted, progress_bar, say

if TYPE_CHECKING:
    from app.storage.database import Database


def backup(file: Annotated[Path, typer.Argument(help="The file to write.")], data_dir: DataDir = None) -> None:
    """Copy everything that is stored into one file. The service can go on running."""
    from app.services.copies.backup import back_up

    with _copying(data_dir) as (database, copied):
        back_up(database, file, copied)
    say(f"Wrote {file}")


def restore(file: Annotated[Path, typer.Argument(help="A backup.")], data_dir: DataDir = None) -> None:
    """Fill an empty database from a backup, whichever kind of database that came from."""
    from app.services.copies.backup import restore

    with _copying(data_dir) as (database, copied):
        restore(file, database, copied)
    say(f"Restored {file}")


@contextmanager
def _copying(data_dir: Path | None) -> Iterator[tuple["Database", Callable[[int], None]]]:
    from app.cli.hosting import load_settings
    from app.storage.database import Database

    with closing(Database.of(load_settings(data_dir))) as database, progress_bar() as bar:
        task = bar.add_task("copying", total=None)

        def copied(rows: int) -> None:
            bar.update(task, advance=rows, description=counted(int(bar.tasks[0].completed) + rows, "row"))

        yield database, copied
