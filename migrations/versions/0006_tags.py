"""The tags that fixed receivers may follow."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "tags",
        sa.Column("pk", SERIAL, nullable=False),
        sa.Column("site_pk", SERIAL, nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("irk", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["site_pk"], ["sites.pk"], name="fk_tags_site_pk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("pk", name="pk_tags"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_tags_site_pk_device", "tags", ["site_pk", "device"], unique=True)
