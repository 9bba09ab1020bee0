"""Who is calling, and for which site."""

from typing import Annotated, NamedTuple

from fastapi import Depends, Path, Query, Request
from starlette.requests import HTTPConnection

from app.services.runtime.service import Service
from app.services.site import Site
from hereabouts.wire.fields import MAX_NAME_LENGTH, NAME_PATTERN
from hereabouts.wire.keys import KeyInfo, Role

EXAMPLE_SITE = "demo"


def service_of(connection: HTTPConnection) -> Service:
    service: Service = connection.scope["state"]["service"]
    return service


def bearer(request: Request) -> str | None:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


async def enter(request: Request, role: Role) -> tuple[Service, KeyInfo, Site]:
    """For a route with a `{site}`. A key learns nothing of other sites, not even that they exist."""
    service, site_id = service_of(request), request.path_params["site"]
    key = await service.admit(bearer(request), role, site_id)
    return service, key, await service.sites_and_keys.site(site_id)


async def _admin_key(request: Request) -> KeyInfo:
    return await service_of(request).admit(bearer(request), "admin", None)


AdminKey = Annotated[KeyInfo, Depends(_admin_key)]
SiteName = Annotated[str, Path(openapi_examples={EXAMPLE_SITE: {"value": EXAMPLE_SITE}})]
PathNumber = Annotated[int, Path(ge=0, lt=2**31)]
PathName = Annotated[str, Path(min_length=1, max_length=MAX_NAME_LENGTH, pattern=NAME_PATTERN)]
QueryName = Annotated[str | None, Query(min_length=1, max_length=MAX_NAME_LENGTH, pattern=NAME_PATTERN)]


async def _admin_service(request: Request, _key: AdminKey) -> Service:
    return service_of(request)


AdminService = Annotated[Service, Depends(_admin_service)]


async def _admin_site(service: AdminService, site: SiteName) -> Site:
    await service.sites_and_keys.refresh()
    return await service.sites_and_keys.site(site)


AdminSite = Annotated[Site, Depends(_admin_site)]


class Caller(NamedTuple):
    service: Service
    key: KeyInfo
    site: Site


async def _requester(request: Request, site: SiteName) -> Caller:
    return Caller(*await enter(request, "requester"))


# Any key of the site.
Requester = Annotated[Caller, Depends(_requester)]
