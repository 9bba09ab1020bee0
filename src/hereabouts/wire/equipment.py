"""Fixed hardware whose place is known."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from hereabouts.errors import InvalidInputError
from hereabouts.wire.faults import field_fault
from hereabouts.wire.fields import Coordinate, Floor, Latitude, Longitude, Name, Time
from hereabouts.wire.jobs import Consequences
from hereabouts.wire.reports import Location

MAX_EQUIPMENT = 10_000
MAX_HEIGHT_M = 100


class EquipmentPlace(Struct, omit_defaults=True, kw_only=True, forbid_unknown_fields=True):
    """Where something hangs: at `x` and `y`, at `lat` and `lon`, or somewhere in a `zone`."""

    x: Coordinate | None = None
    y: Coordinate | None = None
    lat: Latitude | None = None
    lon: Longitude | None = None
    floor: Floor | None = None
    zone: Name | None = None
    height_m: Annotated[float, Meta(ge=0, le=MAX_HEIGHT_M, description="Above its floor.")] | None = None
    name: Annotated[Name, Meta(description="For people. No position depends on it.")] | None = None

    @property
    def location(self) -> Location:
        return Location(x=self.x, y=self.y, lat=self.lat, lon=self.lon, floor=self.floor, zone=self.zone)


class Equipment(EquipmentPlace, kw_only=True):
    """An access point's address, a beacon or a ranging anchor. It has `x` and `y`, `lat` and `lon`, or a `zone`."""

    id: str


EquipmentList = Annotated[list[Equipment], Meta(max_length=MAX_EQUIPMENT)]
# Each entry with what its sender would call it, such as "row 3".
Rows = Sequence[tuple[str, Equipment]]


def numbered(entries: Sequence[Equipment]) -> Rows:
    return [(f"row {number}", entry) for number, entry in enumerate(entries, 1)]


def entries_in(array: bytes | str) -> list[Equipment]:
    """From JSON. An error counts the rows from 1, as all others about a list do."""
    entries: list[Equipment] = []
    try:
        items = msgspec.json.decode(array, type=list[msgspec.Raw])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidInputError(f"the list is no JSON array: {field_fault(error, list, 'it')}") from None
    if len(items) > MAX_EQUIPMENT:
        raise InvalidInputError(f"the list has {len(items):,} rows, and a site lists at most {MAX_EQUIPMENT:,}")
    for number, item in enumerate(items, 1):
        try:
            entries.append(msgspec.json.decode(item, type=Equipment))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InvalidInputError(f"row {number}: {field_fault(error, Equipment, 'an entry')}") from None
    return entries


class EquipmentEdit(Struct, omit_defaults=True, kw_only=True, forbid_unknown_fields=True):
    """Entries to add or replace, and the ids of those to remove. All others stay."""

    put: EquipmentList = []
    remove: Annotated[list[str], Meta(max_length=MAX_EQUIPMENT)] = []


class EquipmentChange(Consequences, kw_only=True):
    """How many entries a request added, changed and removed, and how many are `listed` now."""

    added: int
    changed: int
    removed: int
    listed: int
    notes: Annotated[list[str], Meta(description="How a file was read.")] = []

    @property
    def summary(self) -> str:
        entries = f"{self.listed:,} {'entry' if self.listed == 1 else 'entries'} of equipment"
        return f"{entries}: {self.added:,} added, {self.changed:,} changed, {self.removed:,} removed"


class HeardRadio(Struct, omit_defaults=True, kw_only=True):
    """The addresses of one radio that recent scans have heard, the strongest first."""

    addresses: list[str]
    names: Annotated[list[str], Meta(description="Of its networks.")] = []
    rssi: Annotated[float | None, Meta(description="The strongest level, in dBm.")] = None
    distance_m: Annotated[float | None, Meta(description="The shortest range.")] = None
    scans: int
    last_heard: Time
    listed: Annotated[str | None, Meta(description="Its address in the equipment, if it has one there.")] = None
