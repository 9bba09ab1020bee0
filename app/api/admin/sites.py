"""Sites and their settings."""

import asyncio

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from app.api import examples
from app.api.access import AdminService, AdminSite, SiteName
from app.api.admin.parameters import DryRun, or_consequences
from app.api.bodies import answer, read_json
from app.api.body_reading import body_on_disk
from app.api.openapi import ANY_FILE, BINARY, described, json_body
from app.services import devices, losses, sites
from app.services.copies import archive, rebuilding
from hereabouts.wire.archives import ARCHIVE_ENDING, MAX_ARCHIVE_BYTES, Rebuilt
from hereabouts.wire.sites import NewSite, SiteChanges, SiteInfo

router = APIRouter(prefix="/v1/admin/sites", tags=["Sites"])

_ZIP = "application/zip"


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


@router.get("/{site}/archive", **described({_ZIP: BINARY}))
async def download_site(service: AdminService, site: AdminSite) -> Response:
    """All that the site can be rebuilt from, as a ZIP file. It holds no key, IRK or model."""
    headers = {"Content-Disposition": f'attachment; filename="{site.id}{ARCHIVE_ENDING}"'}
    return StreamingResponse(archive.pieces(service.database, site), headers=headers, media_type=_ZIP)


@router.put("/{site}/archive", **described(Rebuilt, 201, ANY_FILE))
async def rebuild_site(request: Request, service: AdminService, site: SiteName) -> Response:
    """Makes a new site with this id from what *Download Site* gave, and calibrates it."""
    too_large = f"the archive is over {MAX_ARCHIVE_BYTES // 2**30} GiB: move such a site with `hereabouts backup`"
    async with body_on_disk(request, MAX_ARCHIVE_BYTES, too_large) as file:
        return answer(await service.change(rebuilding.rebuild, service.database, site, file), 201)


@router.delete("/{site}", **described(status=204))
async def delete_site(service: AdminService, site: AdminSite, dry_run: DryRun) -> Response:
    """Deletes the site with its reports, walks, models and keys. A dry run answers 200."""
    if dry_run:
        return answer(await asyncio.to_thread(losses.of_site, service.database, site))
    await service.change(sites.remove, service.database, site.pk)
    await devices.forget(service, site)
    return Response(status_code=204)
