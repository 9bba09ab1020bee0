"""The plain client and the asynchronous one. They differ only in how they wait."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, Self

import httpx

from hereabouts.client.calls import Answer, Call, error_in
from hereabouts.client.routes import Routes, archive_of, events_of, export_of, own_events_of
from hereabouts.wire.jobs import Job
from hereabouts.wire.positions import Event

_POLL_S = 0.2


class Client(Routes):
    """A failure raises a `HereaboutsError`, whose class goes by the HTTP status."""

    def __init__(self, url: str, key: str, trusting: ssl.SSLContext | None = None) -> None:
        super().__init__(url, key, trusting)
        self._http = httpx.Client(**self._options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def wait(self, job: Job, watch: Callable[[Job], object] = lambda _: None) -> Job:
        """The job once it has ended."""
        while job.pending:
            watch(job)
            time.sleep(_POLL_S)
            job = self.job(job.id)
        return job

    def export(self, site: str) -> Iterator[bytes]:
        """NDJSON in pieces: the site's origin, zones and equipment, its reports, and its walks."""
        with self._stream(export_of(site)) as response:
            yield from response.iter_bytes()

    def archive(self, site: str) -> Iterator[bytes]:
        """A ZIP file in pieces, with all that `rebuild_site` needs."""
        with self._stream(archive_of(site)) as response:
            yield from response.iter_bytes()

    def events(self, site: str) -> Iterator[Event]:
        """Tracked devices' positions, and the zones that they enter and leave, as they happen."""
        return self._follow(events_of(site))

    def own_events(self, site: str, device: str | None = None) -> Iterator[Event]:
        """`events` for any key: of the devices that it tracks and the tags that it may read, without their scans."""
        return self._follow(own_events_of(site, device))

    def _follow(self, call: Call[Event]) -> Iterator[Event]:
        with self._stream(call) as response:
            for line in response.iter_lines():
                yield from self._events_in(call, line)

    def _send(self, call: Call[Answer]) -> Answer:
        with self._reaching():
            return self._answer(call, self._http.request(**call.request))

    @contextmanager
    def _stream(self, call: Call[Any]) -> Iterator[httpx.Response]:
        with self._reaching(), self._http.stream(**call.request) as response:
            if not response.is_success:
                response.read()
                raise error_in(response)
            yield response


class AsyncClient(Routes):
    """`Client` for asyncio: its methods are awaited, and its streams are read with `async for`."""

    def __init__(self, url: str, key: str, trusting: ssl.SSLContext | None = None) -> None:
        super().__init__(url, key, trusting)
        self._http = httpx.AsyncClient(**self._options)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    async def wait(self, job: Job, watch: Callable[[Job], object] = lambda _: None) -> Job:
        while job.pending:
            watch(job)
            await asyncio.sleep(_POLL_S)
            job = await self.job(job.id)
        return job

    async def export(self, site: str) -> AsyncIterator[bytes]:
        async with self._stream(export_of(site)) as response:
            async for piece in response.aiter_bytes():
                yield piece

    async def archive(self, site: str) -> AsyncIterator[bytes]:
        async with self._stream(archive_of(site)) as response:
            async for piece in response.aiter_bytes():
                yield piece

    def events(self, site: str) -> AsyncIterator[Event]:
        return self._follow(events_of(site))

    def own_events(self, site: str, device: str | None = None) -> AsyncIterator[Event]:
        return self._follow(own_events_of(site, device))

    async def _follow(self, call: Call[Event]) -> AsyncIterator[Event]:
        async with self._stream(call) as response:
            async for line in response.aiter_lines():
                for event in self._events_in(call, line):
                    yield event

    async def _send(self, call: Call[Answer]) -> Answer:
        with self._reaching():
            return self._answer(call, await self._http.request(**call.request))

    @asynccontextmanager
    async def _stream(self, call: Call[Any]) -> AsyncIterator[httpx.Response]:
        with self._reaching():
            async with self._http.stream(**call.request) as response:
                if not response.is_success:
                    await response.aread()
                    raise error_in(response)
                yield response
