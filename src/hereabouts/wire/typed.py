"""Wire values from text, as it stands in a URL or on a command line."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from hereabouts.errors import InvalidInputError
from hereabouts.wire.faults import field_fault
from hereabouts.wire.fields import Dbm, Distance
from hereabouts.wire.positions import Query
from hereabouts.wire.reports import Location
from hereabouts.wire.scans import BleReading, RangeReading, WifiReading


def typed_query(wifi: Sequence[str], ble: Sequence[str], ranges: Sequence[str], device: str | None = None) -> Query:
    """Each reading is `ADDRESS,RSSI`, and each range `ADDRESS,METRES`."""
    fields = {
        "wifi": _readings(wifi, WifiReading, Dbm, "wifi", "rssi"),
        "ble": _readings(ble, BleReading, Dbm, "ble", "rssi"),
        "ranges": _readings(ranges, RangeReading, Distance, "ranges", "distance_m"),
    }
    query: Query = typed({**fields, "device": device}, Query)
    return query


def typed_place(at: str | None, zone: str | None) -> Location | None:
    """From `X,Y` or `X,Y,FLOOR`, or from a zone's name."""
    if at is not None and zone is not None:
        raise InvalidInputError("give --at or --zone, not both")
    if at is None:
        return None if zone is None else Location(zone=zone)
    try:
        x, y, *floors = at.split(",")
        (floor,) = map(int, floors) if floors else (None,)
        return msgspec.convert({"x": float(x), "y": float(y), "floor": floor}, Location)
    except (ValueError, msgspec.ValidationError):
        raise InvalidInputError(f"--at takes X,Y or X,Y,FLOOR in metres, such as 3.5,12,2, and not {at!r}") from None


def typed(text: object, shape: Any, called: str = "the value") -> Any:
    try:
        return msgspec.convert(text, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInputError(field_fault(error, shape, called)) from None


def _readings(pairs: Sequence[str], reading: type[Struct], shape: Any, field: str, value_field: str) -> list[Struct]:
    """A column at a time, since a URL can hold hundreds."""
    if not pairs:
        return []
    names, values = [], []
    for pair in pairs:
        name, _, value = pair.rpartition(",")
        names.append(name.strip())
        values.append(value.strip())
    if not all(names):
        what, example = ("RSSI", "-61") if shape is Dbm else ("METRES", "4.2")
        raise InvalidInputError(
            f"{pairs[names.index('')][:80]!r} is no reading: write ADDRESS,{what}, as in 02:00:00:00:00:01,{example}"
        )
    try:
        numbers = typed(values, list[shape])
    except InvalidInputError as error:
        index, _, rule = str(error).removeprefix("`").partition("`")
        raise InvalidInputError(f"`{field}{index}.{value_field}`{rule}") from None
    return list(map(reading, names, numbers))
