"""Request bodies within their limits, and JSON answers."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import msgspec
from fastapi import Request, Response

from hereabouts.errors import InvalidInputError, TooLargeError, UnsupportedMediaError
from hereabouts.wire.fields import MAX_BATCH, MAX_BODY_BYTES, MAX_JSON_CONTAINERS, MAX_JSON_VALUES

# Larger bodies take several milliseconds. They leave the event loop, two at a time to bound their memory.
_INLINE_BYTES = 256 * 2**10
_heavy_work = ThreadPoolExecutor(2, "large-body")

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_TOO_LARGE = f"the body is over {MAX_BODY_BYTES // 2**20} MiB, counted after unzipping: send it in smaller parts"

_T = TypeVar("_T")
_encode = msgspec.json.Encoder().encode


async def read_body(request: Request) -> bytes:
    headers = dict(request.scope["headers"])
    if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
        raise TooLargeError(_TOO_LARGE)
    chunks, size, more = [], 0, True
    while more:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise InvalidInputError("the connection closed before the whole body had arrived")
        chunks.append(message.get("body", b""))
        size, more = size + len(chunks[-1]), message.get("more_body", False)
        if size > MAX_BODY_BYTES:
            raise TooLargeError(_TOO_LARGE)
    encoding = headers.get(b"content-encoding", b"identity").decode("latin-1").lower()
    if encoding == "identity":
        return b"".join(chunks)
    if encoding not in ("gzip", "x-gzip"):
        raise UnsupportedMediaError(f"the Content-Encoding {encoding[:40]!r} is not supported: use gzip, or none")
    return await asyncio.get_running_loop().run_in_executor(_heavy_work, _gunzip, b"".join(chunks))


async def digest_body(request: Request, work: Callable[[bytes], _T]) -> _T:
    """`work` applied to a JSON body."""
    body = (await read_body(request)).removeprefix(_BYTE_ORDER_MARK)
    if len(body) <= _INLINE_BYTES:
        return work(body)
    return await asyncio.get_running_loop().run_in_executor(_heavy_work, lambda: work(_within_limits(body)))


async def read_json(request: Request, shape: type[_T]) -> _T:
    """An empty body stands for `{}`."""
    return await digest_body(request, lambda body: decode(body or b"{}", shape))


def decode(text: bytes | msgspec.Raw, shape: type[_T]) -> _T:
    try:
        value: _T = _decoder(shape)(text)  # type: ignore[arg-type]
    except msgspec.ValidationError as error:
        raise InvalidInputError(str(error)) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidInputError(
            f"the body is not valid JSON ({error}): look for a cut, NaN, or gzip without `Content-Encoding: gzip`"
        ) from None
    except RecursionError:
        raise InvalidInputError("the JSON is nested too deeply") from None
    return value


def split_array(body: bytes) -> list[msgspec.Raw]:
    """The items of a JSON array, each still to be decoded."""
    items = decode(body, list[msgspec.Raw])
    if len(items) > MAX_BATCH:
        raise TooLargeError(f"the array has {len(items):,} items: send at most {MAX_BATCH:,} at a time")
    return items


def answer(value: object, status: int = 200) -> Response:
    return Response(_encode(value), status, media_type="application/json")


@cache
def _decoder(shape: Any) -> Callable[[bytes | msgspec.Raw], Any]:
    return msgspec.json.Decoder(shape).decode


def _gunzip(packed: bytes) -> bytes:
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInputError(f"the body is marked as gzip but cannot be unzipped ({error})") from None
    if len(body) > MAX_BODY_BYTES:
        raise TooLargeError(_TOO_LARGE)
    return body


def _within_limits(body: bytes) -> bytes:
    if len(body) > MAX_JSON_CONTAINERS and (
        body.count(b"[") + body.count(b"{") > MAX_JSON_CONTAINERS or body.count(b",") > MAX_JSON_VALUES
    ):
        raise TooLargeError(
            f"the JSON has over {MAX_JSON_CONTAINERS:,} arrays and objects, or over {MAX_JSON_VALUES:,} values: "
            "send it in smaller parts"
        )
    return body
