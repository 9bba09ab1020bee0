"""A tag's sightings, as they wait for their scan."""

from msgspec import Struct

from hereabouts.wire.reports import Location


class Heard(Struct, array_like=True, omit_defaults=True, gc=False):
    """One sighting of a known tag. It holds no address."""

    receiver: str
    time_s: float
    rssi: float | None
    is_wifi: bool = False
    location: Location | None = None
    csi: bytes | None = None  # in whatever form its caller reads back


class Delivery(Struct, array_like=True, gc=False):
    """The sightings of one tag that came in one request."""

    arrived_s: float  # by the server's clock
    key_id: str
    heard: list[Heard]
