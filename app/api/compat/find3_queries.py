"""FIND3's routes that tell where devices are. Each shows what the key may see through the native API."""

import asyncio
import html
import time

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse

from app.api.access import service_of
from app.api.compat.access import enter
from app.api.compat.find3_routing import Reply, route, secret
from app.formats import find3
from app.services import job_queue, versions
from app.services.runtime.service import Service
from app.services.sighting import following
from app.services.site import Site
from app.storage.columns import now
from hereabouts.errors import HereaboutsError, InvalidInputError, NotFoundError
from hereabouts.wire.keys import KeyInfo, Role
from hereabouts.wire.positions import DevicePosition

router = APIRouter(include_in_schema=False)

_PAGE = (
    '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">'
    '<meta name="color-scheme" content="light dark"><title>Hereabouts</title><h1>{}</h1><p>{}</p></html>'
)
_PAGE_HEADERS = {
    "Refresh": "5",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",  # its address holds the key
    "Cache-Control": "no-store",
}


@route(router, "GET", "/api/v1/location/{family}/{device:path}")
async def location(request: Request) -> Reply:
    site, position = await _last_position(request)
    sensors = find3.sensors(_family(request), position)
    return {"message": "got location", "sensors": sensors, "analysis": find3.analysis(position, site.geometry.zones)}


@route(router, "GET", "/api/v1/location_basic/{family}/{device:path}")
async def location_basic(request: Request) -> Reply:
    site, position = await _last_position(request)
    best = find3.analysis(position, site.geometry.zones).guesses[0]
    return {"message": "ok", "data": {"loc": best.location, "prob": best.probability, "seen": _age_s(position)}}


@route(router, "GET", "/view/location/{family}/{device:path}")
async def results_page(request: Request) -> Response:
    """The app links to it. The operator's pages are for admins only."""
    try:
        site, position = await _last_position(request)
        guesses = find3.analysis(position, site.geometry.zones).guesses
        shares = ", ".join(f"{guess.location} {guess.probability:.0%}" for guess in guesses[:3])
        texts = guesses[0].location, f"{position.device}, {_age_s(position)} s ago: {shares}"
    except HereaboutsError as error:
        texts = "No position", str(error)
    return HTMLResponse(_PAGE.format(*map(html.escape, texts)), headers=_PAGE_HEADERS)


@route(router, "GET", "/api/v1/by_location/{family}")
async def by_location(request: Request) -> Reply:
    service, key, site = await _enter(request, "requester")
    try:
        wanted = msgspec.convert(dict(request.query_params), find3.DeviceFilter, strict=False)
    except msgspec.ValidationError:
        raise InvalidInputError(find3.FILTER_ADVICE) from None
    positions = [state.position for state in await service.devices.all_visible(site, key) if state.position]
    recent = [position for position in positions if _age_s(position) <= wanted.history * 60]
    rooms = await asyncio.to_thread(find3.by_location, recent, site.geometry.zones, wanted)
    return {"message": "got locations", "locations": rooms}


@route(router, "GET", "/api/v1/efficacy/{family}")
async def efficacy(request: Request) -> Reply:
    service, _, site = await _enter(request, "admin")
    active = await service.active_model(site)
    model = await asyncio.to_thread(versions.details, service.database, site, active.version)
    rates = model.held_out.zone_rates if model.held_out else {}
    found = {"accuracy_breakdown": rates, "confusion_metrics": {}, "last_calibration_time": model.created}
    return {"message": "got stats", "efficacy": found}


@route(router, "GET", "/api/v1/locations/{family}")
async def locations(request: Request) -> Reply:
    service, key, site = await _enter(request, "requester")
    states = await service.devices.all_visible(site, key)
    found = (
        {
            "device": state.device,
            "sensors": find3.sensors(_family(request), state.position),
            "prediction": find3.analysis(state.position, site.geometry.zones).guesses[0],
        }
        for state in states
        if state.position
    )
    return {"message": "got locations", "locations": await asyncio.to_thread(lambda: list(found))}


@route(router, "GET", "/api/v1/devices/{family}")
async def devices(request: Request) -> Reply:
    service, key, site = await _enter(request, "requester")
    return {"message": "got devices", "devices": [each.device for each in await service.devices.all_visible(site, key)]}


@route(router, "GET", "/api/v1/calibrate/{family}")
async def calibrate(request: Request) -> Reply:
    service, key, site = await _enter(request, "requester")
    if key.role != "admin":
        return {"message": "calibration is left to the site's schedule: only an admin key starts one"}
    job = await asyncio.to_thread(job_queue.request_calibration, service.database, site, "auto")
    return {"message": f"calibration {job.id} is queued"}


@route(router, "GET", "/ping")
async def ping(request: Request) -> Response:
    await service_of(request).sites_and_keys.key(secret(request))
    return PlainTextResponse("pong")


@route(router, "GET", "/now")
async def clock(request: Request) -> Response:
    await service_of(request).sites_and_keys.key(secret(request))
    return PlainTextResponse(str(time.time_ns() // 10**6))


def _family(request: Request) -> str:
    return find3.folded(request.path_params["family"])


async def _enter(request: Request, role: Role) -> tuple[Service, KeyInfo, Site]:
    service = service_of(request)
    return service, *await enter(service, secret(request), role, _family(request))


def _age_s(position: DevicePosition) -> int:
    return max(int((now() - position.time).total_seconds()), 0)


async def _last_position(request: Request) -> tuple[Site, DevicePosition]:
    service, key, site = await _enter(request, "requester")
    state = await following.last_state(service, site, find3.folded(request.path_params["device"]), key)
    if state is None or state.position is None:
        raise NotFoundError("this key has not had that device located in the last hour")
    return site, state.position
