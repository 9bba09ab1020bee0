"""The fixed receivers of a site, and listening at one for a tag to enrol."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hereabouts.wire.fields import Time
from hereabouts.wire.reports import Location


class ReceiverInfo(Struct, kw_only=True):
    """One that is `silent` has not said that it is gone. Positions do without it, as without one that is `offline`."""

    id: str
    name: str | None = None
    place: Annotated[Location | None, Meta(description="None until it is listed as equipment.")] = None
    state: Literal["online", "silent", "offline"]
    last_heard: Time | None = None
    rate: Annotated[float, Meta(description="Sightings a second, of any address.")] = 0.0
    warning: str | None = None


class NewListening(Struct, forbid_unknown_fields=True):
    receiver: str


class NearbyAddress(Struct, kw_only=True):
    """An `address` that `rotates` will soon be another, so its tag has to be enrolled by its IRK."""

    address: str
    rssi: Annotated[float, Meta(description="Its recent mean level, in dBm.")]
    sightings: int
    rotates: bool = False
    tag: Annotated[str | None, Meta(description="The tag that has it already.")] = None


class Listening(Struct, kw_only=True):
    """What is loudest at a `receiver`, the loudest first. At `until` all of it is forgotten."""

    receiver: str
    until: Time
    heard: list[NearbyAddress] = []
    hidden: Annotated[int, Meta(description="Sightings that were named by an IRK which no tag has.")] = 0
