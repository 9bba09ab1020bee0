"""A site's map as GeoJSON: any of its keys reads it, and an admin imports it."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from app.api.access import AdminService, AdminSite, Requester
from app.api.admin.layout import PICTURES, FloorInPath, plan_picture
from app.api.bodies import answer
from app.api.body_reading import read_body
from app.api.openapi import ANY_FILE, described, schema_of
from app.formats.maps.options import MapOptions
from app.services.maps import map_import, site_map
from hereabouts.wire.geojson import FeatureCollection, MapImport, Replacing, Units

router = APIRouter()

_GEOJSON = "application/geo+json"


class _ImportParameters(MapOptions, frozen=True):
    replace: Replacing | None = Field(None, description="Deletes the drawn zones that the file lacks, in this scope.")
    dry_run: bool = Field(False, description="Changes nothing, and answers with what would change.")


@router.get("/v1/sites/{site}/map", tags=["Apps"], **described({_GEOJSON: schema_of(FeatureCollection)}))
async def get_map(
    request: Request,
    caller: Requester,
    units: Annotated[Units | None, Query(description="By default `degrees`, if the site has an origin.")] = None,
) -> Response:
    """The floors with their outlines and plans, and the drawn zones. It honours `If-None-Match`."""
    body, digest = await asyncio.to_thread(site_map.encoded, caller.service.database, caller.site, units)
    headers = {"ETag": f'"{digest}"', "Cache-Control": "private, no-cache"}
    if digest in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(body, headers=headers, media_type=_GEOJSON)


@router.get("/v1/sites/{site}/floors/{floor}/plan", tags=["Apps"], **described(PICTURES))
async def get_plan_for_app(caller: Requester, floor: FloorInPath) -> Response:
    return await plan_picture(caller.service, caller.site, floor)


@router.post("/v1/admin/sites/{site}/map", tags=["Floors and zones"], **described(MapImport, body=ANY_FILE))
async def import_map(
    request: Request, service: AdminService, site: AdminSite, given: Annotated[_ImportParameters, Query()]
) -> Response:
    """Zones and floor outlines from GeoJSON, or a zip archive of it such as IMDF. One bad feature changes nothing."""
    arguments = service.database, site, await read_body(request), given, given.replace, given.dry_run
    return answer(await service.change(map_import.import_map, *arguments))
