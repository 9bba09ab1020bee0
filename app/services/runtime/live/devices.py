"""What is remembered of tracked devices. Each key has its own memory of a device.

A name is held by the first key that uses it, until that key falls silent or is revoked. Admins see any other key's
device of that name under a name of its own. A tag always holds its name, and its state is kept under `RECEIVERS`.
"""

import asyncio
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Self, cast

import msgspec
from msgspec.structs import replace

from app.positioning.tracking.tracker import Track
from app.services.intake.senders import KEY_MARK, RECEIVERS, qualified
from app.services.runtime.live.events import Events, Notice
from app.services.runtime.live.state import LiveState
from app.services.site import Site
from app.storage.columns import now
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.positions import DevicePosition, Event
from hereabouts.wire.scans import Scan

# The state of the key that holds a device's name is kept under this as well.
_HOLDER = "holder"


class DeviceState(msgspec.Struct):
    device: str
    key_id: str
    seen: datetime
    track: Track | None = None
    position: DevicePosition | None = None
    holds_name: bool = True
    unanswered: Scan | None = None  # its last scan, if that got no position
    rate: float | None = None  # of a tag's sightings, a second

    @property
    def last_scan(self) -> Scan | None:
        return self.unanswered or (self.position.scan if self.position else None)

    @property
    def listed_name(self) -> str:
        return self.device if self.holds_name else qualified(self.device, self.key_id)

    def as_listed(self) -> Self:
        position = self.position and replace(self.position, device=self.listed_name)
        return replace(self, device=self.listed_name, position=position)


class _Holder(msgspec.Struct):
    """The part of a state that a locate needs from the holder's, which spares it decoding a second track."""

    key_id: str


class _PackedPosition(DevicePosition, kw_only=True):
    scan: msgspec.Raw  # type: ignore[assignment]


class _PackedState(DeviceState):
    position: _PackedPosition | None = None


_decode_packed = msgspec.msgpack.Decoder(_PackedState).decode
_encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(DeviceState).decode
_decode_holder = msgspec.msgpack.Decoder(_Holder).decode
_decode_scan = msgspec.msgpack.Decoder(Scan).decode


def packed(scan: Scan) -> Scan:
    """A stand-in that is only fit to be remembered. As objects, hundreds of readings are slow to keep and to free."""
    return cast(Scan, msgspec.Raw(_encode(scan)))


def unpacked(position: DevicePosition) -> DevicePosition:
    """For a position that leaves the process in any other way than as MessagePack."""
    scan: object = position.scan
    return replace(position, scan=_decode_scan(scan)) if isinstance(scan, msgspec.Raw) else position


