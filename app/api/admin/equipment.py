"""Where a site's hardware hangs."""

import asyncio
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Request, Response

from app.api import examples
from app.api.access import AdminService, AdminSite, PathName
from app.api.admin.parameters import DryRun
from app.api.bodies import answer, digest_body, read_json
from app.api.openapi import described, json_body
from app.services import equipment, transmitters
from hereabouts.wire.equipment import (
    Equipment,
    EquipmentChange,
    EquipmentEdit,
    EquipmentList,
    EquipmentPlace,
    HeardRadio,
    entries_in,
    numbered,
)
from hereabouts.wire.records import TransmitterPlace

router = APIRouter(prefix="/v1/admin/sites/{site}", tags=["Equipment"])


@router.get("/equipment", **described(list[Equipment]))
async def list_equipment(site: AdminSite) -> Response:
    return answer(site.geometry.equipment)


@router.put("/equipment", **described(EquipmentChange, body=json_body(EquipmentList, examples.EQUIPMENT)))
async def replace_equipment(request: Request, service: AdminService, site: AdminSite, dry_run: DryRun) -> Response:
    """Replaces the whole list, and the site calibrates. One bad row leaves the old list as it was."""
    rows = numbered(await digest_body(request, entries_in))
    return answer(await service.change(equipment.put, service.database, site, rows, None, dry_run))


@router.patch("/equipment", **described(EquipmentChange, body=json_body(EquipmentEdit, {"put": examples.EQUIPMENT})))
async def edit_equipment(request: Request, service: AdminService, site: AdminSite, dry_run: DryRun) -> Response:
    """Changes some entries, all at once. The others stay, whoever else is editing them."""
    edit = await read_json(request, EquipmentEdit)
    rows = numbered(edit.put)
    return answer(await service.change(equipment.put, service.database, site, rows, edit.remove, dry_run))


@router.put("/equipment/{address:path}", **described(EquipmentChange, body=json_body(EquipmentPlace, {"x": 0, "y": 3})))
async def put_equipment(
    request: Request, service: AdminService, site: AdminSite, address: PathName, dry_run: DryRun
) -> Response:
    """Adds or replaces one entry."""
    entry = Equipment(id=address, **msgspec.structs.asdict(await read_json(request, EquipmentPlace)))
    return answer(await service.change(equipment.put, service.database, site, [("the entry", entry)], [], dry_run))


@router.delete("/equipment/{address:path}", **described(EquipmentChange))
async def remove_equipment(service: AdminService, site: AdminSite, address: PathName, dry_run: DryRun) -> Response:
    return answer(await service.change(equipment.remove_one, service.database, site, address, dry_run))


@router.get("/transmitters/heard", **described(list[HeardRadio]))
async def list_heard(
    service: AdminService,
    site: AdminSite,
    within_s: Annotated[float | None, Query(gt=0, le=1e9, description="Only scans that are this recent.")] = None,
) -> Response:
    """The radios in the newest 1,000 reports and in each tracked device's last scan, the strongest first."""
    tracked = await service.devices.every(site)
    return answer(await asyncio.to_thread(transmitters.heard, service.database, site, tracked, within_s))


@router.get("/transmitters/places", **described(list[TransmitterPlace]))
async def list_transmitter_places(service: AdminService, site: AdminSite) -> Response:
    """The equipment in site coordinates, and where the active model puts other and misplaced transmitters."""
    return answer(await asyncio.to_thread(transmitters.places, service.database, site))
