"""Each webhook that has alerts gets a thread of its own, so a slow receiver holds up nothing but itself.

An alert is marked only after its receiver has answered. If a worker dies in between, it is sent again.
"""

import asyncio
import math
import random
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

import httpx
from msgspec.structs import replace
from sqlalchemy import Connection

from app.storage import deliveries, webhooks
from app.storage.columns import now
from app.storage.database import Database
from app.storage.deliveries import DeliveryRow
from app.storage.webhooks import WebhookRow
from hereabouts.errors import UnavailableError
from workers.alerts import posting
from workers.alerts.posting import Outcome

CHECK_S, STALE_CHECK_S = 0.2, 60
# Long enough for a receiver that fails on a Friday night.
GIVE_UP_AFTER = timedelta(days=3)
MAX_WAITING = 100_000
# Both pauses double. While a receiver is down all its alerts wait, in their order. One that it refuses waits alone.
FIRST_PAUSE_S, _LONGEST_REST_S, _LONGEST_RETRY_S = 2.0, 300.0, 3_600.0
_MAX_DOUBLINGS = 16
# Outcomes are stored in lots, since a commit takes longer than a quick receiver.
_LOT, _LOT_S = 100, 0.5


def open_ready(database: Database) -> None:
    with database.read() as connection:
        ready = webhooks.ready(connection)
    if ready:
        with database.write() as connection:
            claimed = [webhooks.claim(connection, webhook_id) for webhook_id in sorted(ready)]
        for held in filter(None, claimed):
            threading.Thread(target=asyncio.run, args=(_drain(database, held),), name="alerts", daemon=True).start()


def give_up_stale(database: Database) -> None:
    with database.read() as connection:
        behind = deliveries.counts_waiting(connection)
    for webhook_id in behind:
        with database.write() as connection:
            deliveries.give_up_stale(connection, webhook_id, now() - GIVE_UP_AFTER, MAX_WAITING)


async def _drain(database: Database, held: WebhookRow) -> None:
    current: WebhookRow | None = held
    with suppress(UnavailableError):  # the lease then runs out
        async with posting.new_client() as client:
            while current and current.lease:
                with database.read() as connection:
                    lot = deliveries.due(connection, current.id, _LOT)
                sent = await _send(client, current, lot)
                with database.write() as connection:
                    current = _settle(connection, current, sent, more=len(sent) < len(lot) or len(lot) == _LOT)


async def _send(
    client: httpx.AsyncClient, hook: WebhookRow, lot: Sequence[DeliveryRow]
) -> list[tuple[DeliveryRow, Outcome]]:
    sent, started_s = [], time.monotonic()
    for delivery in lot:
        outcome = await posting.post(client, hook.settings.url, hook.secret, delivery.id, delivery.body)
        sent.append((delivery, outcome))
        if outcome.verdict in ("down", "gone") or time.monotonic() - started_s > _LOT_S:
            break
    return sent


def _settle(
    connection: Connection, held: WebhookRow, sent: Sequence[tuple[DeliveryRow, Outcome]], more: bool
) -> WebhookRow | None:
    """The webhook as it now is, without a lease if the lane is to end."""
    if (hook := webhooks.renew(connection, held)) is None:
        return None
    for delivery, (verdict, words) in sent:
        if verdict == "delivered":
            deliveries.note_attempt(connection, delivery.pk, words, **deliveries.ended("delivered"))
        elif verdict == "gone" or delivery.type == "test":
            deliveries.note_attempt(connection, delivery.pk, words, **deliveries.ended("failed"))
        elif verdict == "refused":
            due_s = math.ceil(time.time() + _pause_s(delivery.attempts, _LONGEST_RETRY_S))
            deliveries.note_attempt(connection, delivery.pk, words, due_s=due_s)
        else:
            deliveries.note_attempt(connection, delivery.pk, words)
    # An admin may have mended the address meanwhile.
    last = sent[-1][1].verdict if sent and hook.settings.url == held.settings.url else None
    if last == "gone":
        webhooks.change(connection, hook.id, replace(hook.settings, enabled=False))
        deliveries.give_up(connection, hook.id, "The webhook was switched off.")
    deliveries.remove_ended(connection, hook.id)
    if last == "down":
        rest = timedelta(seconds=_pause_s(hook.outages, _LONGEST_REST_S))
        return webhooks.renew(connection, hook, lease=None, busy_until=now() + rest, outages=hook.outages + 1)
    return webhooks.renew(connection, hook, outages=0, **({} if more else {"lease": None, "busy_until": now()}))


def _pause_s(failures: int, longest_s: float) -> float:
    """With jitter, so that what failed together does not return together."""
    return min(FIRST_PAUSE_S * 2.0 ** min(failures, _MAX_DOUBLINGS), longest_s) * random.uniform(0.75, 1)
