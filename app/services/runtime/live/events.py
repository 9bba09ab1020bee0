"""Hands tracked devices' events to whoever is listening."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace

from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.positions import Event

# A listener that falls this far behind loses its oldest events, and holds up no locate.
_BACKLOG = 5_000
# Marks such a message, so that a process with no listeners need decode no other.
_ERASED = b"erased:"


class Notice(msgspec.Struct):
    """An event, with the key whose scan caused it, and the name under which admins see its device."""

    key_id: str
    listed_name: str
    event: Event
    readers: Sequence[str] = ()  # the other keys that may see it


class Erased(msgspec.Struct):
    """A device has been erased, or with no `device` the whole site."""

    site: str
    device: str | None

    def covers(self, site: str, device: str) -> bool:
        return site == self.site and self.device in (None, device)


_decode = msgspec.msgpack.Decoder(Notice).decode


def encode_erased(erased: Erased) -> bytes:
    return _ERASED + msgspec.msgpack.encode(erased)


class Events:
    def __init__(self) -> None:
        # Called only in the process that located the device, so once for each event. They must not block.
        self.outlets: list[Callable[[Event], None]] = []
        # Told the site and the device (None for all) that is being forgotten.
        self.erasures: list[Callable[[str, str | None], Awaitable[None]]] = []
        # Told of it in every process. They must not block.
        self.erased: list[Callable[[Erased], None]] = []
        self._listeners: dict[asyncio.Queue[Event], tuple[str, str | None]] = {}

    @property
    def has_listeners(self) -> bool:
        return bool(self._listeners)

    @contextmanager
    def listen(self, site_id: str, key: KeyInfo) -> Iterator[asyncio.Queue[Event]]:
        """The site's events from every process: all for an admin, and otherwise those that the key caused."""
        queue: asyncio.Queue[Event] = asyncio.Queue(_BACKLOG)
        self._listeners[queue] = site_id, None if key.role == "admin" else key.id
        try:
            yield queue
        finally:
            del self._listeners[queue]

    def deliver(self, message: bytes) -> None:
        if message.startswith(_ERASED):
            for tell in self.erased:
                tell(msgspec.msgpack.decode(message.removeprefix(_ERASED), type=Erased))
        elif self._listeners:
            self._hand_out(_decode(message))

    def _hand_out(self, notice: Notice) -> None:
        own = notice.event
        listed = replace(own, position=replace(own.position, device=notice.listed_name))
        by_audience: dict[tuple[str, str | None], Event] = {
            (own.site, None): listed,
            **{(own.site, key): own for key in (notice.key_id, *notice.readers)},
        }
        for queue, audience in self._listeners.items():
            if event := by_audience.get(audience):
                if queue.full():
                    queue.get_nowait()
                queue.put_nowait(event)
