"""The routes that answer with a position."""

from collections.abc import Mapping
from typing import Annotated

import msgspec
from fastapi import APIRouter, Request, Response

from app.api import examples
from app.api.access import EXAMPLE_SITE, enter
from app.api.bodies import answer, digest_body
from app.api.openapi import described, json_body, parameter
from app.api.questions import question_in_url, read_question, read_questions, url_parameters
from app.services.locating.answering import DEFAULT_TOP
from app.services.locating.locate import locate, locate_many
from app.services.runtime.live.devices import reads_tag
from app.services.sighting.following import last_state
from app.services.sighting.tags import no_position
from app.services.surveying.stay_locates import store_pinned
from hereabouts.errors import ForbiddenError, NotFoundError
from hereabouts.wire.fields import MAX_LISTED_CELLS, Name
from hereabouts.wire.positions import DevicePosition, Position, Query
from hereabouts.wire.typed import typed

router = APIRouter(prefix="/v1/sites/{site}", tags=["Locating"])

SITE = parameter("site", str, "The site's id.", EXAMPLE_SITE, "path")
_Top = Annotated[int, msgspec.Meta(ge=0, le=MAX_LISTED_CELLS)]
_TOP = parameter("top", _Top, f"How many of the likeliest cells to list. {DEFAULT_TOP} by default.")
_IN_URL = (
    parameter("wifi", list[str], "BSSID,RSSI for each access point.", examples.WIFI_QUERY),
    parameter("ble", list[str], "ID,RSSI for each beacon."),
    parameter("ranges", list[str], "ID,METRES for each range."),
    parameter("device", Name, "Tracks the device of this name."),
)


@router.post("/locate", **described(Position, body=json_body(Query, examples.SCAN), parameters=[SITE, _TOP]))
async def locate_scan(request: Request) -> Response:
    """Where a scan was taken. 404 when it shares nothing with the map, and 409 while the site has no model."""
    service, key, site = await enter(request, "requester")
    asked, top = await digest_body(request, read_question), _top(url_parameters(request))
    await store_pinned(service, key, site, [asked.query], request.headers)
    return answer(await locate(service, key, site, asked, top))


@router.get("/locate", **described(Position, parameters=[SITE, *_IN_URL, _TOP]))
async def locate_by_url(request: Request) -> Response:
    """Locates a scan that is spelled out in the URL, for devices that cannot POST."""
    service, key, site = await enter(request, "requester")
    given = url_parameters(request)
    asked, top = question_in_url(given), _top(given)
    await store_pinned(service, key, site, [asked.query], request.headers)
    response = answer(await locate(service, key, site, asked, top))
    response.headers["Cache-Control"] = "no-store"
    return response


@router.post(
    "/locate/batch",
    **described(
        list[Position | None],
        body=json_body(list[Query], [examples.SCAN, examples.OTHER_SCAN]),
        parameters=[SITE, _TOP],
    ),
)
async def locate_batch(request: Request) -> Response:
    """Up to 1,000 questions at once. Each that has no answer gets `null`."""
    service, key, site = await enter(request, "requester")
    questions, top = await digest_body(request, read_questions), _top(url_parameters(request))
    await store_pinned(service, key, site, (asked.query for asked in questions), request.headers)
    return answer(await locate_many(service, key, site, questions, top))


@router.get(
    "/devices/{device:path}/position",
    **described(DevicePosition, parameters=[SITE, parameter("device", Name, "The device's name.", "phone-1", "path")]),
)
async def last_position(request: Request) -> Response:
    """A device's last answer, for admins, its own key and a tag's readers. Only a tag's is kept beyond an hour."""
    service, key, site = await enter(request, "requester")
    device = request.path_params["device"]
    state = await last_state(service, site, device, key)
    if reads_tag(site, device, key) and not (state and state.position):
        raise NotFoundError(no_position(site, state))
    if state is None and key.role != "admin":
        raise ForbiddenError("this key has not tracked that device in the last hour, nor may it read such a tag")
    if state is None or state.position is None:
        raise NotFoundError("that device has not been located in the last hour: locate with its name in `device`")
    return answer(state.position)


def _top(given: Mapping[str, list[str]]) -> int:
    top: int = typed(given["top"][-1], _Top, "`top`") if "top" in given else DEFAULT_TOP
    return top
