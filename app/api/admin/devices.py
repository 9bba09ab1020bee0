"""A site's devices: listing, following and erasing them."""

import asyncio
from collections.abc import AsyncIterator

import msgspec
from fastapi import APIRouter, Response
from sse_starlette import EventSourceResponse

from app.api.access import AdminKey, AdminService, AdminSite, PathName
from app.api.admin.parameters import DryRun
from app.api.bodies import answer
from app.api.openapi import described, schema_of
from app.services import devices
from hereabouts.wire.devices import DeviceInfo
from hereabouts.wire.jobs import Erasure
from hereabouts.wire.positions import Event

router = APIRouter(prefix="/v1/admin/sites/{site}", tags=["Devices"])


@router.get("/devices", **described(list[DeviceInfo]))
async def list_devices(service: AdminService, site: AdminSite) -> Response:
    """A device whose name another key holds is listed as `name@key`."""
    tracked = await service.devices.every(site)
    return answer(await asyncio.to_thread(devices.every, service.database, site, tracked))


@router.delete("/devices/{device:path}", **described(Erasure))
async def erase_device(service: AdminService, site: AdminSite, device: PathName, dry_run: DryRun) -> Response:
    """Erases what the device sent and rebuilds the cells. A calibration from nothing then replaces every model."""
    return answer(await devices.erase(service, site, device, dry_run))


@router.get("/events", **described({"text/event-stream": schema_of(Event)}))
async def stream_events(service: AdminService, site: AdminSite, key: AdminKey) -> Response:
    """Server-sent events: each tracked device's positions, and the zones that it enters and leaves."""

    async def events() -> AsyncIterator[dict[str, str]]:
        with service.listen(site, key) as happening:
            yield {"comment": "listening"}
            async for event in happening:
                yield {"event": event.kind, "data": msgspec.json.encode(event).decode()}

    return EventSourceResponse(events())
