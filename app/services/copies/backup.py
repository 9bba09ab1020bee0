"""Backups. One is a SQLite file whichever database it came from, so it is also the way from one to the other."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from app.storage.copying import copy_everything
from app.storage.database import Database
from app.storage.migrate import SCHEMA_REVISION, migrate, schema_revision
from hereabouts.errors import ConflictError, InvalidInputError

Progress = Callable[[int], None]


def back_up(database: Database, destination: Path, copied: Progress) -> None:
    """Writes the database as it was at one moment, while the service runs. Only a whole backup gets the name."""
    if destination.exists():
        raise ConflictError(f"{destination} exists: choose another name, or delete it first")
    if (revision := _revision(database)) != SCHEMA_REVISION:
        cause = "is of another release: back it up with that one" if revision else "is empty: check the settings"
        raise ConflictError(f"the database {cause}")
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        partial = Path(scratch) / "backup.db"
        with closing(Database.in_file(partial)) as backup:
            migrate(backup)
            copy_everything(database, backup, copied)
        partial.rename(destination)


def restore(source: Path, database: Database, copied: Progress) -> None:
    """Fills an empty database from a backup of this release or an earlier one, which it leaves as it is."""
    with source.open("rb") as file:
        if file.read(16) != b"SQLite format 3\x00":
            raise InvalidInputError(f"{source} is no backup: give a file that `hereabouts backup` wrote")
    if source.with_name(source.name + "-wal").exists():
        raise InvalidInputError(f"{source} is a database in use, and lacks its newest changes: run `hereabouts backup`")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copyfile(source, Path(scratch) / "backup.db"))
        with closing(Database.in_file(copy)) as backup:
            if _revision(backup) is None:
                raise InvalidInputError(f"{source} is another program's database")
            migrate(backup)
            migrate(database)
            copy_everything(backup, database, copied)


def _revision(database: Database) -> str | None:
    with database.read() as connection:
        return schema_revision(connection)
