"""A report keeps the key that sent it, its batch, and whether it is held back. Erasures wait for the MQTT broker."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("reports", sa.Column("key_id", sa.Text(), nullable=False, server_default=""))
    op.add_column("reports", sa.Column("batch", sa.Text()))
    op.add_column("reports", sa.Column("held", sa.Text()))
    op.add_column("reports", sa.Column("accepted", sa.Boolean(), nullable=False, server_default=sa.false()))
    held = sa.text("held IS NOT NULL")
    op.create_index("ix_reports_site_pk_held", "reports", ["site_pk", "held"], sqlite_where=held, postgresql_where=held)
    op.execute(
        "UPDATE reports SET key_id = (SELECT key_id FROM walks WHERE walks.pk = reports.walk_pk) "
        "WHERE walk_pk IS NOT NULL"
    )
    op.add_column("sites", sa.Column("rollback_period", sa.BigInteger(), nullable=False, server_default="0"))
    op.execute("UPDATE sites SET rollback_period = period WHERE rolled_back")
    op.create_table(
        "mqtt_erasures",
        sa.Column("pk", SERIAL, nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("device", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("pk", name="pk_mqtt_erasures"),
        sqlite_autoincrement=True,
    )
