"""Sites and their settings."""

import asyncio

from fastapi import APIRouter, Request, Response

from app.api import examples
from app.api.access import AdminService, AdminSite
from app.api.admin.parameters import DryRun, or_consequences
from app.api.bodies import answer, read_json
from app.api.openapi import described, json_body
from app.services import devices, sites
from hereabouts.wire.jobs import Consequences
from hereabouts.wire.sites import NewSite, SiteChanges, SiteInfo

router = APIRouter(prefix="/v1/admin/sites", tags=["Sites"])


@router.post("", **described(SiteInfo, 201, json_body(NewSite, examples.SITE)))
async def create_site(request: Request, service: AdminService) -> Response:
    """There is no need to declare floors or cells: reports create them."""
    return answer(await service.change(sites.create, service.database, await read_json(request, NewSite)), 201)


@router.get("", **described(list[SiteInfo]))
async def list_sites(service: AdminService) -> Response:
    return answer(await asyncio.to_thread(sites.every, service.database))


@router.get("/{site}", **described(SiteInfo))
async def get_site(service: AdminService, site: AdminSite) -> Response:
    return answer(await service.change(sites.describe, service.database, site))


@router.patch(
    "/{site}", **described(or_consequences(SiteInfo), body=json_body(SiteChanges, {"calibration_interval_s": 1800}))
)
async def change_site(request: Request, service: AdminService, site: AdminSite, dry_run: DryRun) -> Response:
    """A new cell size, or a new origin under geographic reports or walks, retrains from nothing."""
    changes = await read_json(request, SiteChanges)
    return answer(await service.change(sites.change, service.database, site, changes, dry_run))


@router.delete("/{site}", **described(status=204))
async def delete_site(service: AdminService, site: AdminSite, dry_run: DryRun) -> Response:
    """Deletes the site with its reports, walks, models and keys. A dry run answers 200."""
    if dry_run:
        return answer(Consequences(["This deletes the site for good, with its reports, walks, models and keys."]))
    await service.change(sites.remove, service.database, site)
    await devices.forget(service, site)
    return Response(status_code=204)
