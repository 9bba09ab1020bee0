"""Floors, their plans, and zones."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from app.api import examples
from app.api.access import AdminService, AdminSite, PathName
from app.api.admin.parameters import DryRun, IsDryRun, WithContents, or_consequences
from app.api.bodies import answer, read_json
from app.api.body_reading import read_body
from app.api.openapi import ANY_FILE, BINARY, described, json_body
from app.services.maps import floors, plans, zones
from app.services.runtime.service import Service
from app.services.site import Site
from hereabouts.wire.fields import MAX_COORDINATE_M, MAX_FLOOR
from hereabouts.wire.jobs import Consequences, Erasure
from hereabouts.wire.sites import FloorInfo, Zone, ZoneRename, ZoneShape

router = APIRouter(prefix="/v1/admin/sites/{site}", tags=["Floors and zones"])

FloorInPath = Annotated[int, Path(ge=-MAX_FLOOR, le=MAX_FLOOR)]
_Corner = Annotated[float, Query(ge=-MAX_COORDINATE_M, le=MAX_COORDINATE_M, description="Of the lower left corner.")]
PICTURES = dict.fromkeys(("image/png", "image/jpeg", "image/svg+xml"), BINARY)
# An SVG can hold script. With these it runs none, even when it is opened by itself.
_INERT = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; sandbox",
    "X-Content-Type-Options": "nosniff",
}


@router.get("/floors", **described(list[FloorInfo]))
async def list_floors(service: AdminService, site: AdminSite) -> Response:
    return answer(await asyncio.to_thread(plans.floors, service.database, site))


@router.delete("/floors/{floor}", **described(Erasure))
async def delete_floor(
    service: AdminService, site: AdminSite, floor: FloorInPath, contents: WithContents, dry_run: IsDryRun = False
) -> Response:
    """Deletes it with its plan. One that holds anything else is refused without `contents`."""
    return answer(await service.change(floors.remove, service.database, site, floor, contents, dry_run))


@router.put("/floors/{floor}/plan", **described(FloorInfo, body=ANY_FILE))
async def put_plan(
    request: Request,
    service: AdminService,
    site: AdminSite,
    floor: FloorInPath,
    width_m: Annotated[float, Query(gt=0, le=MAX_COORDINATE_M, description="The width of the whole picture.")],
    x: _Corner = 0,
    y: _Corner = 0,
) -> Response:
    """A PNG, JPEG or SVG picture of the floor, for display."""
    picture = await read_body(request)
    return answer(await asyncio.to_thread(plans.put, service.database, site, floor, picture, width_m, x, y))


@router.get("/floors/{floor}/plan", **described(PICTURES))
async def get_plan(service: AdminService, site: AdminSite, floor: FloorInPath) -> Response:
    return await plan_picture(service, site, floor)


async def plan_picture(service: Service, site: Site, floor: int) -> Response:
    plan, picture = await asyncio.to_thread(plans.get, service.database, site, floor)
    return Response(picture, headers=_INERT, media_type=plan.media_type)


@router.delete("/floors/{floor}/plan", **described(status=204))
async def delete_plan(service: AdminService, site: AdminSite, floor: FloorInPath) -> Response:
    await asyncio.to_thread(plans.remove, service.database, site, floor)
    return Response(status_code=204)


@router.delete("/floors/{floor}/outline", **described(status=204))
async def delete_outline(service: AdminService, site: AdminSite, floor: FloorInPath) -> Response:
    await asyncio.to_thread(plans.remove_outline, service.database, site, floor)
    return Response(status_code=204)


@router.get("/zones", **described(list[Zone]))
async def list_zones(service: AdminService, site: AdminSite) -> Response:
    return answer(await asyncio.to_thread(zones.every, service.database, site))


@router.put("/zones/{name:path}", **described(or_consequences(Zone), body=json_body(ZoneShape, examples.ZONE)))
async def put_zone(
    request: Request, service: AdminService, site: AdminSite, name: PathName, dry_run: DryRun
) -> Response:
    """Where zones overlap, a position lies in the smallest. Case and spacing do not tell names apart."""
    shape = await read_json(request, ZoneShape)
    zone = Zone(name=name, floor=shape.floor, polygon=shape.polygon)
    return answer(await service.change(zones.put, service.database, site, zone, dry_run))


@router.patch("/zones/{name:path}", **described(Consequences, body=json_body(ZoneRename, {"name": "Kitchen"})))
async def rename_zone(
    request: Request, service: AdminService, site: AdminSite, name: PathName, dry_run: DryRun
) -> Response:
    """Renames a zone, or merges it into another. Its reports follow."""
    wanted = await read_json(request, ZoneRename)
    return answer(await service.change(zones.rename, service.database, site, name, wanted, dry_run))


@router.delete("/zones/{name:path}", **described(status=204))
async def delete_zone(service: AdminService, site: AdminSite, name: PathName, dry_run: DryRun) -> Response:
    """A drawn zone loses its shape. One that is only a name is taken off its reports. A dry run answers 200."""
    consequences = await service.change(zones.remove, service.database, site, name, dry_run)
    return answer(consequences) if dry_run else Response(status_code=204)
