"""Where a site's hardware hangs."""

import msgspec
from fastapi import APIRouter, Request, Response

from app.api import examples
from app.api.access import AdminService, AdminSite, PathName
from app.api.admin.parameters import DryRun
from app.api.bodies import answer, decode, digest_body, read_json
from app.api.openapi import described, json_body
from app.services import equipment
from hereabouts.errors import InvalidInputError
from hereabouts.wire.equipment import (
    MAX_EQUIPMENT,
    Equipment,
    EquipmentChange,
    EquipmentEdit,
    EquipmentList,
    EquipmentPlace,
)

router = APIRouter(prefix="/v1/admin/sites/{site}", tags=["Equipment"])


@router.get("/equipment", **described(list[Equipment]))
async def list_equipment(site: AdminSite) -> Response:
    return answer(site.geometry.equipment)


@router.put("/equipment", **described(EquipmentChange, body=json_body(EquipmentList, examples.EQUIPMENT)))
async def replace_equipment(request: Request, service: AdminService, site: AdminSite, dry_run: DryRun) -> Response:
    """Replaces the whole list, and the site calibrates. One bad row leaves the old list as it was."""
    rows = equipment.numbered(await digest_body(request, _entries))
    return answer(await service.change(equipment.put, service.database, site, rows, None, dry_run))


@router.patch("/equipment", **described(EquipmentChange, body=json_body(EquipmentEdit, {"put": examples.EQUIPMENT})))
async def edit_equipment(request: Request, service: AdminService, site: AdminSite, dry_run: DryRun) -> Response:
    """Changes some entries, all at once. The others stay, whoever else is editing them."""
    edit = await read_json(request, EquipmentEdit)
    rows = equipment.numbered(edit.put)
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


def _entries(body: bytes) -> list[Equipment]:
    items = decode(body, list[msgspec.Raw])
    if len(items) > MAX_EQUIPMENT:
        raise InvalidInputError(f"the list has {len(items):,} rows, and a site lists at most {MAX_EQUIPMENT:,}")
    entries = []
    for number, item in enumerate(items, 1):
        try:
            entries.append(decode(item, Equipment))
        except InvalidInputError as error:
            raise InvalidInputError(f"row {number}: {error}") from None
    return entries
