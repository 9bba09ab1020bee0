"""A request's body as bytes, unzipped and within its limits. A large one comes once there is memory for it."""

import asyncio
import gzip
import io
import zlib
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import IO

from fastapi import Request

from app.api.body_budget import BodyBudget
from app.formats.compression import is_compressed
from hereabouts.errors import InvalidInputError, TooLargeError, UnsupportedMediaError
from hereabouts.wire.fields import MAX_BODY_BYTES

# The server buffers this much for any connection, so such bodies are not counted.
_SMALL_BYTES = 64 * 2**10
_UNZIP_STEP_BYTES = 256 * 2**10
# Copying this much takes no longer than handing it to a thread.
_QUICK_COPY_BYTES = 2**20
_TOO_LARGE = f"the body is over {MAX_BODY_BYTES // 2**20} MiB, counted after unzipping: send it in smaller parts"


async def read_body(request: Request) -> bytes:
    headers = dict(request.scope["headers"])
    if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
        raise TooLargeError(_TOO_LARGE)
    zipped = b"content-encoding" in headers and _is_gzip(headers[b"content-encoding"].decode("latin-1").lower())
    start, more = await _chunk(request)
    while more and len(start) <= _SMALL_BYTES:
        chunk, more = await _chunk(request)
        start += chunk
    if len(start) <= _SMALL_BYTES:
        body = _unzipped(io.BytesIO(start), _SMALL_BYTES + 1) if zipped else start
        if len(body) <= _SMALL_BYTES and not is_compressed(body):
            return body

    budget = BodyBudget.of(request.scope)
    async with budget.spool.holding(_chunks(request, start, more, MAX_BODY_BYTES, _TOO_LARGE)) as file:
        size = await asyncio.to_thread(_unzipped_size, file) if zipped else file.tell()
        read = _unzipped if zipped else _plain
        # A compressed file is unpacked later, to a size that only then shows.
        await budget.wait_for_share(request.scope, MAX_BODY_BYTES if is_compressed(read(file, 8)) else size)
        return read(file, size) if size <= _QUICK_COPY_BYTES else await asyncio.to_thread(read, file, size)


@asynccontextmanager
async def body_on_disk(request: Request, limit: int, refusal: str) -> AsyncIterator[IO[bytes]]:
    """For a body that is read a piece at a time, each no larger than a usual body."""
    if int(request.headers.get("content-length", 0)) > limit:
        raise TooLargeError(refusal)
    budget = BodyBudget.of(request.scope)
    async with budget.spool.holding(_chunks(request, *await _chunk(request), limit, refusal)) as file:
        await budget.wait_for_share(request.scope, MAX_BODY_BYTES)
        yield file


def _is_gzip(encoding: str) -> bool:
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise UnsupportedMediaError(f"the Content-Encoding {encoding[:40]!r} is not supported: use gzip, or none")
    return encoding != "identity"


async def _chunk(request: Request) -> tuple[bytes, bool]:
    """The next bytes, and whether more follow."""
    message = await request.receive()
    if message["type"] == "http.disconnect":
        raise InvalidInputError("the connection closed before the whole body had arrived")
    return message.get("body", b""), message.get("more_body", False)


async def _chunks(request: Request, chunk: bytes, more: bool, limit: int, refusal: str) -> AsyncIterator[bytes]:
    size = 0
    while (size := size + len(chunk)) <= limit:
        yield chunk
        if not more:
            return
        chunk, more = await _chunk(request)
    raise TooLargeError(refusal)


def _plain(file: IO[bytes], at_most: int) -> bytes:
    file.seek(0)
    return file.read(at_most)


def _unzipped(file: IO[bytes], at_most: int) -> bytes:
    with _unzipping(file) as stream:
        return stream.read(at_most)


def _unzipped_size(file: IO[bytes]) -> int:
    """Counted, since the size that a gzip stream states can be false."""
    with _unzipping(file) as stream:
        while stream.read(_UNZIP_STEP_BYTES):
            if stream.tell() > MAX_BODY_BYTES:
                raise TooLargeError(_TOO_LARGE)
        return stream.tell()


@contextmanager
def _unzipping(file: IO[bytes]) -> Iterator[gzip.GzipFile]:
    file.seek(0)
    try:
        yield gzip.GzipFile(fileobj=file, mode="rb")
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInputError(f"the body is marked as gzip but cannot be unzipped ({error})") from None
