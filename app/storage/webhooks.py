"""Queries on webhooks. One worker at a time holds a webhook's lease, which keeps its alerts in order."""

import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select, update

from app.storage.alert_tables import deliveries, webhooks
from app.storage.columns import now
from app.storage.database import AnyRow
from hereabouts.wire.alerts import NewWebhook

# Longer than a worker sends between two renewals.
LEASE = timedelta(seconds=30)

WebhookRow = AnyRow


def add(connection: Connection, site_pk: int, settings: NewWebhook, secret: bytes) -> WebhookRow:
    values = {"settings": settings, "secret": secret, "created": now(), "busy_until": now(), "outages": 0}
    return connection.execute(insert(webhooks).values(site_pk=site_pk, **values).returning(webhooks)).one()


def every(connection: Connection, site_pk: int, to_keep: bool = False) -> Sequence[WebhookRow]:
    """With `to_keep`, none can be deleted until the transaction ends."""
    query = select(webhooks).where(webhooks.c.site_pk == site_pk).order_by(webhooks.c.id)
    return connection.execute(query.with_for_update(read=True, key_share=True) if to_keep else query).all()


def change(connection: Connection, webhook_id: int, settings: NewWebhook) -> None:
    connection.execute(update(webhooks).where(webhooks.c.id == webhook_id).values(settings=settings))


def end_rest(connection: Connection, webhook_id: int) -> None:
    """If an attempt is under way and fails, the next rest is the shortest."""
    its_row = update(webhooks).where(webhooks.c.id == webhook_id)
    connection.execute(its_row.values(outages=0))
    connection.execute(its_row.where(webhooks.c.lease.is_(None)).values(busy_until=now()))


def lock(connection: Connection, *conditions: ColumnElement[bool]) -> Sequence[int]:
    """Gives their ids. Whatever changes several deliveries holds their webhook, or two would wait for each other."""
    query = select(webhooks.c.id).where(*conditions).order_by(webhooks.c.id)
    return connection.scalars(query.with_for_update(key_share=True)).all()


def remove(connection: Connection, webhook_id: int) -> None:
    connection.execute(delete(webhooks).where(webhooks.c.id == webhook_id))


def ready(connection: Connection) -> Sequence[int]:
    due = exists().where(deliveries.c.webhook_id == webhooks.c.id, deliveries.c.due_s <= int(now().timestamp()))
    return connection.scalars(select(webhooks.c.id).where(webhooks.c.busy_until <= now(), due)).all()


def claim(connection: Connection, webhook_id: int) -> WebhookRow | None:
    free = update(webhooks).where(webhooks.c.id == webhook_id, webhooks.c.busy_until <= now())
    leased = free.values(lease=secrets.token_hex(8), busy_until=now() + LEASE)
    return connection.execute(leased.returning(webhooks)).first()


def renew(connection: Connection, held: WebhookRow, **values: Any) -> WebhookRow | None:
    """Extends the lease and sets `values`. None if the webhook is gone, or is another worker's now."""
    own = update(webhooks).where(webhooks.c.id == held.id, webhooks.c.lease == held.lease)
    return connection.execute(own.values({"busy_until": now() + LEASE} | values).returning(webhooks)).first()
