"""Value ranges and size limits, each well above what real devices send."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

MAX_BODY_BYTES = 32 * 2**20
MAX_JSON_CONTAINERS = 1_500_000
MAX_JSON_VALUES = 8_000_000
MAX_BATCH = 1_000
MAX_BURST = 100
MAX_READINGS = 5_000
MAX_CSI_ENTRIES = 256
MAX_LISTED_CELLS = 10_000
# Far enough for projected map coordinates, whose northings reach 10,000 km.
MAX_COORDINATE_M = 2e7
MAX_FLOOR = 1_000
MAX_WALK_S = 86_400
# Wide enough for whatever a phone's 32-bit count of millimetres holds. `levels.py` tells which are measurements.
MAX_DISTANCE_M = 1e7
# Wide enough for any driver's way to say "unknown". `levels.py` tells which values are measurements.
MAX_RSSI = 2**32

# A whole number stays one, so that an export reads as the report did.
Dbm = Annotated[int, Meta(ge=-MAX_RSSI, le=MAX_RSSI)] | Annotated[float, Meta(ge=-MAX_RSSI, le=MAX_RSSI)]
Coordinate = Annotated[float, Meta(ge=-MAX_COORDINATE_M, le=MAX_COORDINATE_M)]
Latitude = Annotated[float, Meta(ge=-90, le=90)]
Longitude = Annotated[float, Meta(ge=-180, le=180)]
Distance = Annotated[float, Meta(ge=-MAX_DISTANCE_M, le=MAX_DISTANCE_M)]
Floor = Annotated[int, Meta(ge=-MAX_FLOOR, le=MAX_FLOOR)]
Radius = Annotated[float, Meta(ge=0, le=1e6)]
Seconds = Annotated[float, Meta(ge=-MAX_WALK_S, le=MAX_WALK_S)]
Time = Annotated[datetime, Meta(tz=True)]

SITE_ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
NAME_PATTERN = r"^[^\x00-\x1f\x7f]*$"
MAX_NAME_LENGTH = 128
# In Python, `$` alone lets a last newline through.
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH, pattern=NAME_PATTERN + r"(?!\n)")]
