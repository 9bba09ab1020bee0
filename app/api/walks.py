"""The routes that take in walks, and give their tracks."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.api import examples
from app.api.access import PathName, SiteName, enter
from app.api.bodies import answer, read_json
from app.api.openapi import described, json_body
from app.services.intake import walks
from hereabouts.wire.fields import MAX_NAME_LENGTH, NAME_PATTERN
from hereabouts.wire.jobs import WalkReceipt
from hereabouts.wire.walks import PlacedWalk, Walk

router = APIRouter(prefix="/v1/sites/{site}", tags=["Reporting"])


@router.post("/walks", **described(WalkReceipt, 202, json_body(Walk, examples.WALK)))
async def send_walk(request: Request, site: SiteName) -> Response:
    """A recording from a carried phone. A job works out where it went, and makes reports of its scans."""
    service, key, found = await enter(request, "reporter")
    walk = await read_json(request, Walk)
    return answer(await asyncio.to_thread(walks.receive, service.database.write, found, key, walk), 202)


@router.get("/walks/{walk:path}", **described(PlacedWalk))
async def get_walk(
    request: Request,
    site: SiteName,
    walk: PathName,
    device: Annotated[str | None, Query(max_length=MAX_NAME_LENGTH, pattern=NAME_PATTERN)] = None,
) -> Response:
    """A walk's track, for admins and the key that sent it. A later calibration may improve it."""
    service, key, found = await enter(request, "reporter")
    return answer(await asyncio.to_thread(walks.get, service.database, found, key, walk, device))
