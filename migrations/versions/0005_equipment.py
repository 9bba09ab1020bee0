"""Equipment, and a count of the changes to it."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "equipment",
        sa.Column("site_pk", SERIAL, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("entry", sa.Text(), nullable=False),
        sa.Column("zone", sa.Text()),
        sa.Column("floor", sa.Integer()),
        sa.ForeignKeyConstraint(["site_pk"], ["sites.pk"], name="fk_equipment_site_pk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("site_pk", "number", name="pk_equipment"),
    )
    for name in ("equipment_changes", "equipment_changes_honoured"):
        op.add_column("sites", sa.Column(name, sa.BigInteger(), nullable=False, server_default="0"))
