"""The outlines of floors."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("floors", sa.Column("outline", sa.Text()))
