"""Copies one database into another of either kind."""

from collections.abc import Callable

from sqlalchemy import Connection, Table, column, func, insert, select, table

from app.storage import sites
from app.storage.alert_tables import deliveries
from app.storage.database import Database
from app.storage.presence_tables import occupancy, presence, trails, visits
from app.storage.schema import metadata
from app.storage.tables import cells, keys, reports, revision
from app.storage.tables import sites as site_table
from hereabouts.errors import ConflictError

# Other tables can hold megabytes in a row, and go one row at a time.
_ROWS_AT_ONCE = dict.fromkeys([reports, cells, presence, trails, visits, occupancy, deliveries], 200)


def copy_everything(source: Database, target: Database, copied: Callable[[int], None]) -> None:
    """Everything or nothing. `copied` hears of each lot of rows."""
    with source.snapshot() as reading, target.write() as writing:
        if writing.scalar(select(func.count()).select_from(site_table)):
            raise ConflictError("the database already has sites: restore into an empty one")
        present = set(writing.scalars(select(keys.c.id)))
        for each in metadata.sorted_tables:
            if each is revision:
                continue
            query = select(each).where(keys.c.id.not_in(present)) if each is keys else select(each)
            rows = reading.execute(query.execution_options(yield_per=_ROWS_AT_ONCE.get(each, 1)))
            for lot in rows.mappings().partitions(_ROWS_AT_ONCE.get(each, 1)):
                writing.execute(insert(each), [dict(row) for row in lot])
                copied(len(lot))
            if not target.is_sqlite:
                _continue_numbering(writing, each)
        sites.announce(writing)


def _continue_numbering(connection: Connection, filled: Table) -> None:
    """A Postgres sequence does not notice rows that came with their own numbers."""
    if (serial := filled.autoincrement_column) is not None:
        highest = select(func.max(column(serial.name))).select_from(table(filled.name)).scalar_subquery()
        connection.execute(select(func.setval(func.pg_get_serial_sequence(filled.name, serial.name), highest)))
