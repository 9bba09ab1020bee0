"""Who is where, who was where, and how many."""

from typing import Annotated

from msgspec import Meta, Struct, field

from hereabouts.wire.fields import Time


class Presence(Struct, kw_only=True):
    """Where a device is, or where it was last if it is `away`."""

    device: str
    away: bool
    zone: str | None
    floor: int | None
    since: Annotated[Time, Meta(description="When it came to that zone, or left the last one.")]
    seen: Annotated[Time, Meta(description="When its last position was worked out.")]
    away_after_s: Annotated[float, Meta(description="The silence after which it is away.")]


class HistoryPoint(Struct, gc=False):
    """A device's place, smoothed with what came after. In a zone that is only a name it has no coordinates."""

    time: Time
    x: float | None
    y: float | None
    floor: int | None
    zone: str | None
    accuracy_m: float | None
    resumes: Annotated[bool, Meta(description="The device was away before it, so no line leads here.")]


class Visit(Struct):
    """A device's stay in a zone. `until` is null while it lasts."""

    device: str
    zone: str
    start: Time = field(name="from")
    until: Time | None


class Occupancy(Struct):
    """The devices that are present."""

    site: int
    floors: dict[int, int]
    zones: dict[str, int]


class Counts(Struct):
    """One value for each step."""

    mean: Annotated[list[float], Meta(description="The devices that were there, on average.")]
    peak: Annotated[list[int], Meta(description="The most that were there at once.")]
    visits: Annotated[list[int], Meta(description="The visits that began.")]
    dwell_s: Annotated[list[float | None], Meta(description="The mean length of the visits that ended.")]


class OccupancySeries(Struct):
    """Step `n` begins `n × step_s` seconds after `start`."""

    start: Time
    step_s: int
    site: Counts
    floors: dict[int, Counts]
    zones: dict[str, Counts]
