"""What fixed receivers hear of tags."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hereabouts.wire.fields import Dbm, Time
from hereabouts.wire.reports import Location
from hereabouts.wire.scans import CsiEntry


class Sighting(Struct, omit_defaults=True, gc=False):
    """A `receiver` heard the address or name `id`. With a `location`, it is part of a survey."""

    receiver: str
    id: str
    rssi: Dbm | None = None
    time: Time | None = None
    technology: Literal["ble", "wifi"] = "ble"
    csi: CsiEntry | None = None
    location: Location | None = None


class SightingReceipt(Struct, omit_defaults=True):
    accepted: int
    ignored: Annotated[int, Meta(description="Those of no enrolled tag, and those that could not be used.")]
    detail: Annotated[str | None, Meta(description="What is wrong with the first that could not be used.")] = None
