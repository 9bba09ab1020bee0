"""FIND3's scan object, as its scanners send it and its dump files hold it, and the answers that its clients read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from app.formats import values
from app.formats.times import from_epoch
from app.positioning.zones import Zones
from hereabouts.errors import InvalidInputError
from hereabouts.wire.fields import MAX_READINGS, MAX_RSSI
from hereabouts.wire.positions import DevicePosition, Position
from hereabouts.wire.reports import Location, Report
from hereabouts.wire.scans import BleReading, WifiReading
from hereabouts.wire.sightings import Sighting
from hereabouts.wire.transmitters import canonical_id

UNKNOWN_ROOM = "?"
_TECHNOLOGIES: dict[str, Literal["ble", "wifi"]] = {"wifi": "wifi", "bluetooth": "ble"}
# How passive scanning names a device, when the address is a locally administered one.
_RANDOMIZED = re.compile(r"(wifi-|bluetooth-)?[0-9a-f][2367abef](:[0-9a-f]{2}){5}")
FILTER_ADVICE = (
    "`history` (minutes), `probability` and `num_scanners` take a number, and `randomized` 0 or 1. "
    "`active_mins` can only be 0"
)


def folded(name: str) -> str:
    """Trimmed and lower-cased, as FIND3 keeps its names."""
    return " ".join(name.lower().split())


class Find3Scan(Struct, kw_only=True):
    """With no `location`, the scan asks to be located."""

    family: str = field(name="f", default="")
    device: str = field(name="d", default="")
    time_ms: float | None = field(name="t", default=None)
    location: str = field(name="l", default="")
    sensors: dict[str, dict[str, Any] | None] = field(name="s")
    gps: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        self.family, self.device, self.location = map(folded, (self.family, self.device, self.location))

    def to_report(self) -> Report:
        """The room becomes a zone. The report has no id, and no readings if none was usable."""
        return Report(
            wifi=[WifiReading(*heard) for heard in self._heard("wifi")],
            ble=[BleReading(*heard) for heard in self._heard("bluetooth")],
            location=Location(zone=values.name(self.location)) if self.location else None,
            time=from_epoch(self.time_ms or 0),
            device=values.name(self.device) or None,
        )

    def to_sightings(self) -> list[Sighting]:
        """For a passive scan, whose device is the receiver. Its time is the start of a long scan, and is left out."""
        receiver = canonical_id(self.device)
        return [
            Sighting(receiver, address, rssi, technology=technology)
            for radio, technology in _TECHNOLOGIES.items()
            for address, rssi in self._heard(radio)
        ]

    def _heard(self, radio: str) -> list[tuple[str, float]]:
        levels = self.sensors.get(radio) or {}
        if len(levels) > MAX_READINGS:
            raise InvalidInputError(f"`s.{radio}` has {len(levels):,} readings: send at most {MAX_READINGS:,}")
        return sorted(_usable(levels))


class _Router(Struct):
    mac: str = ""
    rssi: Any = None


class FindFingerprint(Struct, kw_only=True):
    """The scan of FIND, FIND3's forerunner."""

    group: str = ""
    username: str = ""
    location: str = ""
    timestamp: float | None = None
    routers: Annotated[list[_Router], Meta(max_length=MAX_READINGS)] | None = field(
        name="wifi-fingerprint", default=None
    )

    def to_scan(self, room: str) -> Find3Scan:
        sensors: dict[str, dict[str, Any] | None] = {"wifi": {each.mac: each.rssi for each in self.routers or ()}}
        return Find3Scan(
            family=self.group, device=self.username, time_ms=self.timestamp, location=room, sensors=sensors
        )


