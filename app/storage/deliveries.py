"""Queries on the alerts that wait for webhooks, and on the latest that were sent."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, func, or_, select, update

from app.storage.alert_tables import deliveries, webhooks
from app.storage.columns import now
from app.storage.database import AnyRow, upsert
from app.storage.webhooks import lock
from hereabouts.wire.alerts import Alert, DeliveryStatus, WebhookDelivery

# Of those that have ended, only so many are kept.
LISTED = 100
# In place of a time. So new alerts go in their order, after any test and before those that were refused.
_TEST_DUE, _NEW_DUE = -1, 0
_WAITING = deliveries.c.due_s.is_not(None)

DeliveryRow = AnyRow


class Queued(NamedTuple):
    webhook_id: int
    id: str
    alert: Alert
    name: str | None = None  # of its device, without the key that tells namesakes apart


def add(connection: Connection, alerts: Iterable[Queued]) -> None:
    """One whose id the webhook has had is left out."""
    fresh = {"created": now(), "status": "waiting", "attempts": 0}
    rows = [
        fresh
        | {"webhook_id": webhook_id, "id": own_id, "type": alert.type, "device": alert.data.device, "name": name}
        | {"due_s": _TEST_DUE if alert.type == "test" else _NEW_DUE, "body": msgspec.json.encode(alert)}
        for webhook_id, own_id, alert, name in alerts
    ]
    if rows:
        connection.execute(upsert(connection, deliveries).on_conflict_do_nothing(), rows)


def due(connection: Connection, webhook_id: int, most: int) -> Sequence[DeliveryRow]:
    query = select(deliveries).where(
        deliveries.c.webhook_id == webhook_id, deliveries.c.due_s <= int(now().timestamp())
    )
    return connection.execute(query.order_by(deliveries.c.due_s, deliveries.c.pk).limit(most)).all()


def note_attempt(connection: Connection, pk: int, outcome: str, **values: Any) -> None:
    statement = update(deliveries).where(deliveries.c.pk == pk, _WAITING)
    connection.execute(statement.values(attempts=deliveries.c.attempts + 1, outcome=outcome, **values))


def ended(status: DeliveryStatus) -> dict[str, Any]:
    return {"status": status, "due_s": None, "device": None, "name": None, "body": None}


def give_up(connection: Connection, webhook_id: int, why: str, *conditions: ColumnElement[bool]) -> None:
    statement = update(deliveries).where(deliveries.c.webhook_id == webhook_id, _WAITING, *conditions)
    connection.execute(statement.values(outcome=why, **ended("failed")))
    remove_ended(connection, webhook_id)


def give_up_stale(connection: Connection, webhook_id: int, before: datetime, most_waiting: int) -> None:
    lock(connection, webhooks.c.id == webhook_id)
    give_up(connection, webhook_id, "It was given up after waiting too long.", deliveries.c.created < before)
    crowded_out = _before_newest(webhook_id, _WAITING, most_waiting)
    give_up(connection, webhook_id, f"It was given up, since {most_waiting:,} newer ones wait.", crowded_out)


def remove_ended(connection: Connection, webhook_id: int) -> None:
    old = _before_newest(webhook_id, ~_WAITING, LISTED)
    connection.execute(delete(deliveries).where(deliveries.c.webhook_id == webhook_id, ~_WAITING, old))


def _before_newest(webhook_id: int, condition: ColumnElement[bool], count: int) -> ColumnElement[bool]:
    query = select(deliveries.c.pk).where(deliveries.c.webhook_id == webhook_id, condition).correlate(None)
    return deliveries.c.pk <= query.order_by(deliveries.c.pk.desc()).offset(count).limit(1).scalar_subquery()


def latest(connection: Connection, webhook_id: int) -> list[WebhookDelivery]:
    """The newest, and always the one whose turn it is, since that tells why the others wait."""
    query = select(deliveries).where(deliveries.c.webhook_id == webhook_id).order_by(deliveries.c.pk.desc())
    rows = {row.pk: row for row in [*connection.execute(query.limit(LISTED)), *due(connection, webhook_id, 1)]}
    return [
        WebhookDelivery(*(getattr(row, name) for name in WebhookDelivery.__struct_fields__)) for row in rows.values()
    ]


def counts_waiting(connection: Connection) -> dict[int, int]:
    """By webhook id."""
    query = select(deliveries.c.webhook_id, func.count()).where(_WAITING).group_by(deliveries.c.webhook_id)
    return dict(connection.execute(query).all())


def erase(connection: Connection, site_pk: int, device: str, with_namesakes: bool) -> None:
    of_site = deliveries.c.webhook_id.in_(lock(connection, webhooks.c.site_pk == site_pk))
    names = [deliveries.c.device, deliveries.c.name] if with_namesakes else [deliveries.c.device]
    connection.execute(delete(deliveries).where(of_site, or_(*(each == device for each in names))))
