"""FIND3's routes under /find3/{key}. Rooms are zones, and the family is only echoed."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from fastapi import APIRouter, Request, Response, WebSocket, WebSocketDisconnect, status
from fastapi.responses import PlainTextResponse

from app.api.access import service_of
from app.api.bodies import answer, read_json
from app.api.compat.access import enter
from app.formats import find3, values
from app.formats.find3 import Find3Scan, PassiveSettings
from app.formats.identity import identified
from app.formats.receivers.heard import Heard
from app.services import following, ingest, job_queue, receiver_messages, tags
from app.services.locate import locate_many, question
from app.services.runtime.service import Service
from app.services.senders import Sender
from app.services.site import Site
from app.services.stays import pin, unpin
from app.services.surveying import store_pinned
from app.storage.columns import now
from hereabouts.errors import ConflictError, ForbiddenError, HereaboutsError, InvalidInputError, NotFoundError
from hereabouts.wire.keys import KeyInfo, Role
from hereabouts.wire.positions import DevicePosition, Event, Position, Query
from hereabouts.wire.reports import Location, Report
from hereabouts.wire.stays import NewPin
from hereabouts.wire.tags import NamedTag

router = APIRouter(include_in_schema=False)

# A server URL that is typed with a slash at its end doubles it.
_PREFIXES = "/find3/{key}", "/find3/{key}/"
# As many as are remembered of a tracked device, so that every route gives the same guesses.
_CELLS = 20
_EVERY_DEVICE = "all"
_SOURCE = "find3"
# FIND3 learns until it is told to stop, and one who forgets spoils the map. This is the longest that a pin lasts.
_LEARNING_S = 600

_Body = TypeVar("_Body")
_Reply = dict[str, Any]
_Handler = Callable[[Request], Awaitable[_Reply | str]]


def _route(method: str, path: str) -> Callable[[_Handler], _Handler]:
    """FIND3 answers 200 to failures too. A `str` is sent as plain text."""

    def register(handler: _Handler) -> _Handler:
        async def endpoint(request: Request) -> Response:
            try:
                reply = await handler(request)
            except HereaboutsError as error:
                return answer({"success": False, "message": str(error)})
            return PlainTextResponse(reply) if isinstance(reply, str) else answer({"success": True} | reply)

        for prefix in _PREFIXES:
            router.add_api_route(prefix + path, endpoint, methods=[method], name=f"find3_{handler.__name__}")
        return handler

    return register


@_route("POST", "/data")
async def data(request: Request) -> _Reply:
    service, scan = await _posted(request, Find3Scan)
    key, site = await enter(service, _secret(request), "reporter" if scan.location else "requester", scan.family)
    report = scan.to_report()
    if report.location:
        if report.time:  # the id that importing a dump gives it, so neither that nor a retry stores it twice
            next(identified([report]))
        receipt = await service.writer.store(site.pk, ingest.check(site, Sender.of(key), [report]))
        if receipt.rejected:
            raise InvalidInputError(receipt.rejected[0].detail)
    else:
        await store_pinned(service, key, site, [_query(report)])
    try:
        # A scan that teaches is located as well, because the app shows nothing until it gets a frame.
        await _locate(service, key, site, _query(report))
    except ConflictError as no_model:
        return {"message": "inserted data" if report.location else str(no_model)}
    return {"message": "inserted data"}


@_route("POST", "/classify")
async def classify(request: Request) -> _Reply:
    service, scan = await _posted(request, Find3Scan)
    key, site = await enter(service, _secret(request), "requester", scan.family)
    query = _query(scan.to_report())
    await store_pinned(service, key, site, [query])
    position = await _locate(service, key, site, query)
    return {"message": "classified data", "analysis": find3.analysis(position, site.geometry.zones)}


@_route("POST", "/passive")
async def passive(request: Request) -> _Reply:
    service, scan = await _posted(request, Find3Scan)
    key, site = await enter(service, _secret(request), "reporter", scan.family)
    with receiver_messages.counting_refusal(service, site, _SOURCE):
        heard = Heard(scan.to_sightings(), {scan.device: True})
    receipt = await receiver_messages.take(service, site, key.id, _SOURCE, heard)
    return {"message": f"took {receipt.accepted} of {len(heard.sightings)} fingerprints: only enrolled tags count"}


@_route("POST", "/api/v1/settings/passive")
async def passive_settings(request: Request) -> _Reply:
    service, wanted = await _posted(request, PassiveSettings)
    key, site = await enter(service, _secret(request), "reporter", wanted.family)
    if not wanted.device:
        return {"message": "nothing changed: the window and the least number of receivers need no setting"}
    tag, reporter = _tag_named(site, wanted), None if key.role == "admin" else key.id
    if not wanted.location:
        if tag:
            await service.change(unpin, service.database, site, tag, reporter)
        return {"message": "switched to tracking" if tag else "that device is no enrolled tag, and was not learning"}
    place = NewPin(Location(zone=values.name(wanted.location)), _LEARNING_S)
    if tag is None:
        if key.role != "admin":
            raise ForbiddenError("that device is no enrolled tag, and only an admin key may enrol it")
        tag = wanted.device
        await tags.enrol(service, site, [NamedTag(device=tag, addresses=[wanted.address])])
    await pin(service, await service.sites_and_keys.site(site.id), tag, place, reporter)
    return {"message": f"learning {wanted.location} for {_LEARNING_S // 60} minutes: send this again for longer"}


@_route("GET", "/api/v1/location/{family}/{device:path}")
async def location(request: Request) -> _Reply:
    site, position = await _last_position(request)
    sensors = find3.sensors(_family(request), position)
    return {"message": "got location", "sensors": sensors, "analysis": find3.analysis(position, site.geometry.zones)}


@_route("GET", "/api/v1/location_basic/{family}/{device:path}")
async def location_basic(request: Request) -> _Reply:
    site, position = await _last_position(request)
    best, seen_s = (
        find3.analysis(position, site.geometry.zones).guesses[0],
        int((now() - position.time).total_seconds()),
    )
    return {"message": "ok", "data": {"loc": best.location, "prob": best.probability, "seen": max(seen_s, 0)}}


@_route("GET", "/api/v1/locations/{family}")
async def locations(request: Request) -> _Reply:
    service, key, site = await _enter(request, "requester")
    found = [
        {
            "device": state.device,
            "sensors": find3.sensors(_family(request), state.position),
            "prediction": find3.analysis(state.position, site.geometry.zones).guesses[0],
        }
        for state in await service.devices.all_visible(site, key)
        if state.position
    ]
    return {"message": "got locations", "locations": found}


@_route("GET", "/api/v1/devices/{family}")
async def devices(request: Request) -> _Reply:
    service, key, site = await _enter(request, "requester")
    return {"message": "got devices", "devices": [each.device for each in await service.devices.all_visible(site, key)]}


@_route("GET", "/api/v1/calibrate/{family}")
async def calibrate(request: Request) -> _Reply:
    service, key, site = await _enter(request, "requester")
    if key.role != "admin":
        return {"message": "calibration is left to the site's schedule: only an admin key starts one"}
    job = await asyncio.to_thread(job_queue.request_calibration, service.database, site, "auto")
    return {"message": f"calibration {job.id} is queued"}


@_route("GET", "/ping")
async def ping(request: Request) -> str:
    await service_of(request).sites_and_keys.key(_secret(request))
    return "pong"


@_route("GET", "/now")
async def clock(request: Request) -> str:
    await service_of(request).sites_and_keys.key(_secret(request))
    return str(time.time_ns() // 10**6)


@router.websocket(f"{_PREFIXES[0]}/ws")
@router.websocket(f"{_PREFIXES[1]}/ws")
async def frames(socket: WebSocket) -> None:
    service = service_of(socket)
    family, device = (find3.folded(socket.query_params.get(name, "")) for name in ("family", "device"))
    try:
        key, site = await enter(service, socket.path_params["key"], "requester", family)
    except HereaboutsError:
        await socket.close(status.WS_1008_POLICY_VIOLATION)
        return

    async def push(events: AsyncIterator[Event]) -> None:
        with suppress(WebSocketDisconnect):
            async for event in events:
                if event.kind == "position" and device in ("", _EVERY_DEVICE, event.position.device):
                    zones = service.sites_and_keys.sites[site.id].geometry.zones
                    await socket.send_text(msgspec.json.encode(find3.frame(family, event.position, zones)).decode())
            await socket.close(status.WS_1008_POLICY_VIOLATION, "the key was revoked, or the site deleted")

    with service.listen(site, key) as events:
        await socket.accept()
        async with asyncio.TaskGroup() as tasks:
            pushing = tasks.create_task(push(events))
            await _until_hung_up(socket)
            pushing.cancel()


async def _until_hung_up(socket: WebSocket) -> None:
    """Passes over what the client says, which for FIND3's app is "Hello"."""
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass


