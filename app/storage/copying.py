"""Copies one database into another of either kind."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, Select, Table, column, func, select, table

from app.storage import sites
from app.storage.alert_tables import deliveries
from app.storage.database import Database, insert_rows
from app.storage.presence_tables import occupancy, presence, trails, visits
from app.storage.schema import metadata
from app.storage.tables import cells, equipment, keys, reports, revision, tags, zones
from app.storage.tables import sites as site_table
from hereabouts.errors import ConflictError

# Other tables can hold megabytes in a row, and go one row at a time.
_ROWS_AT_ONCE = dict.fromkeys(
    [reports, cells, zones, equipment, tags, presence, trails, visits, occupancy, deliveries], 200
)


def copy_everything(source: Database, target: Database, copied: Callable[[int], None]) -> None:
    """Everything or nothing. `copied` hears of each lot of rows."""
    with source.snapshot() as reading, target.write() as writing:
        if writing.scalar(select(func.count()).select_from(site_table)):
            raise ConflictError("the database already has sites: restore into an empty one")
        present = set(writing.scalars(select(keys.c.id)))
        for each in metadata.sorted_tables:
            if each is revision:
                continue
            # Columns without types, so that no value is decoded only to be encoded again.
            names = each.c.keys()
            query: Select[*tuple[Any, ...]] = select(*map(column, names)).select_from(each)
            query = query.where(keys.c.id.not_in(present)) if each is keys else query
            rows = reading.execute(query.execution_options(yield_per=_ROWS_AT_ONCE.get(each, 1)))
            for lot in rows.partitions(_ROWS_AT_ONCE.get(each, 1)):
                insert_rows(writing, each, names, list(map(tuple, lot)))
                copied(len(lot))
            if not target.is_sqlite:
                _continue_numbering(writing, each)
        sites.announce(writing)


def _continue_numbering(connection: Connection, filled: Table) -> None:
    """A Postgres sequence does not notice rows that came with their own numbers."""
    if (serial := filled.autoincrement_column) is not None:
        highest = select(func.max(column(serial.name))).select_from(table(filled.name)).scalar_subquery()
        connection.execute(select(func.setval(func.pg_get_serial_sequence(filled.name, serial.name), highest)))
