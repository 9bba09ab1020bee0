"""Surveying: stays, and pins."""

import asyncio

from fastapi import APIRouter, Request, Response

from app.api import examples
from app.api.access import AdminService, AdminSite, PathName
from app.api.admin.parameters import DryRun, Limit, Offset
from app.api.bodies import answer, read_json
from app.api.openapi import described, json_body
from app.services import erasure
from app.services.surveying import stays
from hereabouts.wire.jobs import Erasure
from hereabouts.wire.selections import Selection
from hereabouts.wire.stays import Confirmation, NewPin, NewStay, Pin, StayInfo

router = APIRouter(prefix="/v1/admin/sites/{site}", tags=["Surveying"])


@router.post("/stays", **described(StayInfo, 201, json_body(NewStay, examples.PIN | {"device": "phone-1"})))
async def start_stay(request: Request, service: AdminService, site: AdminSite) -> Response:
    """Says where a device stands from now on. Its scans take that place as far as *Confirm Stay* vouches for it."""
    return answer(await stays.start(service, site, await read_json(request, NewStay)), 201)


@router.get("/stays", **described(list[StayInfo]))
async def list_stays(service: AdminService, site: AdminSite, limit: Limit = 100, offset: Offset = 0) -> Response:
    """Those that were ever confirmed, newest first."""
    return answer(await asyncio.to_thread(stays.newest, service.database, site, limit, offset))


@router.patch("/stays/{stay}", **described(StayInfo, body=json_body(Confirmation, {"stood_s": 30})))
async def confirm_stay(request: Request, service: AdminService, site: AdminSite, stay: PathName) -> Response:
    """The first confirmation ends the device's earlier stay."""
    word = await read_json(request, Confirmation)
    return answer(await service.change(stays.confirm, service.database, site, stay, word))


@router.delete("/stays/{stay}", **described(Erasure))
async def discard_stay(service: AdminService, site: AdminSite, stay: PathName, dry_run: DryRun) -> Response:
    """Deletes it with its scans, and the models that learned from them."""
    await asyncio.to_thread(stays.get, service.database, site, stay)
    return answer(await service.change(erasure.take_back, service.database, site, Selection(batch=stay), dry_run))


@router.put("/pins/{device:path}", **described(Pin, body=json_body(NewPin, examples.PIN)))
async def pin_device(request: Request, service: AdminService, site: AdminSite, device: PathName) -> Response:
    """Starts a stay that is confirmed in advance, for a program that knows the device will not move."""
    return answer(await stays.pin(service, site, device, await read_json(request, NewPin)))


@router.delete("/pins/{device:path}", **described(status=204))
async def unpin_device(service: AdminService, site: AdminSite, device: PathName) -> Response:
    namesake = await service.devices.namesake(site, device)
    await service.change(stays.unpin, service.database, site, namesake.device if namesake else device)
    return Response(status_code=204)
