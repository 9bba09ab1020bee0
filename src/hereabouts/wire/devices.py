"""The senders of a site's scans."""

from typing import Annotated

from msgspec import Meta, Struct

from hereabouts.wire.fields import Time
from hereabouts.wire.positions import DevicePosition
from hereabouts.wire.stays import Pin


class DeviceInfo(Struct, kw_only=True):
    """`seen` is when it last asked to be located, and `ignored` why the active model leaves its reports out."""

    device: str
    key: Annotated[str | None, Meta(description="The id of the key that tracks it.")] = None
    reports: int
    walks: int
    seen: Time | None
    position: DevicePosition | None
    away: Annotated[bool, Meta(description="It has fallen silent, and `position` is where it was last.")] = False
    pin: Pin | None
    ignored: str | None
