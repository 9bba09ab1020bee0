"""Brings a database to the current schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from app.storage.database import Database
from hereabouts.errors import ConflictError

SCHEMA_REVISION = "0009"
_POSTGRES_LOCK = 0x48657265


def migrate(database: Database) -> None:
    with database.write() as connection:
        if not database.is_sqlite:
            # Processes that start together take turns.
            connection.execute(text("SELECT pg_advisory_xact_lock(:lock)"), {"lock": _POSTGRES_LOCK})
        if schema_revision(connection) != SCHEMA_REVISION:
            upgrade(connection, SCHEMA_REVISION)


def schema_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _migrations() -> Path:
    """A wheel carries them inside `app`, where no other project's `migrations` can mix with them."""
    package = Path(__file__).parents[1]
    return packed if (packed := package / "migrations").is_dir() else package.with_name("migrations")


def upgrade(connection: Connection, revision: str) -> None:
    # Most starts have nothing to migrate, and are spared Alembic's import time and memory.
    from alembic import command, util
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_migrations()).replace("%", "%%"))
    try:
        command.upgrade(config, revision)
    except util.CommandError as error:
        raise ConflictError(f"a newer Hereabouts wrote this database ({error}): upgrade Hereabouts") from error
