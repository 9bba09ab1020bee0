"""The request bodies of Google's and Ichnaea's geolocation API."""

import hashlib
import math
from collections.abc import Iterator
from statistics import median
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from app.formats import values
from app.formats.times import from_epoch
from hereabouts.errors import InvalidInputError
from hereabouts.wire.fields import MAX_READINGS, MAX_RSSI, Latitude, Longitude, Radius
from hereabouts.wire.levels import is_range
from hereabouts.wire.reports import Location, Report
from hereabouts.wire.scans import BleReading, RangeReading, Scan, WifiReading
from hereabouts.wire.transmitters import canonical_id

# What Ichnaea assumes of a network that is listed without its strength.
_UNSTATED_DBM = -80
# A fix that claims nothing counts as a poor one.
_UNSTATED_ACCURACY_M = 50.0
# Near buildings, receivers claim a few metres while they are tens out. No satellite fix may pass for a surveyed one.
_BEST_SATELLITE_ACCURACY_M = 8.0
_WORST_ACCURACY_M = 1e6
_WALKING_M_PER_S = 1.4
_MAX_MHZ = 100_000
_ID_BYTES = 12

_Age = Annotated[float, Meta(ge=-1e14, le=1e14)]


class EstimatedDistance(Struct, gc=False):
    """NeoStumbler's Wi-Fi RTT range, in metres."""

    distance: float | None = None
    accuracy: float | None = None
    type: str | None = None


class HeardNetwork(Struct, rename="camel", gc=False):
    """An access point or a beacon. `age` is in ms before the request's moment, and may be negative."""

    mac_address: str | None = None
    signal_strength: float | None = None
    age: _Age | None = None
    frequency: float | None = None
    ssid: str | None = None
    estimated_distance: EstimatedDistance | None = None


_Networks = Annotated[list[HeardNetwork], Meta(max_length=MAX_READINGS)] | None


class Heard(Struct, rename="camel", kw_only=True):
    """The body of a geolocate."""

    wifi_access_points: _Networks = None
    bluetooth_beacons: _Networks = None

    def to_scan(self, unstated_dbm: float | None = _UNSTATED_DBM) -> Scan:
        """One odd reading does not cost the scan."""
        usable = list(_usable(self.wifi_access_points, unstated_dbm))
        wifi = [
            WifiReading(address, dbm, _megahertz(network), network.ssid and values.network_name(network.ssid), age_ms)
            for address, dbm, age_ms, network in usable
        ]
        ble = [BleReading(*heard[:3]) for heard in _usable(self.bluetooth_beacons, unstated_dbm)]
        ranges = (_range(address, age_ms, network.estimated_distance) for address, _, age_ms, network in usable)
        return Scan(wifi=wifi, ble=ble, ranges=list(filter(None, ranges)))


class Fix(Struct):
    latitude: Latitude
    longitude: Longitude
    accuracy: Radius | None = None
    age: _Age | None = None
    speed: Annotated[float, Meta(ge=0, le=1e4)] | None = None
    source: str | None = None


class Item(Heard, kw_only=True):
    """One scan of a geosubmit, with the place that the phone believed it was in."""

    position: Fix
    timestamp: float | None = None

    def to_report(self, device: str) -> Report:
        """Its id comes from its content, so that it is stored once however often it is sent."""
        scan, fix = self.to_scan(unstated_dbm=None), self.position
        if not scan.wifi:
            raise InvalidInputError("the item has no Wi-Fi")
        if fix.source == "query":
            raise InvalidInputError("the item's position is itself the answer to a geolocate")
        levels = sorted([(each.bssid, each.rssi) for each in scan.wifi] + [(each.id, each.rssi) for each in scan.ble])
        content = msgspec.msgpack.encode((self.timestamp, fix.latitude, fix.longitude, levels))
        return Report(
            wifi=scan.wifi,
            ble=scan.ble,
            ranges=scan.ranges,
            location=Location(lat=fix.latitude, lon=fix.longitude, accuracy_m=self._accuracy_m()),
            time=from_epoch(self.timestamp or 0),
            id=hashlib.sha256(content).digest()[:_ID_BYTES].hex(),
            device=device,
        )

    def _accuracy_m(self) -> float:
        """The fix's own, and how far the phone moved between the fix and the scan."""
        fix = self.position
        accuracy_m = fix.accuracy or _UNSTATED_ACCURACY_M
        if fix.source != "manual":
            accuracy_m = max(accuracy_m, _BEST_SATELLITE_ACCURACY_M)
        lag_s = (median([network.age or 0 for network in self.wifi_access_points or ()]) - (fix.age or 0)) / 1000
        moved_m = lag_s * (_WALKING_M_PER_S if fix.speed is None else fix.speed)
        return round(min(math.hypot(accuracy_m, moved_m), _WORST_ACCURACY_M), 1)


def _usable(networks: _Networks, unstated_dbm: float | None) -> Iterator[tuple[str, float, float | None, HeardNetwork]]:
    for network in networks or ():
        dbm = unstated_dbm if network.signal_strength is None else network.signal_strength
        if network.mac_address and dbm is not None and abs(dbm) <= MAX_RSSI:
            try:
                address = canonical_id(network.mac_address)
            except InvalidInputError:
                continue
            yield address, values.whole_if_possible(dbm), network.age and max(network.age, 0), network


def _range(address: str, age_ms: float | None, given: EstimatedDistance | None) -> RangeReading | None:
    """A one-sided range includes the access point's time to answer, which makes it kilometres too long."""
    if given is None or given.type != "TWO_SIDED" or given.distance is None or not is_range(given.distance):
        return None
    accuracy_m = given.accuracy if given.accuracy and 0 < given.accuracy <= _WORST_ACCURACY_M else None
    return RangeReading(address, given.distance, accuracy_m, age_ms)


def _megahertz(network: HeardNetwork) -> int | None:
    return round(network.frequency) if network.frequency and 0 < network.frequency <= _MAX_MHZ else None
