"""Reports that wait on disk. Each has its id by then, so sending one again stores nothing twice."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from hereabouts.errors import ConflictError, TooLargeError
from hereabouts.wire.batching import batches
from hereabouts.wire.reports import Receipt, Report

# About 100,000 Wi-Fi scans.
MAX_BYTES = 256 * 2**20
_LOCK_WAIT_S = 30


class Outbox:
    """A `destination` names a service and a site. Several commands may share one outbox."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def put(self, destination: str, report: Report) -> None:
        body = msgspec.msgpack.encode(report)
        used = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        if self._database.execute(used).fetchone()[0] + len(body) > MAX_BYTES:
            raise TooLargeError(f"this scan is not kept, because {MAX_BYTES // 2**20} MiB already wait for the service")
        with self._database:
            self._database.execute("INSERT INTO reports VALUES (?, ?, ?)", (report.id, destination, body))

    def count(self, destination: str) -> int:
        query = "SELECT count(*) FROM reports WHERE destination = ?"
        return int(self._database.execute(query, (destination,)).fetchone()[0])

    def count_all(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM reports").fetchone()[0])

    def readdress(self, alias: str, destination: str) -> None:
        """Moves what waits under `alias`, and remembers what that stands for."""
        with self._database:
            self._database.execute("UPDATE reports SET destination = ? WHERE destination = ?", (destination, alias))
            self._database.execute("INSERT OR REPLACE INTO aliases VALUES (?, ?)", (alias, destination))

    def resolved(self, alias: str) -> str:
        known = self._database.execute("SELECT destination FROM aliases WHERE alias = ?", (alias,)).fetchone()
        return str(known[0]) if known else alias

    def drain(self, destination: str, send: Callable[[list[Report]], Receipt]) -> Iterator[Receipt]:
        """Oldest first. A report goes only once the service has answered for it."""
        while batch := self._oldest(destination):
            receipt = send(batch)
            with self._database:
                self._database.executemany("DELETE FROM reports WHERE id = ?", [(report.id,) for report in batch])
            yield receipt

    def _oldest(self, destination: str) -> list[Report]:
        query = "SELECT body FROM reports WHERE destination = ? ORDER BY rowid"
        with closing(self._database.execute(query, (destination,))) as rows:
            batch = next(batches(msgspec.msgpack.decode(body, type=Report) for (body,) in rows), [])
        return batch if isinstance(batch, list) else []


@contextmanager
def opened(path: Path) -> Iterator[Outbox]:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)  # scans say where someone was
    try:
        with closing(sqlite3.connect(path, _LOCK_WAIT_S)) as database:
            database.executescript("""
                PRAGMA auto_vacuum = FULL;
                PRAGMA secure_delete = ON;
                CREATE TABLE IF NOT EXISTS reports (id TEXT PRIMARY KEY, destination TEXT NOT NULL, body BLOB NOT NULL);
                CREATE TABLE IF NOT EXISTS aliases (alias TEXT PRIMARY KEY, destination TEXT NOT NULL);
                CREATE INDEX IF NOT EXISTS by_destination ON reports (destination);
            """)
            yield Outbox(database)
    except sqlite3.DatabaseError as error:
        raise ConflictError(f"cannot use the queue in {path} ({error}): free some space, or move it away") from None
