"""A site's webhooks, and what was sent to them."""

import asyncio

from fastapi import APIRouter, Request, Response

from app.api.access import AdminService, AdminSite, PathNumber
from app.api.bodies import answer, read_json
from app.api.openapi import described, json_body
from app.services.alerts import webhooks
from hereabouts.wire.alerts import IssuedWebhook, NewWebhook, Webhook, WebhookDelivery

router = APIRouter(prefix="/v1/admin/sites/{site}/webhooks", tags=["Alerts"])

_BODY = json_body(
    NewWebhook, {"url": "https://alerts.example/hereabouts", "types": ["leave", "away"], "enabled": False}
)


@router.get("", **described(list[Webhook]))
async def list_webhooks(service: AdminService, site: AdminSite) -> Response:
    return answer(await asyncio.to_thread(webhooks.every, service.database, site))


@router.post("", **described(IssuedWebhook, 201, _BODY))
async def create_webhook(request: Request, service: AdminService, site: AdminSite) -> Response:
    """Alerts of those `types` are posted to the `url` from now on, signed with the `secret` in this answer."""
    wanted = await read_json(request, NewWebhook)
    return answer(await asyncio.to_thread(webhooks.create, service.database, site, wanted), 201)


@router.put("/{webhook}", **described(Webhook, body=_BODY))
async def change_webhook(request: Request, service: AdminService, site: AdminSite, webhook: PathNumber) -> Response:
    """Replaces its settings. The secret stays, and so do the alerts that wait, unless it is switched off."""
    wanted = await read_json(request, NewWebhook)
    return answer(await asyncio.to_thread(webhooks.change, service.database, site, webhook, wanted))


@router.delete("/{webhook}", **described(status=204))
async def delete_webhook(service: AdminService, site: AdminSite, webhook: PathNumber) -> Response:
    await asyncio.to_thread(webhooks.remove, service.database, site, webhook)
    return Response(status_code=204)


@router.post("/{webhook}/test", **described(WebhookDelivery, 202))
async def try_webhook(service: AdminService, site: AdminSite, webhook: PathNumber) -> Response:
    """Has an alert of the type `test` sent once, ahead of any that wait. The deliveries tell what became of it."""
    return answer(await asyncio.to_thread(webhooks.send_test, service.database, site, webhook), 202)


@router.get("/{webhook}/deliveries", **described(list[WebhookDelivery]))
async def list_deliveries(service: AdminService, site: AdminSite, webhook: PathNumber) -> Response:
    """The latest hundred, newest first, and the one whose turn it is."""
    return answer(await asyncio.to_thread(webhooks.latest_deliveries, service.database, site, webhook))
