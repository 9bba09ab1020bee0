"""An origin for a site that is made from a file."""

from collections.abc import Sequence
from statistics import median_low

from hereabouts.wire.equipment import Equipment
from hereabouts.wire.reports import Location
from hereabouts.wire.walks import Anchor, GnssFix


def suggested_origin(places: Sequence[Location | Anchor | GnssFix | Equipment]) -> tuple[float, float] | None:
    """The median, so that one wild fix does not set it."""
    points = [(place.lat, place.lon) for place in places if place.lat is not None and place.lon is not None]
    # Places in x and y are measured from some origin already, and a guess would be another.
    if not points or any(getattr(place, "x", None) is not None for place in places):
        return None
    return median_low(lat for lat, _ in points), median_low(lon for _, lon in points)
