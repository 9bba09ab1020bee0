"""Every table. A change to one needs a migration: a test holds the two equal."""

from app.storage import alert_tables, presence_tables
from app.storage.tables import metadata

__all__ = ["alert_tables", "metadata", "presence_tables"]
