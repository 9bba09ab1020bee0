"""Who is where, where devices have been, and how many are in each place."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, NamedTuple

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response

from app.api.access import AdminService, AdminSite, PathName, QueryName, SiteName, enter
from app.api.admin.parameters import selector_value
from app.api.openapi import described, schema_of
from app.positioning.presence.tally import LONG_STEP_S, SHORT_STEP_S
from app.services.presence import history, history_files, occupancy, roll
from app.services.runtime.service import Service
from app.services.site import Site
from app.storage.columns import now
from hereabouts.errors import InvalidInputError
from hereabouts.wire.geojson import FeatureCollection
from hereabouts.wire.presence import HistoryPoint, Occupancy, OccupancySeries, Presence, Visit

router = APIRouter(tags=["Presence"])

_ADMIN = "/v1/admin/sites/{site}"
_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv", "geojson": "application/geo+json"}
_TABLE = {"text/csv": {"type": "string"}}
_TRACK = {"application/json": schema_of(list[HistoryPoint]), "application/geo+json": schema_of(FeatureCollection)}
_DEFAULT_SPAN = timedelta(days=1)
_FIRST_DAY = datetime(1970, 1, 2, tzinfo=UTC)
_LONGEST_STEP_S = 366 * 86_400


class _Span(NamedTuple):
    since: datetime
    until: datetime


def _time(description: str) -> object:
    return Query(description=description, json_schema_extra={"format": "date-time"})


async def _span(
    since: Annotated[str | None, _time("By default, a day before `until`.")] = None,
    until: Annotated[str | None, _time("By default, now.")] = None,
) -> _Span:
    end = selector_value("until", until) if until else now()
    start = selector_value("since", since) if since else max(end, _FIRST_DAY) - _DEFAULT_SPAN
    if start > end:
        raise InvalidInputError("`since` must not be after `until`, which is now by default")
    return _Span(start, end)


_Spanned = Annotated[_Span, Depends(_span)]


@router.get("/v1/sites/{site}/presence", **described(list[Presence]))
async def list_presence(request: Request, site: SiteName, zone: QueryName = None) -> Response:
    """Where each device is, or was last. With a `zone`, who is in it. Only admins see other keys' devices."""
    service, key, found = await enter(request, "requester")
    return await _caught_up(service, found, lambda: roll.visible(service.database, found, key, zone))


@router.get(_ADMIN + "/devices/{device:path}/history", **described(_TRACK | _TABLE))
async def get_history(
    service: AdminService,
    site: AdminSite,
    device: PathName,
    span: _Spanned,
    form: Annotated[Literal["json", "csv", "geojson"], Query(alias="format")] = "json",
) -> Response:
    """The device's track, oldest first and smoothed with hindsight. It is empty while `keep_history_days` is 0."""

    def read() -> object:
        points = history.track(service.database, site, device, *span)
        if form == "json":
            return points
        return (history_files.track_table if form == "csv" else history_files.track_features)(site, device, points)

    return await _caught_up(service, site, read, form)


@router.get(_ADMIN + "/visits", **described({"application/json": schema_of(list[Visit])} | _TABLE))
async def list_visits(
    service: AdminService,
    site: AdminSite,
    span: _Spanned,
    device: QueryName = None,
    zone: QueryName = None,
    form: Annotated[Literal["json", "csv"], Query(alias="format")] = "json",
) -> Response:
    """The stays in zones that reach into that time. With `since` equal to `until`, who was where at that moment."""

    def read() -> object:
        visits = history.visits(service.database, site, *span, device, zone)
        return visits if form == "json" else history_files.visits_table(visits)

    return await _caught_up(service, site, read, form)


@router.get(_ADMIN + "/occupancy", **described(Occupancy))
async def get_occupancy(service: AdminService, site: AdminSite) -> Response:
    """How many devices are present. Tags that always lie in one place do not count."""
    return await _caught_up(service, site, lambda: occupancy.now(service.database, site))


@router.get(_ADMIN + "/occupancy/series", **described(OccupancySeries))
async def get_occupancy_series(
    service: AdminService,
    site: AdminSite,
    span: _Spanned,
    step_s: Annotated[int, Query(ge=SHORT_STEP_S, le=_LONGEST_STEP_S, multiple_of=SHORT_STEP_S)] = LONG_STEP_S,
    zone: QueryName = None,
) -> Response:
    """Counts, visits and dwell times of the areas that anything was in, or of one `zone` and the site."""
    return await _caught_up(service, site, lambda: occupancy.series(service.database, site, *span, step_s, zone))


async def _caught_up(service: Service, site: Site, read: Callable[[], object], form: str = "json") -> Response:
    def body() -> bytes:
        found = read()
        return found if isinstance(found, bytes) else msgspec.json.encode(found)

    await service.presence.catch_up(site)
    return Response(await asyncio.to_thread(body), media_type=_MEDIA_TYPES[form])