class Devices:
    def __init__(self, state: LiveState, events: Events) -> None:
        self._state = state
        self._events = events

    async def own(
        self, site: Site, callers: Sequence[tuple[str, KeyInfo]], is_valid: Callable[[str], bool]
    ) -> list[DeviceState]:
        """Each key's memory of its device, which may be new. `is_valid` tells whether a key's id is unrevoked.

        These are only to be taken further and remembered, since their last scans stay packed.
        """
        prefixes = [(prefix_of(site, device), key.id) for device, key in callers]
        found = await self._state.get_many([prefix + whose for prefix, own in prefixes for whose in (own, _HOLDER)])
        states: list[DeviceState] = []
        for (device, key), own, held in zip(callers, found[::2], found[1::2], strict=True):
            states.append(state := _decode_packed(own) if own else DeviceState(device, key.id, now()))
            holder = _decode_holder(held).key_id if held and held != own else key.id
            # By naming a key after its device, the operator settles whose name it is.
            state.holds_name = holder == key.id or key.name == device or not is_valid(holder)
            state.holds_name &= device not in site.tags.by_device
        return states

    async def visible(self, site: Site, device: str, key: KeyInfo) -> DeviceState | None:
        whose = RECEIVERS if reads_tag(site, device, key) else _HOLDER if key.role == "admin" else key.id
        [found] = await self._state.get_many([key_of(site, device, whose)])
        if found is not None:
            return decode(found)
        namesake = await self.namesake(site, device) if key.role == "admin" else None
        return namesake.as_listed() if namesake else None

    async def all_visible(self, site: Site, key: KeyInfo) -> list[DeviceState]:
        states = await self.every(site)
        own = (
            map(DeviceState.as_listed, states)
            if key.role == "admin"
            else (
                each for each in states if each.key_id == (RECEIVERS if reads_tag(site, each.device, key) else key.id)
            )
        )
        return sorted(own, key=lambda state: state.device)

    async def every(self, site: Site, device: str | None = None) -> list[DeviceState]:
        """Each key's memory of each device, or of one."""
        return await asyncio.to_thread(_states_in, site, await self._state.with_prefix(prefix_of(site, device)))

    async def namesake(self, site: Site, listed_name: str) -> DeviceState | None:
        """The device that admins see under this name, because another key holds its own."""
        states = await self.every(site) if KEY_MARK in listed_name else []
        return next((state for state in states if not state.holds_name and state.listed_name == listed_name), None)

    async def remember(self, site: Site, states: Sequence[DeviceState], moved: Sequence[DeviceState]) -> None:
        """`moved` are those of them that have a new position."""
        values = {}
        for state in states:
            prefix = prefix_of(site, state.device)
            values[prefix + state.key_id] = encoded = _encode(state)
            if state.holds_name:
                values[prefix + _HOLDER] = encoded
        is_heard = self._state.is_shared or self._events.has_listeners
        told = (
            [notice(site, state, state.position) for state in moved if state.position]
            if is_heard or self._events.outlets
            else []
        )
        await self._state.put(values, list(map(_encode, told)) if is_heard else ())
        self.tell_outlets(told)

    async def publish(self, notices: Sequence[Notice]) -> None:
        if notices:
            await self._state.put({}, list(map(_encode, notices)))

    def tell_outlets(self, notices: Sequence[Notice]) -> None:
        """Not of namesakes: an outlet's topics are lasting, and erasing a device knows only those of its plain name."""
        for outlet in self._events.outlets:
            for each in notices:
                if each.listed_name == each.event.position.device:
                    outlet(replace(each.event, position=unpacked(each.event.position)))

    async def forget_namesake(self, site: Site, state: DeviceState) -> None:
        await self._state.forget(prefix_of(site, state.device) + state.key_id)

    async def forget(self, site: Site, device: str | None = None) -> None:
        for erase in self._events.erasures:
            await erase(site.id, device)
        await self._state.forget(prefix_of(site, device))


def _states_in(site: Site, values: Sequence[bytes]) -> list[DeviceState]:
    """A holder's state is kept twice, and decoded once."""
    found = sorted(map(decode, dict.fromkeys(values)), key=lambda each: each.seen)
    states = {(state.device, state.key_id): state for state in found}.values()
    # A key that has lost a name learns of it only with its next scan.
    holders = {state.device: state.key_id for state in found if state.holds_name}
    holders |= dict.fromkeys(holders.keys() & site.tags.by_device.keys(), RECEIVERS)
    return [replace(state, holds_name=holders.get(state.device) == state.key_id) for state in states]


def reads_tag(site: Site, device: str, key: KeyInfo) -> bool:
    """A receiver's key is no reader: it lies in hardware that anyone can take off the wall."""
    enrolled = site.tags.by_device.get(device)
    return enrolled is not None and (key.role == "admin" or key.id in enrolled.tag.readers)


def notice(site: Site, state: DeviceState, position: DevicePosition, readers: Sequence[str] = ()) -> Notice:
    return Notice(state.key_id, state.listed_name, Event("position", site.id, position), readers)


def key_of(site: Site, device: str, key_id: str) -> str:
    return prefix_of(site, device) + key_id


def prefix_of(site: Site, device: str | None = None) -> str:
    # In hexadecimal, no name can pass for a pattern or for the start of another name.
    # The first word must change with the form of `DeviceState`, since Redis outlasts an upgrade.
    return f"tracked:{site.pk}:" + ("" if device is None else f"{device.encode().hex()}:")
