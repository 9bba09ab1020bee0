"""Stays in place of pins, and who asked for a job."""

import json
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
REASONS = {
    "admin": ["an admin asked for it"],
    "schedule": [
        "the site has its first reports",
        "the site has grown",
        "its survey has grown",
        "the building has changed",
        "its interval has passed",
        "its model cannot be read",
        "its models are void, and the calibration that was to replace them failed",
    ],
}


def upgrade() -> None:
    stays = _create(
        "stays",
        ["id"],
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("location", sa.Text(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("end", sa.BigInteger(), nullable=False),
        sa.Column("confirmed", sa.BigInteger()),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("set_by", sa.Text()),
        sa.Column("doubted", sa.Integer(), nullable=False),
        sa.Column("clock_lag_s", sa.Double(), nullable=False),
    )
    op.create_index("ix_stays_site_pk_device", "stays", ["site_pk", "device"])
    _create(
        "stay_candidates",
        ["device", "key", "report_id"],
        sa.Column("received", sa.BigInteger(), nullable=False),
        sa.Column("claimed", sa.BigInteger()),
        sa.Column("has_own_time", sa.Boolean(), nullable=False),
        sa.Column("silent_since", sa.BigInteger()),
        sa.Column("withheld", sa.LargeBinary()),
        sa.Column("stay", sa.Text()),
        sa.Column("fate", sa.Text(), nullable=False),
    )
    _create("sender_clocks", ["device", "key"], sa.Column("clock", sa.Text(), nullable=False))
    pins = op.get_bind().execute(sa.text("SELECT site_pk, device, pin FROM pins")).all()
    op.bulk_insert(stays, [_stay(site_pk, device, json.loads(pin)) for site_pk, device, pin in pins])
    op.drop_table("pins")

    op.add_column("jobs", sa.Column("asked_by", sa.Text(), nullable=False, server_default="change"))
    jobs = sa.table("jobs", sa.column("asked_by"), sa.column("reason"))
    for asker, reasons in REASONS.items():
        op.execute(jobs.update().where(jobs.c.reason.in_(reasons)).values(asked_by=asker))


def _create(name: str, key: list[str], *columns: sa.schema.SchemaItem) -> sa.Table:
    return op.create_table(
        name,
        sa.Column("site_pk", SERIAL, nullable=False),
        *(sa.Column(each, sa.Text(), nullable=False) for each in key),
        *columns,
        sa.ForeignKeyConstraint(["site_pk"], ["sites.pk"], name=f"fk_{name}_site_pk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("site_pk", *key, name=f"pk_{name}"),
    )


def _stay(site_pk: int, device: str, pin: dict[str, str]) -> dict[str, object]:
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    start, end = ((datetime.fromisoformat(pin[name]) - epoch) // timedelta(microseconds=1) for name in ("start", "end"))
    return {
        "site_pk": site_pk,
        "id": pin["batch"],
        "device": device,
        "key": pin.get("key"),
        "location": json.dumps(pin["location"]),
        "start": start,
        "end": end,
        "confirmed": end,
        "pinned": True,
        "set_by": pin.get("set_by"),
        "doubted": 0,
        "clock_lag_s": 0.0,
    }
