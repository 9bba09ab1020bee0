"""A site's devices: listing and erasing them."""

import asyncio

from fastapi import APIRouter, Response

from app.api.access import AdminService, AdminSite, PathName
from app.api.admin.parameters import DryRun
from app.api.bodies import answer
from app.api.openapi import described
from app.services import devices
from hereabouts.wire.devices import DeviceInfo
from hereabouts.wire.jobs import Erasure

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
