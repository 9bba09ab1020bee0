"""One attempt to deliver an alert, signed as the Standard Webhooks specification says."""

import asyncio
import base64
import hmac
import socket
import ssl
import time
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from typing import Literal, NamedTuple

import httpx

from app.services.alerts.addresses import check_address
from hereabouts import __version__
from hereabouts.errors import InvalidInputError

TIMEOUT_S = 15
_CONNECT_TIMEOUT_S = 5
# An answer is read only so that its connection can be used again.
_MOST_ANSWER_BYTES, _ANSWER_WAIT_S = 2**16, 1
_DOWN = HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT


class Outcome(NamedTuple):
    """The `words` are all ours. Nothing that a receiver says is kept but its status code."""

    verdict: Literal["delivered", "refused", "down", "gone"]
    words: str


@cache
def _trusted() -> ssl.SSLContext:
    return ssl.create_default_context()


def new_client() -> httpx.AsyncClient:
    """A proxy would look the name up again, and so get round the check of its address."""
    timeout, agent = httpx.Timeout(None, connect=_CONNECT_TIMEOUT_S), {"User-Agent": f"Hereabouts/{__version__}"}
    return httpx.AsyncClient(verify=_trusted(), trust_env=False, timeout=timeout, headers=agent)


def signed(secret: bytes, message_id: str, time_s: int, body: bytes) -> dict[str, str]:
    signature = base64.b64encode(hmac.digest(secret, f"{message_id}.{time_s}.".encode() + body, "sha256")).decode()
    return {"webhook-id": message_id, "webhook-timestamp": str(time_s), "webhook-signature": f"v1,{signature}"}


async def post(client: httpx.AsyncClient, url: str, secret: bytes, message_id: str, body: bytes) -> Outcome:
    headers = signed(secret, message_id, int(time.time()), body) | {"Content-Type": "application/json"}
    try:
        async with asyncio.timeout(TIMEOUT_S):
            return _judged(await _status(client, httpx.URL(url), headers, body))
    except InvalidInputError as refusal:
        return Outcome("down", f"Nothing was sent: {refusal}.")
    except (socket.gaierror, httpx.InvalidURL, UnicodeError):
        return Outcome("down", "The host's name is unknown.")
    except (TimeoutError, httpx.TimeoutException):
        return Outcome("down", "No answer came in time.")
    except httpx.ConnectError as error:
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        return Outcome("down", "Its certificate is not trusted." if untrusted else "No connection could be made.")
    except (httpx.HTTPError, OSError):
        return Outcome("down", "The connection broke, or the answer was not HTTP.")


async def _status(client: httpx.AsyncClient, url: httpx.URL, headers: dict[str, str], body: bytes) -> int:
    """Connects to the very addresses that were checked, so that a name cannot change its meaning in between."""
    found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    *others, last = addresses = [str(address) for *_, (address, *_) in found]
    for address in addresses:
        check_address(address)

    async def send(address: str) -> int:
        named, to_host = {"sni_hostname": url.raw_host.decode()}, headers | {"Host": url.netloc.decode()}
        async with client.stream(
            "POST", url.copy_with(host=address), headers=to_host, content=body, extensions=named
        ) as response:
            with suppress(TimeoutError, httpx.HTTPError):
                async with asyncio.timeout(_ANSWER_WAIT_S):
                    async for _ in response.aiter_raw():
                        if response.num_bytes_downloaded > _MOST_ANSWER_BYTES:
                            break
            return response.status_code

    for address in others:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await send(address)
    return await send(last)


def _judged(status: int) -> Outcome:
    words = f"It answered {status}."
    if httpx.codes.is_success(status):
        return Outcome("delivered", words)
    if httpx.codes.is_redirect(status):
        return Outcome("refused", f"{words} No redirect is followed, so give the final address.")
    if status == HTTPStatus.GONE:
        return Outcome("gone", f"{words} That switches the webhook off.")
    return Outcome("down" if status in _DOWN else "refused", words)
