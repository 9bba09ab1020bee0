"""What both clients do around a request: encoding it, and turning its answer into a value or an error."""

import re
import ssl
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import wraps
from types import NoneType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, cast, overload

import httpx
import msgspec

from hereabouts.errors import HereaboutsError, InvalidInputError, RateLimitedError, UnavailableError
from hereabouts.wire.problems import Problem
from hereabouts.wire.stays import SENT_AT

if TYPE_CHECKING:
    from hereabouts.client.clients import AsyncClient, Client

_TIMEOUT = httpx.Timeout(300, connect=5)
_THIS_MACHINE = re.compile(r"(.+\.)?localhost\.?|127(\.\d+){1,3}|0\.0\.0\.0|::1?")
_ERRORS = {kind.status: kind for kind in HereaboutsError.__subclasses__()} | {
    502: UnavailableError,
    504: UnavailableError,
}

_Arguments = ParamSpec("_Arguments")
Answer = TypeVar("Answer")
_Returned = TypeVar("_Returned", covariant=True)


class Call(Generic[Answer]):
    """A request, and the type of its answer. Parameters that are None are left out."""

    def __init__(self, shape: type[Answer], method: str, path: str, body: object = None, **query: object) -> None:
        self.shape = shape
        self.request: dict[str, Any] = {
            "method": method,
            "url": path,
            "content": body if body is None or isinstance(body, bytes) else msgspec.json.encode(body),
            "params": {name: value for name, value in query.items() if value is not None},
            "headers": {SENT_AT: datetime.now(UTC).isoformat()},
        }


def _authorities() -> ssl.SSLContext:
    """The public ones, or those in SSL_CERT_FILE, which holds for a service on this machine too."""
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise InvalidInputError(f"SSL_CERT_FILE must name a file of certificates in PEM ({error})") from None


class Caller:
    """A service's address and a key for it. `trusting` says which certificates to accept, in place of the usual."""

    def __init__(self, url: str, key: str, trusting: ssl.SSLContext | None = None) -> None:
        if not url.startswith(("http://", "https://")):
            raise InvalidInputError("the service's URL must start with http:// or https://")
        if not (key.isascii() and key.isprintable()):
            raise InvalidInputError("the key holds characters that no key has: copy it again")
        self.url = url.rstrip("/")
        try:
            # A proxy that the environment names must not be handed the key of a service on this machine.
            remote = not _THIS_MACHINE.fullmatch(httpx.URL(self.url).host)
        except httpx.InvalidURL as error:
            raise InvalidInputError(f"the service's URL cannot be read ({error})") from None
        headers = {"Authorization": f"Bearer {key.strip()}", "Content-Type": "application/json"}
        self._options: dict[str, Any] = {
            "base_url": self.url,
            "headers": headers,
            "timeout": _TIMEOUT,
            "trust_env": remote,
            "verify": trusting or (_authorities() if url.startswith("https") else True),
        }

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            advice = "check the URL, and that `hereabouts serve` is running"
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                advice = "use the name in its certificate, and name an authority of your own in SSL_CERT_FILE"
            raise UnavailableError(f"no answer from {self.url} ({error}): {advice}") from error

    def _answer(self, call: Call[Answer], response: httpx.Response) -> Answer:
        if not response.is_success:
            raise error_in(response)
        return self._decoded(b"null" if call.shape is NoneType else response.content, call.shape)

    def _events_in(self, call: Call[Answer], line: str) -> list[Answer]:
        return [self._decoded(line.removeprefix("data:"), call.shape)] if line.startswith("data:") else []

    def _decoded(self, text: bytes | str, shape: type[Answer]) -> Answer:
        try:
            return msgspec.json.decode(text, type=shape)
        except msgspec.DecodeError:  # such as a hotel network's sign-in page
            raise UnavailableError(f"{self.url} answered, but not as Hereabouts does") from None


class Route(Protocol[_Arguments, _Returned]):
    """A method that gives its answer on a `Client`, and has to be awaited on an `AsyncClient`."""

    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[_Arguments, _Returned]: ...
    @overload
    def __get__(self, client: "AsyncClient", owner: type) -> Callable[_Arguments, Coroutine[Any, Any, _Returned]]: ...


def route(describe: Callable[Concatenate[Any, _Arguments], Call[Answer]]) -> Route[_Arguments, Answer]:
    @wraps(describe)
    def send(client: Any, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Any:
        return client._send(describe(client, *args, **kwargs))

    return cast("Route[_Arguments, Answer]", send)


def error_in(response: httpx.Response) -> HereaboutsError:
    """The error that caused a problem document, which has been read."""
    try:
        detail = msgspec.json.decode(response.content, type=Problem).detail
    except msgspec.DecodeError:
        return UnavailableError(f"{response.url.host} answered {response.status_code}, and not as Hereabouts does")
    if response.status_code == RateLimitedError.status:
        return RateLimitedError(detail, int(response.headers["Retry-After"]))
    return _ERRORS.get(response.status_code, HereaboutsError)(detail)
