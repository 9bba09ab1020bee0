"""What is remembered of tracked devices. Each key has its own memory of a device."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from app.positioning.tracking.tracker import Track
from app.services.runtime.live.events import Events, Notice
from app.services.runtime.live.state import LiveState
from app.services.site import Site
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.positions import DevicePosition, Event

# The state of whichever key tracked a device last is kept under this name too, for admins.
_ANY_KEY = "any"


class DeviceState(msgspec.Struct):
    device: str
    key_id: str
    seen: datetime
    track: Track | None = None
    position: DevicePosition | None = None


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(DeviceState).decode


class Devices:
    def __init__(self, state: LiveState, events: Events) -> None:
        self._state = state
        self._events = events

    async def own(self, site: Site, device: str, key: KeyInfo) -> DeviceState | None:
        return await self._get(site, device, key.id)

    async def visible(self, site: Site, device: str, key: KeyInfo) -> DeviceState | None:
        return await self._get(site, device, _ANY_KEY if key.role == "admin" else key.id)

    async def all_visible(self, site: Site, key: KeyInfo) -> list[DeviceState]:
        states = sorted(map(_decode, await self._state.with_prefix(_prefix(site))), key=lambda state: state.seen)
        latest = {state.device: state for state in states if key.role == "admin" or state.key_id == key.id}
        return [latest[device] for device in sorted(latest)]

    async def remember(self, site: Site, state: DeviceState, before: DevicePosition | None) -> None:
        events = list(_events(site, before, state.position))
        keys = [_prefix(site, state.device) + owner for owner in (state.key_id, _ANY_KEY)]
        await self._state.put(keys, _encode(state), [_encode(Notice(state.key_id, event)) for event in events])
        for outlet in self._events.outlets:
            for event in events:
                outlet(event)

    async def forget(self, site: Site, device: str | None = None) -> None:
        for erase in self._events.erasures:
            await erase(site.id, device)
        await self._state.forget(_prefix(site, device))

    async def _get(self, site: Site, device: str, owner: str) -> DeviceState | None:
        packed = await self._state.get(_prefix(site, device) + owner)
        return None if packed is None else _decode(packed)


def _prefix(site: Site, device: str | None = None) -> str:
    # In hexadecimal, no name can pass for a pattern or for the start of another name.
    return f"device:{site.pk}:" + ("" if device is None else f"{device.encode().hex()}:")


def _events(site: Site, before: DevicePosition | None, now: DevicePosition | None) -> Iterator[Event]:
    if now is None or now is before:
        return
    yield Event("position", site.id, now)
    left = before.zone if before else None
    if now.zone != left:
        if left:
            yield Event("leave", site.id, now, left)
        if now.zone:
            yield Event("enter", site.id, now, now.zone)
