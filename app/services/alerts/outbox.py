"""Queues alerts in the transaction that causes them, so that none is lost or made up."""

import hashlib
import secrets
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import Connection

from app.positioning.zone_names import folded
from app.storage import deliveries, sites, webhooks
from app.storage.columns import now
from app.storage.deliveries import Queued
from hereabouts.wire.alerts import Alert, AlertFacts
from hereabouts.wire.jobs import JobKind

_ABOUT_DEVICES = "enter", "leave", "away", "back"


class _Subscription(NamedTuple):
    webhook_id: int
    types: frozenset[str]
    zones: frozenset[str]
    devices: frozenset[str]
    over: int | None

    def covers(self, zone: str | None) -> bool:
        return not self.zones or (zone is not None and folded(zone) in self.zones)


class AlertOutbox:
    def __init__(self, connection: Connection, site_pk: int) -> None:
        self._connection, self._site_pk = connection, site_pk
        self._queued: list[Queued] = []

    def add(self, alert: Alert, name: str | None = None, zone_now: str | None = None, once: str | None = None) -> None:
        """`zone_now` is what a renamed zone is called today. Several processes may add what has the same `once`."""
        for each in self._subscriptions:
            if alert.type in each.types and (
                alert.type not in _ABOUT_DEVICES
                or (
                    each.covers(zone_now or alert.data.zone) and (not each.devices or alert.data.device in each.devices)
                )
            ):
                self._queued.append(Queued(each.webhook_id, new_id(once and f"{each.webhook_id} {once}"), alert, name))

    def add_crowding(self, site_id: str, zone: str, before: int, count: int) -> None:
        for each in self._subscriptions:
            if "crowded" in each.types and each.over is not None and before <= each.over < count and each.covers(zone):
                alert = Alert("crowded", now(), AlertFacts(site=site_id, zone=zone, count=count))
                self._queued.append(Queued(each.webhook_id, new_id(), alert))

    def save(self) -> None:
        deliveries.add(self._connection, self._queued)

    @cached_property
    def _subscriptions(self) -> list[_Subscription]:
        return [
            _Subscription(
                row.id, frozenset(hook.types), frozenset(map(folded, hook.zones)), frozenset(hook.devices), hook.over
            )
            for row in webhooks.every(self._connection, self._site_pk, to_keep=True)
            if (hook := row.settings).enabled
        ]


def queue_failure(connection: Connection, site_pk: int, kind: JobKind, job_id: int, cause: str) -> None:
    if kind == "calibration":
        facts = AlertFacts(site=sites.get(connection, site_pk).id, job=job_id, detail=cause)
        queue(connection, site_pk, Alert("failed_calibration", now(), facts))


def queue(connection: Connection, site_pk: int, alert: Alert) -> None:
    outbox = AlertOutbox(connection, site_pk)
    outbox.add(alert)
    outbox.save()


def new_id(seed: str | None = None) -> str:
    return "msg_" + (hashlib.sha256(seed.encode()).hexdigest()[:32] if seed else secrets.token_hex(16))
