"""The tables of webhooks, and of the alerts that wait for them."""

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Integer, LargeBinary, Table, Text

from app.storage.columns import Json, Moment, Serial
from app.storage.tables import metadata, site_column
from hereabouts.wire.alerts import NewWebhook

webhooks = Table(
    "webhooks",
    metadata,
    Column("id", Serial, primary_key=True),
    site_column(),
    Column("settings", Json(NewWebhook), nullable=False),
    Column("secret", LargeBinary, nullable=False),
    Column("created", Moment, nullable=False),
    Column("lease", Text),
    Column("busy_until", Moment, nullable=False),  # a worker holds the lease, or its receiver is being given a rest
    Column("outages", Integer, nullable=False),  # attempts in a row that found its receiver down
    Index(None, "site_pk"),
    sqlite_autoincrement=True,
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("pk", Serial, primary_key=True),
    Column("webhook_id", Serial, ForeignKey("webhooks.id", ondelete="CASCADE"), nullable=False),
    Column("id", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("created", Moment, nullable=False),
    Column("status", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("outcome", Text),
    # These four are null once it has been delivered or given up.
    Column("due_s", BigInteger),
    Column("device", Text),  # as admins see it
    Column("name", Text),  # as its own key calls it
    Column("body", LargeBinary),
    Index(None, "webhook_id", "id", unique=True),
    Index(None, "webhook_id", "due_s", "pk"),
    sqlite_autoincrement=True,
)
