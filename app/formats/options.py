"""What the person who imports a file can say about it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Location

# Of a data set that comes with test scans.
Part = Literal["train", "test", "both"]
PART_CURE = "give --part train, --part test or --part both"


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """`at`, `floor` and `device` fill in what a file leaves out. The others settle what it leaves open."""

    at: Location | None = None
    floor: int | None = None
    device: str | None = None
    survey: bool = False
    unlabelled: bool = False
    columns: Sequence[str] = ()  # each is ROLE=NAME
    date_order: Literal["dmy", "mdy"] | None = None
    time_zone: str | None = None
    decimal_comma: bool = False
    not_heard: float | None = None
    bluetooth: bool = False
    tags: Sequence[str] = ()  # each is ADDRESS or NAME=ADDRESS
    wifi_tags: bool = False
    enrolled: Callable[[str], str | None] = lambda _address: None  # the name of the site's tag that has an address
    encoding: str | None = None
    sheet: str | None = None
    scale: float | None = None  # metres to one unit of a table's x and y
    part: Part | None = None

    def __post_init__(self) -> None:
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise InvalidInputError("--scale must be a number above 0: the metres to one unit of x and y")


class UnsettledError(InvalidInputError):
    """Something that leaves the whole file in doubt, so that skipping one line would not help."""