class PassiveSettings(Struct, kw_only=True):
    """A `device` with a `location` starts learning there, and one without stops it."""

    family: str = ""
    device: str = ""
    location: str = ""

    def __post_init__(self) -> None:
        self.family, self.device, self.location = map(folded, (self.family, self.device, self.location))

    @property
    def address(self) -> str:
        radio, _, address = self.device.partition("-")
        if radio not in _TECHNOLOGIES:
            raise InvalidInputError("`device` must be wifi- or bluetooth- and an address, or an enrolled tag's name")
        return canonical_id(address)


def _usable(levels: dict[str, Any]) -> Iterator[tuple[str, float]]:
    """FIND3 takes any name and value, so one odd reading must not cost the scan."""
    for name, level in levels.items():
        dbm = values.number_or_none(level) if isinstance(level, str) else level
        if isinstance(dbm, int | float) and abs(dbm) <= MAX_RSSI:
            try:
                yield canonical_id(name.strip()), values.whole_if_possible(dbm)
            except InvalidInputError:
                continue


class Guess(Struct):
    location: str
    probability: float


class Analysis(Struct, omit_defaults=True):
    guesses: list[Guess]
    is_unknown: bool = False


def analysis(position: Position | None, zones: Zones) -> Analysis:
    """The position's zone, then the other rooms of its cells. A position that lies in no zone is unknown."""
    if position is None or position.zone is None:
        return Analysis([Guess(UNKNOWN_ROOM, 1.0)], is_unknown=True)
    shares = defaultdict(float, {position.zone: 0.0})
    floor = position.cells[0].floor if position.cells else None  # an answer's cells are of one layer
    drawn = zones.at_each([(cell.x or 0, cell.y or 0) for cell in position.cells], floor or 0)
    for cell, zone in zip(position.cells, drawn, strict=True):
        if room := cell.zone if cell.x is None else zone:
            shares[room] += cell.probability
    rooms = sorted(shares, key=lambda room: (room != position.zone, -shares[room]))
    # Some clients take the first guess and some the likeliest, so the position's own zone must be both.
    ranked = zip(rooms, sorted(shares.values(), reverse=True), strict=True)
    return Analysis([Guess(room, round(min(share, 1.0), 4)) for room, share in ranked])


class DeviceFilter(Struct):
    """The parameters of `by_location`."""

    history: float = 120
    probability: float = 0
    num_scanners: float = 0
    randomized: bool = True
    active_mins: Literal[0] = 0  # how long a device has been about is not kept


def by_location(positions: Iterable[DevicePosition], zones: Zones, wanted: DeviceFilter) -> list[dict[str, Any]]:
    rooms: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for position in positions:
        best, heard = analysis(position, zones).guesses[0], len(position.scan.wifi) + len(position.scan.ble)
        randomized = bool(_RANDOMIZED.fullmatch(position.device))
        if best.probability >= wanted.probability and heard >= wanted.num_scanners and randomized <= wanted.randomized:
            facts = {"probability": best.probability, "randomized": randomized, "num_scanners": heard}
            rooms[best.location].append({"device": position.device, "timestamp": position.time} | facts)
    return [{"location": room, "devices": devices, "total": len(devices)} for room, devices in sorted(rooms.items())]


def sensors(family: str, position: DevicePosition) -> dict[str, Any]:
    """The scan that gave `position`. FIND3's app crashes without `t`, `s.wifi` or `s.bluetooth`, and shows `l`."""
    heard = {
        "wifi": {reading.bssid: reading.rssi for reading in position.scan.wifi},
        "bluetooth": {beacon.id: beacon.rssi for beacon in position.scan.ble},
    }
    names = {"f": family, "d": position.device, "l": position.reported_zone or ""}
    return {"t": round(position.time.timestamp() * 1000), **names, "s": heard, "gps": {}}


def frame(family: str, position: DevicePosition, zones: Zones) -> dict[str, Any]:
    """What FIND3 sends over its WebSocket and MQTT for each located scan."""
    scan, guesses = sensors(family, position), analysis(position, zones).guesses
    return {"sensors": scan, "guesses": guesses, "location": guesses[0].location, "time": scan["t"]}
