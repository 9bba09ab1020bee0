"""JSON bodies and answers."""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import msgspec
from fastapi import Request, Response

from app.api.body_budget import MIDDLING_BODY_BYTES
from app.api.body_reading import read_body
from app.api.stepwise_json import decoder
from app.formats.json_limits import within_limits
from hereabouts.errors import InvalidInputError, TooLargeError
from hereabouts.wire.faults import field_fault
from hereabouts.wire.fields import MAX_BATCH

# Larger bodies take several milliseconds. They leave the event loop.
_INLINE_BYTES = 256 * 2**10
# One thread for each lane. More would spend a third of their time on handing each other the interpreter's lock.
_middling_work, _large_work = ThreadPoolExecutor(1, "middling-body"), ThreadPoolExecutor(1, "large-body")

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"

_T = TypeVar("_T")
is_array = re.compile(rb"\s*\[").match
_encode = msgspec.json.Encoder().encode


class NotJsonError(InvalidInputError):
    """The text as a whole cannot be read."""


async def digest_body(request: Request, work: Callable[[bytes], _T]) -> _T:
    """`work` applied to a JSON body."""
    body = (await read_body(request)).removeprefix(_BYTE_ORDER_MARK)
    if len(body) <= _INLINE_BYTES:
        return work(body)
    lane = _middling_work if len(body) <= MIDDLING_BODY_BYTES else _large_work
    return await asyncio.get_running_loop().run_in_executor(lane, lambda: work(within_limits(body)))


async def read_json(request: Request, shape: type[_T]) -> _T:
    """An empty body stands for `{}`."""
    return await digest_body(request, lambda body: decode(body or b"{}", shape))


def decode(text: bytes | msgspec.Raw, shape: type[_T]) -> _T:
    try:
        value: _T = decoder(shape)(text)  # type: ignore[arg-type]
    except msgspec.ValidationError as error:
        raise InvalidInputError(field_fault(error, shape, "the JSON")) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise NotJsonError(
            f"the body is not valid JSON ({error}): look for a cut, NaN, or gzip without `Content-Encoding: gzip`"
        ) from None
    except RecursionError:
        raise NotJsonError("the JSON is nested too deeply") from None
    return value


def split_array(body: bytes) -> list[msgspec.Raw]:
    """The items of a JSON array, each still to be decoded."""
    items = decode(body, list[msgspec.Raw])
    if len(items) > MAX_BATCH:
        raise TooLargeError(f"the array has {len(items):,} items: send at most {MAX_BATCH:,} at a time")
    return items


def answer(value: object, status: int = 200) -> Response:
    return Response(_encode(value), status, media_type="application/json")
