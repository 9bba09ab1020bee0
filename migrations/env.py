"""Alembic migrations, applied at every start. A revision imports nothing of the product, whose names may change.

Alter SQLite tables in place. Batch mode drops and rebuilds a table, and with foreign keys on,
that deletes every row that refers to it.
"""

from alembic import context

from app.storage.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
with context.begin_transaction():
    context.run_migrations()
