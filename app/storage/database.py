"""Connections and transactions, on SQLite or Postgres."""

import logging
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from cachetools.func import ttl_cache
from sqlalchemy import URL, Connection, Engine, Row, Select, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from app.settings import Settings
from hereabouts.errors import InvalidInputError, UnavailableError

AnyRow = Row[*tuple[Any, ...]]

_LOCK_WAIT_S = 30
_SCRUB_WAIT_S = 0.5
_READ_ONLY_STATE = "25006"  # a standby, or a hosted Postgres whose disk is full
_SQLITE_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",  # an acknowledged report survives a power cut
    "foreign_keys = ON",
    "secure_delete = ON",  # erased reports do not linger in free pages
    "journal_size_limit = 67108864",
)

logger = logging.getLogger(__name__)

# Opens a transaction, or lends one that is open.
Writing = Callable[[], AbstractContextManager[Connection]]


class Database:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(url) if self.is_sqlite else _postgres_engine(url)
        self._file = url.database or ""
        self._writer = self.engine.execution_options(writes=True)
        # Set by a write that failed, for whoever wants to find out whether the next would.
        self.write_failed = False

    @classmethod
    def of(cls, settings: Settings) -> Self:
        if settings.database_url is None:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            return cls.in_file(settings.data_dir / "hereabouts.db")
        text = settings.database_url.get_secret_value()
        if text.startswith(("postgres://", "postgresql://", "postgresql+psycopg://", "sqlite:///")):
            with suppress(ValueError, exc.ArgumentError):  # whose message may quote the password
                return cls(make_url(text))
        raise InvalidInputError("HEREABOUTS_DATABASE_URL must look like postgresql://user:password@host/database")

    @classmethod
    def in_file(cls, path: Path) -> Self:
        return cls(URL.create("sqlite", database=str(path)))

    def read(self) -> AbstractContextManager[Connection]:
        return _transaction(self.engine)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Leaving the block without an error means that the change is on disk."""
        try:
            with _transaction(self._writer) as connection:
                yield connection
        except UnavailableError:
            self.write_failed = True
            raise

    def snapshot(self) -> AbstractContextManager[Connection]:
        """A read in which every query sees the same moment, as any read in SQLite does."""
        if self.is_sqlite:
            return self.read()
        return _transaction(self.engine.execution_options(isolation_level="REPEATABLE READ"))

    def scrub(self) -> None:
        """Empties SQLite's log, which still holds the pages as they were before a deletion.

        Writers wait while this does, so it soon gives way to a long read. The job runner tries again each minute.
        """
        if self.is_sqlite:
            with (
                suppress(sqlite3.OperationalError),
                closing(sqlite3.connect(self._file, timeout=_SCRUB_WAIT_S)) as file,
            ):
                file.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def free_bytes(self) -> int | None:
        """On SQLite's disk. Postgres does not tell."""
        return shutil.disk_usage(Path(self._file).parent).free if self.is_sqlite else None

    def close(self) -> None:
        self.engine.dispose()


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_…`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def prefer_indexes(connection: Connection) -> None:
    """For this transaction. Postgres's statistics lag behind a table that grows, and it would then read all of it."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL enable_seqscan = off")


def first_by_index(connection: Connection, query: Select[*tuple[Any, ...]]) -> Sequence[AnyRow]:
    """For a query with a limit, in the order of an index.

    Postgres takes a site that has just been filled for a small one, and would sort all of it for each page.
    """
    if connection.dialect.name != "postgresql":
        return connection.execute(query).all()
    connection.exec_driver_sql("SET LOCAL enable_sort = off")
    rows = connection.execute(query).all()
    connection.exec_driver_sql("SET LOCAL enable_sort = DEFAULT")
    return rows


def insert_rows(connection: Connection, table: Table, names: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> None:
    """Inserts raw values by each database's fastest way."""
    columns = f"{table.name} ({', '.join(map(connection.dialect.identifier_preparer.quote, names))})"
    if connection.dialect.name == "postgresql":
        driver: Any = connection.connection.driver_connection
        try:
            with driver.cursor().copy(f"COPY {columns} FROM STDIN BINARY") as copy:
                copy.set_types([table.c[name].type.compile(connection.dialect).lower() for name in names])
                for row in rows:
                    copy.write_row(row)
        except driver.OperationalError as error:
            raise exc.OperationalError("COPY", None, error) from error
    elif rows:
        connection.exec_driver_sql(f"INSERT INTO {columns} VALUES ({', '.join('?' * len(names))})", list(rows))


@contextmanager
def _transaction(engine: Engine) -> Iterator[Connection]:
    try:
        with engine.begin() as connection:
            yield connection
    except (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError) as error:
        if isinstance(error, exc.InternalError) and getattr(error.orig, "sqlstate", None) != _READ_ONLY_STATE:
            raise
        cause = str(getattr(error, "orig", "every connection is busy")).partition("\n")[0]
        _log_once_in_a_while(cause)
        # A failure to connect names hosts and users, which is for the log only.
        told = cause if getattr(error, "statement", None) or engine.name == "sqlite" else "it cannot be reached"
        raise UnavailableError(f"the database cannot be used just now ({told}): try again later") from error


@ttl_cache(maxsize=16, ttl=60)
def _log_once_in_a_while(cause: str) -> None:
    logger.error("the database failed: %s", cause)


def _postgres_engine(url: URL) -> Engine:
    from app.storage.postgres_liveness import Server  # a laptop's service is spared the driver

    engine = create_engine(url.set(drivername="postgresql+psycopg"), hide_parameters=True, pool_pre_ping=True)
    server = Server()

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, arguments: list[Any], options: dict[str, Any]) -> Any:
        return server.connect(*arguments, **options)

    return engine


def _sqlite_engine(url: URL) -> Engine:
    # The driver's own transactions begin too late to prevent lost updates, so they are off.
    engine = create_engine(
        url, hide_parameters=True, max_overflow=-1, connect_args={"timeout": _LOCK_WAIT_S, "isolation_level": None}
    )

    # SQLite would make the file readable by all.
    # Closing one that is open elsewhere in the process would drop SQLite's locks on it.
    if url.database and url.database != ":memory:" and not (file := Path(url.database)).exists():
        with suppress(OSError):  # connecting then tells the cause
            file.touch(mode=0o600)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")

    return engine
