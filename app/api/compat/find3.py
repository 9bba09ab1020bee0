"""FIND3's routes for scanners, under /find3/{key}. Rooms are zones, and the family is only echoed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from typing import TypeVar

import msgspec
from fastapi import APIRouter, Request, WebSocket, WebSocketDisconnect, status

from app.api.access import service_of
from app.api.bodies import read_json
from app.api.compat.access import enter
from app.api.compat.find3_routing import PREFIXES, Reply, route, secret
from app.api.events import listening
from app.formats import find3, values
from app.formats.find3 import Find3Scan, FindFingerprint, PassiveSettings
from app.formats.identity import identified
from app.formats.receivers.heard import Heard
from app.services.intake import ingest
from app.services.intake.senders import Sender
from app.services.locating.locate import question, try_locating
from app.services.runtime.service import Service
from app.services.sighting import receiver_messages, tags
from app.services.site import Site
from app.services.surveying.stay_locates import store_pinned
from app.services.surveying.stays import pin, unpin
from hereabouts.errors import ConflictError, ForbiddenError, HereaboutsError, InvalidInputError
from hereabouts.wire.positions import Event, Query
from hereabouts.wire.reports import Location, Report
from hereabouts.wire.stays import NewPin
from hereabouts.wire.tags import NamedTag

router = APIRouter(include_in_schema=False)

# As many as are remembered of a tracked device, so that every route gives the same guesses.
_CELLS = 20
_EVERY_DEVICE = "all"
_SOURCE = "find3"
# FIND3 learns until it is told to stop, and one who forgets spoils the map. This is the longest that a pin lasts.
_LEARNING_S = 600

_Body = TypeVar("_Body")


@route(router, "POST", "/data")
async def data(request: Request) -> Reply:
    return await _take(request, *await _posted(request, Find3Scan))


@route(router, "POST", "/learn")
async def learn(request: Request) -> Reply:
    service, fingerprint = await _posted(request, FindFingerprint)
    if not fingerprint.location.strip():
        raise InvalidInputError("learning needs the room's name in `location`")
    return await _take(request, service, fingerprint.to_scan(fingerprint.location))


@route(router, "POST", "/track")
async def track(request: Request) -> Reply:
    service, fingerprint = await _posted(request, FindFingerprint)
    return await _take(request, service, fingerprint.to_scan(""))


async def _take(request: Request, service: Service, scan: Find3Scan) -> Reply:
    key, site = await enter(service, secret(request), "reporter" if scan.location else "requester", scan.family)
    report = scan.to_report()
    asked = question(_query(report))
    if not asked.burst:
        raise InvalidInputError("sensor data cannot be empty: it needs a Wi-Fi or Bluetooth level in negative dBm")
    if report.location:
        if report.time:  # the id that importing a dump gives it, so neither that nor a retry stores it twice
            next(identified([report]))
        receipt = await service.writer.store(site.pk, ingest.check(site, Sender.of(key), [report]))
        if receipt.rejected:
            raise InvalidInputError(receipt.rejected[0].detail)
        asked.reported_zone = report.location.zone
    else:
        await store_pinned(service, key, site, [asked.query])
    try:
        # A scan that teaches is located as well, because the app shows nothing until it gets a frame.
        await try_locating(service, key, site, asked, _CELLS)
    except ConflictError as no_model:
        return {"message": "inserted data" if report.location else str(no_model)}
    return {"message": "inserted data"}


@route(router, "POST", "/classify")
async def classify(request: Request) -> Reply:
    service, scan = await _posted(request, Find3Scan)
    key, site = await enter(service, secret(request), "requester", scan.family)
    query = _query(scan.to_report())
    await store_pinned(service, key, site, [query])
    position = await try_locating(service, key, site, question(query), _CELLS)
    return {"message": "classified data", "analysis": find3.analysis(position, site.geometry.zones)}


@route(router, "POST", "/passive")
async def passive(request: Request) -> Reply:
    service, scan = await _posted(request, Find3Scan)
    key, site = await enter(service, secret(request), "reporter", scan.family)
    with receiver_messages.counting_refusal(service, site, _SOURCE):
        heard = Heard(scan.to_sightings(), {scan.device: True})
    receipt = await receiver_messages.take(service, site, key.id, _SOURCE, heard)
    return {"message": f"took {receipt.accepted} of {len(heard.sightings)} fingerprints: only enrolled tags count"}


@route(router, "POST", "/api/v1/settings/passive")
async def passive_settings(request: Request) -> Reply:
    service, wanted = await _posted(request, PassiveSettings)
    key, site = await enter(service, secret(request), "reporter", wanted.family)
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


@router.websocket(f"{PREFIXES[0]}/ws")
@router.websocket(f"{PREFIXES[1]}/ws")
async def frames(socket: WebSocket) -> None:
    service = service_of(socket)
    family, device = (find3.folded(socket.query_params.get(name, "")) for name in ("family", "device"))
    subscription = ExitStack()
    try:
        key, site = await enter(service, socket.path_params["key"], "requester", family)
        events = subscription.enter_context(listening(service, key, site))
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

    with subscription:
        await socket.accept()
        async with asyncio.TaskGroup() as tasks:
            pushing = tasks.create_task(push(events))
            await _until_hung_up(socket)
            pushing.cancel()


async def _until_hung_up(socket: WebSocket) -> None:
    """Passes over what the client says, which for FIND3's app is "Hello"."""
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass


async def _posted(request: Request, shape: type[_Body]) -> tuple[Service, _Body]:
    """The body says which role it needs, but no body is read for an unknown key."""
    service = service_of(request)
    await service.sites_and_keys.key(secret(request))
    return service, await read_json(request, shape)


def _tag_named(site: Site, wanted: PassiveSettings) -> str | None:
    if wanted.device in site.tags.by_device:
        return wanted.device
    return next((owner.tag.device for owner in site.tags.owners([wanted.address]).values()), None)


def _query(report: Report) -> Query:
    return Query(wifi=report.wifi, ble=report.ble, device=report.device, time=report.time)