def _secret(request: Request) -> str:
    return str(request.path_params["key"])


def _family(request: Request) -> str:
    return find3.folded(request.path_params["family"])


async def _enter(request: Request, role: Role) -> tuple[Service, KeyInfo, Site]:
    service = service_of(request)
    return service, *await enter(service, _secret(request), role, _family(request))


async def _posted(request: Request, shape: type[_Body]) -> tuple[Service, _Body]:
    """The body says which role it needs, but no body is read for an unknown key."""
    service = service_of(request)
    await service.sites_and_keys.key(_secret(request))
    return service, await read_json(request, shape)


def _tag_named(site: Site, wanted: PassiveSettings) -> str | None:
    if wanted.device in site.tags.by_device:
        return wanted.device
    return next((owner.tag.device for owner in site.tags.owners([wanted.address]).values()), None)


def _query(report: Report) -> Query:
    return Query(wifi=report.wifi, ble=report.ble, device=report.device, time=report.time)


async def _locate(service: Service, key: KeyInfo, site: Site, query: Query) -> Position | None:
    return (await locate_many(service, key, site, [question(query)], _CELLS))[0]


async def _last_position(request: Request) -> tuple[Site, DevicePosition]:
    service, key, site = await _enter(request, "requester")
    state = await following.last_state(service, site, find3.folded(request.path_params["device"]), key)
    if state is None or state.position is None:
        raise NotFoundError("this key has not had that device located in the last hour")
    return site, state.position
