"""A surveyor's stay at one place, which the device's scans of that time take as their location."""

from typing import Annotated

from msgspec import Meta, Struct

from hereabouts.wire.batches import BatchId
from hereabouts.wire.fields import Name, Time
from hereabouts.wire.reports import Location

MAX_STAY_S = 600
# The header in which a sender says what its clock showed as it sent the request.
SENT_AT = "Sent-At"


class NewPin(Struct, forbid_unknown_fields=True):
    """Where a surveyor stands, and for how long the device's scans are to take that place."""

    location: Location
    duration_s: Annotated[float, Meta(gt=0, le=MAX_STAY_S)] = 30.0
    key: Annotated[Name | None, Meta(description="The id of the device's key. By default, the one it uses.")] = None


class NewStay(NewPin, kw_only=True):
    """It places only the scans of the time that is confirmed afterwards."""

    device: Name


class Confirmation(Struct, forbid_unknown_fields=True):
    """It states a length of time, so it vouches for no more if it is delayed, repeated or overtaken."""

    stood_s: Annotated[float, Meta(ge=0, description="For how long from the stay's start the device stood there.")]
    stop: Annotated[bool, Meta(description="Ends the stay with what is confirmed.")] = False


class Stay(Struct, kw_only=True):
    """Only the scans that `key` sends take the place. Without one, the first key to send a scan becomes it."""

    id: Annotated[BatchId, Meta(description="Also the id of the batch of its scans.")]
    device: Name
    key: Name | None = None
    location: Location
    start: Time
    end: Time
    confirmed: Annotated[Time | None, Meta(description="Scans taken up to this time take the place.")] = None
    pinned: Annotated[bool, Meta(description="It was confirmed in advance.")] = False
    set_by: Annotated[str | None, Meta(description="The id of the key that set it, unless that is an admin's.")] = None
    doubted: Annotated[
        int, Meta(ge=0, lt=2**31, description="Scans left out, as they may be from before or after.")
    ] = 0
    clock_lag_s: Annotated[float, Meta(description="How far behind the device's clock was, which is corrected.")] = 0.0


class StayInfo(Stay, kw_only=True):
    scans: Annotated[int, Meta(description="How many are stored at its place.")]
    elapsed_s: Annotated[float, Meta(description="Since its start, by the service's clock.")]


class Pin(Struct):
    """A stay, as the routes for pins and devices give it. `batch` is its id."""

    location: Location
    start: Time
    end: Time
    batch: str
    key: str | None = None
    set_by: str | None = None

    @classmethod
    def of(cls, stay: Stay) -> "Pin":
        return cls(stay.location, stay.start, stay.end, stay.id, stay.key, stay.set_by)
