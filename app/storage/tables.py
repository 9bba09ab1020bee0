"""The tables of sites, and of what they learn from. `schema.py` has them all."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
    true,
)

from app.positioning.sender_clock import SenderClock
from app.storage.columns import Json, Moment, Serial
from hereabouts.wire.equipment import Equipment
from hereabouts.wire.health import Drift, SignalTotals
from hereabouts.wire.reports import Location
from hereabouts.wire.sites import Plan, Ring, SiteSettings, Zone
from hereabouts.wire.tags import Tag

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def site_column(primary_key: bool = False, nullable: bool = False) -> Column[int]:
    owner = ForeignKey("sites.pk", ondelete="CASCADE")
    return Column("site_pk", Serial, owner, primary_key=primary_key, nullable=nullable)


def _counter(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, default=0)


def _walk() -> Column[int]:
    return Column("walk_pk", Serial, ForeignKey("walks.pk", ondelete="CASCADE"))


def _index_where_set(*columns: str) -> Index:
    """Reports without the last column, as most are, cost this index nothing."""
    is_set = text(f"{columns[-1]} IS NOT NULL")
    return Index(None, *columns, sqlite_where=is_set, postgresql_where=is_set)


# One row, which counts the changes to what API processes hold in memory.
revision = Table("revision", metadata, Column("number", BigInteger, primary_key=True, autoincrement=False))

sites = Table(
    "sites",
    metadata,
    Column("pk", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("settings", Json(SiteSettings), nullable=False),
    Column("created", Moment, nullable=False),
    _counter("revision"),
    _counter("reports"),
    _counter("arrivals"),  # every report ever stored, whatever became of it
    _counter("pruned"),
    Column("retention_ran", Moment),
    Column("last_arrival", Moment),
    _counter("period"),
    Column("period_start", Moment),
    _counter("arrivals_before_period"),
    _counter("periods_in_cells"),
    _counter("last_version"),
    Column("active_version", Integer),
    Column("unreadable_version", Integer),  # the last active one that failed to load
    Column("rolled_back", Boolean, nullable=False, default=False),
    Column("rollback_period", BigInteger, nullable=False, server_default="0"),
    # A deletion, or a change to what places mean, voids the models that learned from `void_from_period` or later.
    _counter("resets"),
    _counter("resets_honoured"),
    Column("void_from_period", BigInteger, nullable=False, server_default="0"),
    # While these differ, no calibration has seen the equipment where it is now.
    Column("equipment_changes", BigInteger, nullable=False, server_default="0"),
    Column("equipment_changes_honoured", BigInteger, nullable=False, server_default="0"),
    Column("locate_totals", Json(SignalTotals)),
    Column("drift", Json(Drift)),
    _counter("arrivals_assessed"),
    sqlite_autoincrement=True,
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    site_column(nullable=True),
    Column("name", Text),
    Column("created", Moment, nullable=False),
)

floors = Table(
    "floors",
    metadata,
    site_column(primary_key=True),
    Column("floor", Integer, primary_key=True),
    Column("plan", Json(Plan)),
    Column("picture", LargeBinary),
    Column("outline", Json(list[list[Ring]])),
)

zones = Table(
    "zones",
    metadata,
    site_column(primary_key=True),
    Column("name", Text, primary_key=True),
    Column("zone", Json(Zone), nullable=False),
    Column("folded", Text, nullable=False, server_default=""),  # what all spellings of the name have in common
    Column("defined", Boolean, nullable=False, server_default=true()),  # or else it lasts while reports name it
    Index(None, "site_pk", "folded", unique=True),
)

equipment = Table(
    "equipment",
    metadata,
    site_column(primary_key=True),
    Column("number", Integer, primary_key=True),  # its place in the list
    Column("entry", Json(Equipment), nullable=False),
    # These two keep a zone or a floor in being that no report names.
    Column("zone", Text),
    Column("floor", Integer),
)

tags = Table(
    "tags",
    metadata,
    Column("pk", Serial, primary_key=True),
    site_column(),
    Column("device", Text, nullable=False),
    Column("tag", Json(Tag), nullable=False),
    Column("irk", LargeBinary),  # apart from the rest, which is shown and exported
    Index(None, "site_pk", "device", unique=True),
    sqlite_autoincrement=True,
)

stays = Table(
    "stays",
    metadata,
    site_column(primary_key=True),
    Column("id", Text, primary_key=True),
    Column("device", Text, nullable=False),
    Column("key", Text),
    Column("location", Json(Location), nullable=False),
    Column("start", Moment, nullable=False),
    Column("end", Moment, nullable=False),
    Column("confirmed", Moment),
    Column("pinned", Boolean, nullable=False),
    Column("set_by", Text),
    Column("doubted", Integer, nullable=False),
    Column("clock_lag_s", Double, nullable=False),
    Index(None, "site_pk", "device"),
)

stay_candidates = Table(
    "stay_candidates",
    metadata,
    site_column(primary_key=True),
    Column("device", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("report_id", Text, primary_key=True),
    Column("received", Moment, nullable=False),
    Column("claimed", Moment),
    Column("has_own_time", Boolean, nullable=False),
    Column("silent_since", Moment),
    Column("withheld", LargeBinary),
    Column("stay", Text),
    Column("fate", Text, nullable=False),
)

sender_clocks = Table(
    "sender_clocks",
    metadata,
    site_column(primary_key=True),
    Column("device", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("clock", Json(SenderClock), nullable=False),
)

batches = Table(
    "batches",
    metadata,
    site_column(primary_key=True),
    Column("id", Text, primary_key=True),
    Column("source", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("created", Moment, nullable=False),
)

walks = Table(
    "walks",
    metadata,
    Column("pk", Serial, primary_key=True),
    site_column(),
    Column("device", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("start", Moment, nullable=False),
    Column("recording", LargeBinary, nullable=False),
    Column("placement", LargeBinary),
    Column("evidence", LargeBinary),
    Column("batch", Text),
    Column("revision", BigInteger, nullable=False, server_default="0"),  # counts the times that it lost its placement
    Index(None, "site_pk", "id", "device", unique=True),
    sqlite_autoincrement=True,
)

# Always true. Postgres uses the index on arrival only for queries that say this. Otherwise it takes a new site
# for an empty one, picks that index to look up ids, and an import slows down with the square of its size.
BY_ARRIVAL = text("period >= 0")

reports = Table(
    "reports",
    metadata,
    Column("pk", Serial, primary_key=True),
    site_column(),
    Column("period", BigInteger, nullable=False),
    _walk(),
    Column("device", Text, nullable=False),  # empty for none, since NULLs never clash in a unique index
    Column("id", Text, nullable=False),
    Column("time", Moment, nullable=False),
    Column("received", Moment, nullable=False),
    # The location as it was given. It is turned into site coordinates when it is read.
    Column("x", Double),
    Column("y", Double),
    Column("lat", Double),
    Column("lon", Double),
    Column("floor", Integer),
    Column("accuracy_m", Double),
    Column("zone", Text),
    Column("scan", LargeBinary, nullable=False),
    Column("key_id", Text, nullable=False, server_default=""),  # empty for what was stored before keys were noted
    Column("batch", Text),
    Column("held", Text),  # why calibrations leave it out
    Column("accepted", Boolean, nullable=False, server_default=false()),  # an admin vouches for it
    _index_where_set("site_pk", "held"),
    _index_where_set("site_pk", "batch"),
    _index_where_set("site_pk", "zone"),
    Index(None, "site_pk", "id", "device", unique=True),
    Index(None, "site_pk", "period", "pk", postgresql_where=BY_ARRIVAL),
    _index_where_set("walk_pk"),
    sqlite_autoincrement=True,
)

cells = Table(
    "cells",
    metadata,
    site_column(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("floor", Integer),
    Column("summary", LargeBinary, nullable=False),
    Column("fingerprint", LargeBinary, nullable=False),
)

models = Table(
    "models",
    metadata,
    site_column(primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("created", Moment, nullable=False),
    Column("reports", BigInteger, nullable=False),
    Column("published", Boolean, nullable=False),
    Column("record", LargeBinary, nullable=False),
    Column("weights", LargeBinary, nullable=False),
    Column("period", BigInteger),  # the last that it learned from, if that is known
)

# Retained topics that are still to be cleared. They name the site by its id, since they outlast it.
mqtt_erasures = Table(
    "mqtt_erasures",
    metadata,
    Column("pk", Serial, primary_key=True),
    Column("site", Text, nullable=False),
    Column("device", Text),  # null for all of the site's
    sqlite_autoincrement=True,
)

_RUNNING_CALIBRATION = text("kind = 'calibration' AND status = 'running'")

jobs = Table(
    "jobs",
    metadata,
    Column("id", Serial, primary_key=True),
    site_column(),
    _walk(),
    Column("kind", Text, nullable=False),
    Column("method", Text),
    Column("reason", Text, nullable=False),
    Column("status", Text, nullable=False, default="queued"),
    Column("progress", Double, nullable=False, default=0.0),
    Column("detail", Text, nullable=False, default=""),
    Column("model", Integer),
    Column("published", Boolean, nullable=False, default=False),
    Column("attempts", Integer, nullable=False, default=0),
    Column("lease", Text),
    Column("lease_end", Moment),
    Column("not_before", Moment),  # after a failed attempt
    Column("announced", Moment),
    Column("created", Moment, nullable=False),
    Column("finished", Moment),
    Column("asked_by", Text, nullable=False, server_default="change"),
    Index(None, "status", "kind"),
    Index(None, "site_pk", "id"),
    Index(None, "walk_pk"),
    Index(
        "one_calibration_for_a_site",
        "site_pk",
        unique=True,
        sqlite_where=_RUNNING_CALIBRATION,
        postgresql_where=_RUNNING_CALIBRATION,
    ),
    sqlite_autoincrement=True,
)
