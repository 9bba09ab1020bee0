"""The devices that fixed receivers may follow."""

from typing import Annotated

from msgspec import Meta, Struct

from hereabouts.wire.fields import Name, Time
from hereabouts.wire.positions import DevicePosition
from hereabouts.wire.reports import Location

MAX_TAGS = 20_000
MAX_TAGS_WITH_IRK = 1_000
MAX_ADDRESSES = 16
MAX_READERS = 32

AwayAfter = Annotated[
    float, Meta(ge=1, le=86_400, description="The silence after which a device is away. By default, its pace decides.")
]


class TagSettings(Struct, omit_defaults=True, kw_only=True, forbid_unknown_fields=True):
    addresses: Annotated[
        list[str], Meta(max_length=MAX_ADDRESSES, description="MAC addresses, or names such as an iBeacon's.")
    ] = []
    learn: Annotated[bool, Meta(description="A thinned share of its scans is stored as unlabelled reports.")] = False
    location: Annotated[Location, Meta(description="Where it always lies. Its scans keep the map fresh.")] | None = None
    equipment: Annotated[str, Meta(description="The receiver that it is. That id is its default address.")] | None = (
        None
    )
    readers: Annotated[
        list[Name], Meta(max_length=MAX_READERS, description="The ids of the keys that may read its position.")
    ] = []
    away_after_s: AwayAfter | None = None


class NewTag(TagSettings, kw_only=True):
    """Replaces all settings but the `irk`, which stays until a new one or `forget_irk` is sent."""

    irk: Annotated[str, Meta(description="32 hex digits, or base64. It is never read back.")] | None = None
    forget_irk: bool = False


class NamedTag(NewTag, kw_only=True):
    device: Name


class Tag(TagSettings, kw_only=True):
    """An enrolment, as it is exported. Of a key, it only says that there is one."""

    device: Name
    has_irk: bool = False


class TagInfo(Tag, omit_defaults=False, forbid_unknown_fields=False, kw_only=True):
    """A tag, and what was last heard of it."""

    last_heard: Time | None = None
    rate: Annotated[float | None, Meta(description="Sightings a second, from all receivers together.")] = None
    position: DevicePosition | None = None
    away: Annotated[bool, Meta(description="It has fallen silent, and `position` is where it was last.")] = False
    warning: str | None = None


TagList = Annotated[list[NamedTag], Meta(max_length=MAX_TAGS)]
