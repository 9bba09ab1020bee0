"""Server-sent events: every device's for admins, and a key's own for apps."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Response
from msgspec.structs import replace
from sse_starlette import EventSourceResponse

from app.api.access import AdminKey, AdminService, AdminSite, QueryName, Requester
from app.api.openapi import described, schema_of
from app.services.runtime.service import Service
from app.services.site import Site
from hereabouts.errors import RateLimitedError
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.positions import Event
from hereabouts.wire.scans import Scan

router = APIRouter()

_RETRY_AFTER_S = 15
_open_streams: Counter[str] = Counter()  # by key id

_STREAM = {"text/event-stream": schema_of(Event)}


@contextmanager
def listening(service: Service, key: KeyInfo, site: Site) -> Iterator[AsyncIterator[Event]]:
    """`Service.listen`, within the key's limit. A stream counts as one request, but costs for as long as it is open."""
    if key.role != "admin" and _open_streams[key.id] >= (limit := service.settings.streams_per_key):
        raise RateLimitedError(
            f"this key has {limit:,} streams open: close one, or give each device a key of its own", _RETRY_AFTER_S
        )
    _open_streams[key.id] += 1
    try:
        with service.listen(site, key) as happening:
            yield happening
    finally:
        _open_streams[key.id] -= 1


# As dependencies, they are listening, or have been refused, before the answer begins.
async def _for_admins(service: AdminService, site: AdminSite, key: AdminKey) -> AsyncIterator[AsyncIterator[Event]]:
    with service.listen(site, key) as happening:
        yield happening


async def _for_apps(caller: Requester) -> AsyncIterator[AsyncIterator[Event]]:
    with listening(*caller) as happening:
        # A scan names transmitters, and a tag's names receivers.
        yield (replace(event, position=replace(event.position, scan=Scan())) async for event in happening)


@router.get("/v1/admin/sites/{site}/events", tags=["Devices"], **described(_STREAM))
async def stream_events(
    happening: Annotated[AsyncIterator[Event], Depends(_for_admins)], device: QueryName = None
) -> Response:
    """Server-sent events: each tracked device's positions, and the zones that it enters and leaves."""
    return _stream(happening, device)


@router.get("/v1/sites/{site}/events", tags=["Apps"], **described(_STREAM))
async def stream_own_events(
    happening: Annotated[AsyncIterator[Event], Depends(_for_apps)], device: QueryName = None
) -> Response:
    """The events of the devices that this key tracks, and of the tags that it may read. Their `scan` is empty."""
    return _stream(happening, device)


def _stream(happening: AsyncIterator[Event], device: str | None) -> Response:
    async def messages() -> AsyncIterator[dict[str, str]]:
        yield {"comment": "listening"}
        async for event in happening:
            if device in (None, event.position.device):
                yield {"event": event.kind, "data": msgspec.json.encode(event).decode()}

    return EventSourceResponse(messages())
