"""Setting up a site's webhooks."""

import base64
import secrets
from collections.abc import Sequence

from msgspec.structs import asdict, replace
from sqlalchemy import Connection

from app.positioning.zone_names import folded
from app.services.alerts.addresses import checked_url
from app.services.alerts.outbox import new_id
from app.services.maps.zone_names import existing
from app.services.site import Site
from app.storage import deliveries, sites, webhooks
from app.storage.columns import now
from app.storage.database import Database
from app.storage.webhooks import WebhookRow
from hereabouts.errors import ConflictError, InvalidInputError, NotFoundError
from hereabouts.wire.alerts import MAX_WEBHOOKS, Alert, AlertFacts, IssuedWebhook, NewWebhook, Webhook, WebhookDelivery

_SECRET_BYTES = 32


def create(database: Database, site: Site, wanted: NewWebhook) -> IssuedWebhook:
    with database.write() as connection:
        sites.lock(connection, site.pk)
        if len(webhooks.every(connection, site.pk)) >= MAX_WEBHOOKS:
            raise ConflictError(f"a site has at most {MAX_WEBHOOKS} webhooks: delete one first")
        row = webhooks.add(connection, site.pk, _checked(connection, site, wanted), secrets.token_bytes(_SECRET_BYTES))
    return IssuedWebhook(**asdict(_shown(row, 0)), secret=f"whsec_{base64.b64encode(row.secret).decode()}")


def every(database: Database, site: Site) -> list[Webhook]:
    with database.read() as connection:
        waiting = deliveries.counts_waiting(connection)
        return [_shown(row, waiting.get(row.id, 0)) for row in webhooks.every(connection, site.pk)]


def change(database: Database, site: Site, webhook_id: int, wanted: NewWebhook) -> Webhook:
    with database.write() as connection:
        before = _existing(connection, site, webhook_id).settings
        webhooks.change(connection, webhook_id, _checked(connection, site, wanted, before.zones))
        webhooks.end_rest(connection, webhook_id)
        if not wanted.enabled:
            deliveries.give_up(connection, webhook_id, "The webhook was switched off.")
        waiting = deliveries.counts_waiting(connection).get(webhook_id, 0)
        return _shown(_existing(connection, site, webhook_id), waiting)


def remove(database: Database, site: Site, webhook_id: int) -> None:
    with database.write() as connection:
        webhooks.remove(connection, _existing(connection, site, webhook_id, to_keep=False).id)


def send_test(database: Database, site: Site, webhook_id: int) -> WebhookDelivery:
    alert, own_id = Alert("test", now(), AlertFacts(site=site.id)), new_id()
    with database.write() as connection:
        deliveries.add(connection, [deliveries.Queued(_existing(connection, site, webhook_id).id, own_id, alert)])
        webhooks.end_rest(connection, webhook_id)
    return WebhookDelivery(own_id, "test", alert.timestamp, "waiting", 0, None)


def latest_deliveries(database: Database, site: Site, webhook_id: int) -> list[WebhookDelivery]:
    with database.read() as connection:
        _existing(connection, site, webhook_id, to_keep=False)
        return deliveries.latest(connection, webhook_id)


def rename_zone(connection: Connection, site_pk: int, old: str, new: str) -> None:
    for row in webhooks.every(connection, site_pk):
        renamed = list(dict.fromkeys(new if folded(name) == folded(old) else name for name in row.settings.zones))
        if renamed != row.settings.zones:
            webhooks.change(connection, row.id, replace(row.settings, zones=renamed))


def _existing(connection: Connection, site: Site, webhook_id: int, to_keep: bool = True) -> WebhookRow:
    for row in webhooks.every(connection, site.pk, to_keep):
        if row.id == webhook_id:
            return row
    raise NotFoundError(f"there is no webhook {webhook_id}: GET /v1/admin/sites/{site.id}/webhooks lists them")


def _checked(connection: Connection, site: Site, wanted: NewWebhook, had: Sequence[str] = ()) -> NewWebhook:
    """A zone that it `had` may have been deleted. It stays, so that a webhook can be sent back as it was read."""
    if ("crowded" in wanted.types) != (wanted.over is not None):
        raise InvalidInputError("the type `crowded` and the count in `over` go together: give both, or neither")
    spelled = list(
        dict.fromkeys(name if name in had else existing(connection, site, name).name for name in wanted.zones)
    )
    return replace(wanted, url=checked_url(wanted.url), types=list(dict.fromkeys(wanted.types)), zones=spelled)


def _shown(row: WebhookRow, waiting: int) -> Webhook:
    return Webhook(**asdict(row.settings), id=row.id, created=row.created, waiting=waiting)
