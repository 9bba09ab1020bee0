"""The tables of presence, history and occupancy. Times are whole numbers since 1970, for quick sums and ranges."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Table, Text

from app.storage.columns import Json, Serial
from app.storage.tables import metadata, site_column

# Locked in place of the site's row, which an import may hold for long.
presence_locks = Table(
    "presence_locks",
    metadata,
    site_column(primary_key=True),
    Column("voided", Json(dict[int, float]), nullable=False),
)

presence = Table(
    "presence",
    metadata,
    site_column(primary_key=True),
    Column("device", Text, primary_key=True),  # as admins see it
    Column("record", LargeBinary, nullable=False),
    # The rest repeats what queries need of the record.
    Column("name", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("away", Boolean, nullable=False),
    Column("fixture", Boolean, nullable=False),
    Column("floor", Integer),
    Column("zone", Text),
    Column("patience_s", Double, nullable=False),
    Column("due_s", Double),  # when it goes away, or is forgotten
    # With history, those that are away can outnumber the others a thousand times. No frequent query reads them.
    Index(None, "away", "due_s"),
    Index(None, "site_pk", "away", "floor", "zone", "fixture"),
    Index(None, "key_id", "site_pk", "away"),
)

trails = Table(
    "trails",
    metadata,
    Column("pk", Serial, primary_key=True),
    site_column(),
    Column("device", Text, nullable=False),
    Column("start_ms", BigInteger, nullable=False),
    Column("marks", LargeBinary, nullable=False),
    Index(None, "site_pk", "device", "start_ms"),
    Index(None, "site_pk", "start_ms"),
)

visits = Table(
    "visits",
    metadata,
    Column("pk", Serial, primary_key=True),
    site_column(),
    Column("device", Text, nullable=False),
    Column("zone", Text, nullable=False),
    Column("start_ms", BigInteger, nullable=False),
    Column("until_ms", BigInteger, nullable=False),
    Column("magnitude", Integer, nullable=False),  # of its length
    Index(None, "site_pk", "device", "magnitude", "start_ms"),
    Index(None, "site_pk", "magnitude", "start_ms"),
)

occupancy = Table(
    "occupancy",
    metadata,
    site_column(primary_key=True),
    Column("step_s", Integer, primary_key=True),
    Column("start_s", BigInteger, primary_key=True),
    Column("level", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("device_s", Double, nullable=False),
    Column("peak", Integer, nullable=False),
    Column("visits", BigInteger, nullable=False),
    Column("ended", BigInteger, nullable=False),
    Column("dwell_s", Double, nullable=False),
    sqlite_with_rowid=False,
)
