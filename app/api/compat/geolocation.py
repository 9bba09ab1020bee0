"""Google's and Ichnaea's geolocation API, as NeoStumbler, GeoClue and Firefox speak it."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from typing import Annotated

import msgspec
from fastapi import APIRouter, Request, Response

from app.api.access import service_of
from app.api.bodies import answer, decode, digest_body
from app.api.compat.access import enter
from app.formats import values
from app.formats.geolocation import Heard, Item
from app.services.intake import ingest
from app.services.intake.senders import Sender
from app.services.locating import outdoor_clients
from app.services.locating.locate import question, try_locating
from app.services.runtime.service import Service
from app.services.site import Site
from app.services.surveying.stay_locates import store_pinned
from hereabouts.errors import ConflictError, HereaboutsError, InvalidInputError, UnavailableError
from hereabouts.wire.keys import KeyInfo, Role
from hereabouts.wire.positions import Position, Query
from hereabouts.wire.reports import Report

router = APIRouter(include_in_schema=False)

# NeoStumbler sends 950 at most.
MAX_ITEMS = 10_000
# From the radius that holds the truth 68% of the time to 95%. It would be 1.6 if errors were normal, but their tail
# is longer.
_WIDENING_TO_95 = 2.0
# A network's name that was cut inside an emoji would make the whole batch invalid JSON.
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")

_NOT_FOUND = 404, "geolocation", "notFound", "Not found"
_KEY_INVALID = 400, "usageLimits", "keyInvalid", "Missing or invalid API key."
_PARSE_ERROR = 400, "global", "parseError", "Parse Error"
_FAILURES = {
    401: _KEY_INVALID,
    403: _KEY_INVALID,
    404: _KEY_INVALID,  # an admin key, which names no site
    409: _NOT_FOUND,
    429: (403, "usageLimits", "dailyLimitExceeded", "You have exceeded your daily limit."),
    503: (503, "global", "serviceUnavailable", "Service unavailable"),
}

_Handler = Callable[[Request, Service, KeyInfo, Site], Awaitable[Response]]


class _Batch(msgspec.Struct):
    items: Annotated[list[msgspec.Raw], msgspec.Meta(max_length=MAX_ITEMS)]


def _route(path: str, role: Role) -> Callable[[_Handler], _Handler]:
    def register(handler: _Handler) -> _Handler:
        async def endpoint(request: Request) -> Response:
            service, given = service_of(request), request.query_params
            try:
                if not given.get("key"):
                    return _failure(*_KEY_INVALID, details="add ?key=KEY to the URL")
                return await handler(request, service, *await enter(service, given["key"], role, given.get("site")))
            except HereaboutsError as error:
                return _failure(*_FAILURES.get(error.status, _PARSE_ERROR), details=str(error))

        # People end both a base URL and a path with a slash.
        for spelling in (f"/{path}", f"//{path}", f"/{path}/", f"//{path}/"):
            router.add_api_route(spelling, endpoint, methods=["POST"], name=handler.__name__)
        return handler

    return register


@_route("v1/geolocate", "requester")
async def geolocate(request: Request, service: Service, key: KeyInfo, site: Site) -> Response:
    heard = await digest_body(request, lambda body: decode(body, Heard) if body else None)
    device = values.name(named) if (named := request.query_params.get("device")) else None
    if site.geometry.origin is None:
        raise ConflictError(_no_origin(site))
    if heard is None:
        return _located(await outdoor_clients.position_without_scan(service, key, site, device))
    scan = heard.to_scan()
    asked = question(Query(wifi=scan.wifi, ble=scan.ble, ranges=scan.ranges, device=device))
    await store_pinned(service, key, site, [asked.query])
    if not await outdoor_clients.hears_enough(service, site, asked):
        return _located(None)
    return _located(await try_locating(service, key, site, asked, top=0))


def _located(position: Position | None) -> Response:
    if position is None or position.lat is None or position.accuracy_m is None:
        return _failure(*_NOT_FOUND)
    accuracy_m = round(position.accuracy_m * _WIDENING_TO_95, 2)
    return answer({"location": {"lat": position.lat, "lng": position.lon}, "accuracy": accuracy_m})


@_route("v2/geosubmit", "reporter")
async def geosubmit(request: Request, service: Service, key: KeyInfo, site: Site) -> Response:
    if site.geometry.origin is None:  # a success would have the phone discard what cannot be stored yet
        raise UnavailableError(_no_origin(site))
    floor = await outdoor_clients.only_floor(service, site)

    def check(body: bytes) -> ingest.Submission:
        batch = decode(_SURROGATE.sub(rb"\\ufffd", body), _Batch)
        reports = _reports(batch.items, f"geosubmit-{key.id}")
        return ingest.check(site, Sender.of(key), outdoor_clients.on_floor(site, floor, reports))

    await service.writer.store(site.pk, await digest_body(request, check))
    return answer({})


def _reports(items: Iterable[msgspec.Raw], device: str) -> Iterator[Report]:
    """NeoStumbler sends a failed batch again for ever, so a bad item is only skipped."""
    for item in items:
        with suppress(InvalidInputError):
            yield decode(item, Item).to_report(device)


def _no_origin(site: Site) -> str:
    return f"the site has no origin, so it knows no latitudes: `hereabouts sites set {site.id} --origin LAT,LON`"


def _failure(code: int, domain: str, reason: str, message: str, details: str | None = None) -> Response:
    error = {"code": code, "message": message, "errors": [{"domain": domain, "reason": reason, "message": message}]}
    return answer({"error": error} | ({"details": details} if details else {}), code)
