"""Presence, history, occupancy and webhooks."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _create("presence_locks", ["site_pk"], _required(site_pk=SERIAL, voided=sa.Text()))

    named = _required(site_pk=SERIAL, device=sa.Text(), record=sa.LargeBinary(), name=sa.Text(), key_id=sa.Text())
    placed = _required(away=sa.Boolean(), fixture=sa.Boolean()) + _optional(floor=sa.Integer(), zone=sa.Text())
    timed = _required(patience_s=sa.Double()) + _optional(due_s=sa.Double())
    _create("presence", ["site_pk", "device"], named + placed + timed)
    _index("presence", "away", "due_s")
    _index("presence", "site_pk", "away", "floor", "zone", "fixture")
    _index("presence", "key_id", "site_pk", "away")

    run = _required(pk=SERIAL, site_pk=SERIAL, device=sa.Text(), start_ms=sa.BigInteger(), marks=sa.LargeBinary())
    _create("trails", ["pk"], run)
    _index("trails", "site_pk", "device", "start_ms")
    _index("trails", "site_pk", "start_ms")

    visitor = _required(pk=SERIAL, site_pk=SERIAL, device=sa.Text(), zone=sa.Text())
    span = _required(start_ms=sa.BigInteger(), until_ms=sa.BigInteger(), magnitude=sa.Integer())
    _create("visits", ["pk"], visitor + span)
    _index("visits", "site_pk", "device", "magnitude", "start_ms")
    _index("visits", "site_pk", "magnitude", "start_ms")

    key = _required(site_pk=SERIAL, step_s=sa.Integer(), start_s=sa.BigInteger(), level=sa.Text(), name=sa.Text())
    counts = _required(device_s=sa.Double(), peak=sa.Integer(), visits=sa.BigInteger())
    dwells = _required(ended=sa.BigInteger(), dwell_s=sa.Double())
    _create("occupancy", [column.name for column in key], key + counts + dwells, sqlite_with_rowid=False)

    hook = _required(id=SERIAL, site_pk=SERIAL, settings=sa.Text(), secret=sa.LargeBinary(), created=sa.BigInteger())
    lane = _optional(lease=sa.Text()) + _required(busy_until=sa.BigInteger(), outages=sa.Integer())
    _create("webhooks", ["id"], hook + lane, sqlite_autoincrement=True)
    _index("webhooks", "site_pk")

    alert = _required(pk=SERIAL, webhook_id=SERIAL, id=sa.Text(), type=sa.Text(), created=sa.BigInteger())
    fate = _required(status=sa.Text(), attempts=sa.Integer()) + _optional(outcome=sa.Text())
    waiting = _optional(due_s=sa.BigInteger(), device=sa.Text(), name=sa.Text(), body=sa.LargeBinary())
    _create("deliveries", ["pk"], alert + fate + waiting, ("webhook_id", "webhooks.id"), sqlite_autoincrement=True)
    _index("deliveries", "webhook_id", "id", unique=True)
    _index("deliveries", "webhook_id", "due_s", "pk")


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]


def _create(
    table: str,
    key: list[str],
    columns: list[sa.Column[Any]],
    owner: tuple[str, str] = ("site_pk", "sites.pk"),
    **options: Any,
) -> None:
    owned = sa.ForeignKeyConstraint([owner[0]], [owner[1]], name=f"fk_{table}_{owner[0]}", ondelete="CASCADE")
    op.create_table(table, *columns, owned, sa.PrimaryKeyConstraint(*key, name=f"pk_{table}"), **options)


def _index(table: str, *columns: str, unique: bool = False) -> None:
    op.create_index(f"ix_{table}_{'_'.join(columns)}", table, list(columns), unique=unique)
