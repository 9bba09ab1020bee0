"""Access keys."""

import asyncio

from fastapi import APIRouter, Request, Response

from app.api import examples
from app.api.access import AdminService, PathName, bearer, service_of
from app.api.admin.parameters import DryRun
from app.api.bodies import answer, read_json
from app.api.openapi import described, json_body
from app.services import keys, losses
from hereabouts.wire.keys import IssuedKey, KeyInfo, NewKey

router = APIRouter(tags=["Keys"])


@router.post("/v1/admin/keys", **described(IssuedKey, 201, json_body(NewKey, examples.KEY)))
async def create_key(request: Request, service: AdminService) -> Response:
    wanted = await read_json(request, NewKey)
    site = await service.sites_and_keys.site(wanted.site) if wanted.site else None
    return answer(await service.change(keys.issue, service.database, wanted, site), 201)


@router.get("/v1/admin/keys", **described(list[KeyInfo]))
async def list_keys(service: AdminService, site: str | None = None) -> Response:
    await service.sites_and_keys.refresh()
    return answer([key for key in service.sites_and_keys.stored_keys.values() if site in (None, key.site)])


@router.delete("/v1/admin/keys/{key_id}", **described(status=204))
async def revoke_key(service: AdminService, key_id: PathName, dry_run: DryRun) -> Response:
    """A dry run answers 200."""
    if dry_run:
        return answer(await asyncio.to_thread(losses.of_key, service.database, key_id))
    await service.change(keys.revoke, service.database, key_id)
    return Response(status_code=204)


@router.get("/v1/key", **described(KeyInfo))
async def own_key(request: Request) -> Response:
    """The role and site of the key that asks."""
    return answer(await service_of(request).sites_and_keys.key(bearer(request)))
