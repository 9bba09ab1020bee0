"""What every phone log comes down to, and its two uses: as a walk, or as a survey between its waypoints."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from operator import attrgetter
from typing import Any, TypeVar

import msgspec

from app.formats import values
from app.formats.notes import Notes
from app.formats.options import ImportOptions, UnsettledError
from app.formats.source import Contents
from hereabouts.errors import InvalidInputError
from hereabouts.wire.faults import field_fault
from hereabouts.wire.fields import MAX_BODY_BYTES, Seconds
from hereabouts.wire.levels import is_measured
from hereabouts.wire.reports import Location, Report
from hereabouts.wire.scans import BleReading, WifiReading
from hereabouts.wire.walks import Anchor, GnssFix, Imu, SensorRow, TimedScan, Walk

# Beacons are heard one by one. Those this close to a scan, about two steps' worth, belong to it.
BEACON_WINDOW_S = 2.0

_Checked = TypeVar("_Checked")


def checked(fields: object, kind: type[_Checked]) -> _Checked:
    """A line's fields as a wire type, so that one bad line is caught here and does not cost the whole walk."""
    return msgspec.convert(fields, kind, strict=False)


def seconds(value: str | float) -> float:
    t: float = msgspec.convert(value, Seconds, strict=False)
    return round(t, 3)


@dataclass
class Recording:
    """Every time is in seconds after `start`."""

    start: datetime | None = None
    floor: int | None = None
    imu: defaultdict[str, list[SensorRow]] = field(default_factory=lambda: defaultdict(list))
    gnss: list[GnssFix] = field(default_factory=list)
    waypoints: list[Anchor] = field(default_factory=list)
    wifi: defaultdict[float, list[WifiReading]] = field(default_factory=lambda: defaultdict(list))
    beacons: list[tuple[float, BleReading]] = field(default_factory=list)

    def add_motion(self, sensor: str, t: float, axes: list[str]) -> None:
        self.imu[sensor].append(msgspec.convert([t, *axes], SensorRow, strict=False))

    def add_wifi(self, t: float, ssid: str, bssid: str, rssi: str, **details: Any) -> None:
        fields = {"bssid": values.transmitter(bssid), "rssi": rssi, "ssid": values.network_name(ssid), **details}
        reading = checked(fields, WifiReading)
        self.wifi[t].append(reading)

    def add_beacon(self, t: float, address: str, rssi: str) -> None:
        self.beacons.append((t, checked({"id": values.transmitter(address), "rssi": rssi}, BleReading)))

    def add_waypoint(self, **fields: object) -> None:
        try:
            mark = checked(fields, Anchor)
        except msgspec.ValidationError as error:
            # Skipping it would put the scans around it on a short cut that nobody walked.
            raise UnsettledError(f"the waypoint is unreadable ({field_fault(error, Anchor)}): correct it") from None
        if (mark.lat, mark.lon) != (0, 0):  # GetSensorData writes zeros, for the surveyor to fill in later
            self.waypoints.append(mark)

    def contents(self, log: str, options: ImportOptions, notes: Notes) -> Contents:
        self.waypoints.sort(key=attrgetter("t"))
        scans = self._scans()
        if not scans:
            raise InvalidInputError("the log holds no Wi-Fi or Bluetooth scan: record with them switched on")
        if options.at:
            notes.remark("--at and --zone do not apply to a phone log, whose scans were taken on the move")
        if not options.survey:
            if len(self.waypoints) > 1:
                notes.remark("A walk uses only its first waypoint and those at a change of floor; --survey uses all")
            return Contents(f"{log}, as a walk", iter([self._walk(scans)]))
        if len(self.waypoints) < 2:
            raise InvalidInputError("a survey needs two waypoints or more: import this log without --survey")
        return Contents(f"{log}, as a survey along its waypoints", self._survey(scans, notes))

    def _scans(self) -> list[TimedScan]:
        times = sorted(self.wifi)
        heard: defaultdict[float, dict[str, BleReading]] = defaultdict(dict)
        for t, beacon in sorted(self.beacons, key=lambda sighting: sighting[0]):
            after = bisect_left(times, t)
            nearest = min(times[max(after - 1, 0) : after + 1], key=lambda each: abs(each - t), default=None)
            if nearest is None or abs(nearest - t) > BEACON_WINDOW_S:
                nearest = (t // BEACON_WINDOW_S + 0.5) * BEACON_WINDOW_S
            held = heard[nearest].get(beacon.id)
            if held is None or not is_measured(held.rssi) or (t <= nearest and is_measured(beacon.rssi)):
                heard[nearest][beacon.id] = beacon
        return [
            TimedScan(t=t, wifi=self.wifi.get(t, []), ble=list(heard[t].values())) for t in sorted({*times, *heard})
        ]

    def _walk(self, scans: list[TimedScan]) -> Walk:
        # Without the waypoints on the stairs, the scans beyond them would land on the floor where the walk began.
        stairs = [mark for pair in pairwise(self.waypoints) if pair[0].floor != pair[1].floor for mark in pair]
        anchors = list({mark.t: mark for mark in self.waypoints[:1] + stairs}.values())
        floor = anchors[0].floor if anchors else self.floor
        walk = Walk(start=self.start, floor=floor, imu=Imu(**self.imu), gnss=self.gnss, anchors=anchors, scans=scans)
        if len(msgspec.json.encode(walk)) > MAX_BODY_BYTES - 2**10:
            raise InvalidInputError("the walk is too long to send: split the log into parts of half an hour or less")
        return walk

    def _survey(self, scans: list[TimedScan], notes: Notes) -> Iterator[Report]:
        times = [mark.t for mark in self.waypoints]
        for scan in scans:
            after = max(bisect_left(times, scan.t), 1)
            if not times[0] <= scan.t <= times[-1]:
                notes.count("Scans left out before the first waypoint or after the last")
            elif self.waypoints[after - 1].floor != self.waypoints[after].floor:
                notes.count("Scans left out between waypoints on different floors")
            else:
                location = _between(self.waypoints[after - 1], self.waypoints[after], scan.t)
                time = self.start + timedelta(seconds=scan.t) if self.start else None
                yield Report(wifi=scan.wifi, ble=scan.ble, location=location, time=time)


def _between(earlier: Anchor, later: Anchor, t: float) -> Location:
    """Where a walker at a steady pace is at `t`."""
    share = (t - earlier.t) / (later.t - earlier.t) if later.t > earlier.t else 0.0

    def along(start: float | None, end: float | None, digits: int) -> float | None:
        return None if start is None or end is None else round(start + share * (end - start), digits)

    x, y = along(earlier.x, later.x, 3), along(earlier.y, later.y, 3)
    lat, lon = along(earlier.lat, later.lat, 8), along(earlier.lon, later.lon, 8)
    return Location(x=x, y=y, lat=lat, lon=lon, floor=earlier.floor)
