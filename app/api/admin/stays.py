"""Surveying with a device."""

from fastapi import APIRouter, Request, Response

from app.api import examples
from app.api.access import AdminService, AdminSite, PathName
from app.api.bodies import answer, read_json
from app.api.openapi import described, json_body
from app.services import stays
from hereabouts.wire.sites import NewPin, Pin

router = APIRouter(prefix="/v1/admin/sites/{site}", tags=["Surveying"])


@router.put("/pins/{device:path}", **described(Pin, body=json_body(NewPin, examples.PIN)))
async def pin_device(request: Request, service: AdminService, site: AdminSite, device: PathName) -> Response:
    """For surveying. For a while, the scans that this device sends with its own key are stored with this place."""
    return answer(await stays.pin(service, site, device, await read_json(request, NewPin)))


@router.delete("/pins/{device:path}", **described(status=204))
async def unpin_device(service: AdminService, site: AdminSite, device: PathName) -> Response:
    namesake = await service.devices.namesake(site, device)
    await service.change(stays.unpin, service.database, site, namesake.device if namesake else device)
    return Response(status_code=204)
