"""Traces of the Indoor Location Competition 2.0: Unix milliseconds, `TYPE_…` and values, separated by tabs."""

import re

from app.formats.logs.lines import feed_lines
from app.formats.logs.recording import Recording, seconds
from app.formats.notes import Notes, quoted
from app.formats.options import ImportOptions
from app.formats.source import Contents, Source
from app.formats.times import from_epoch
from hereabouts.errors import InvalidInputError

_SIGNATURE = re.compile(r"^\d{13}\tTYPE_[A-Z]", re.MULTILINE)
_FLOOR_NAME = re.compile(r"FloorName:([^\t\n]*)")
_FLOOR = re.compile(r"(?P<before>[FB]?)(?P<number>[1-9]\d?)(?P<after>[FB]?)")
_SENSORS = {
    "TYPE_ACCELEROMETER": "accelerometer",
    "TYPE_GYROSCOPE": "gyroscope",
    "TYPE_MAGNETIC_FIELD": "magnetometer",
    "TYPE_ROTATION_VECTOR": "rotation_vector",
}


def is_trace(source: Source) -> bool:
    return bool(_SIGNATURE.search(source.opening))


def read_trace(source: Source, options: ImportOptions, notes: Notes) -> Contents:
    start_ms = int(next(_SIGNATURE.finditer(source.opening))[0][:13])
    recording = Recording(start=from_epoch(start_ms), floor=_floor(source, options, notes))

    def read(fields: list[str]) -> None:
        if len(fields) < 2 or not fields[1].startswith("TYPE_"):
            return
        kind, now_ms = fields[1], int(fields[0])
        t = (now_ms - start_ms) / 1000
        if kind in _SENSORS:
            recording.add_motion(_SENSORS[kind], t, fields[2:5])
        elif kind == "TYPE_WIFI":
            ssid, bssid, rssi, frequency, heard_ms = fields[2:7]
            age_ms = max(0, now_ms - int(heard_ms))
            recording.add_wifi(seconds(t), ssid, bssid, rssi, frequency=frequency, age_ms=age_ms)
        elif kind == "TYPE_BEACON":  # by address, because a venue's beacons may all share one UUID, major and minor
            recording.add_beacon(seconds(t), address=fields[8], rssi=fields[6])
        elif kind == "TYPE_WAYPOINT":
            recording.add_waypoint(t=t, x=fields[2], y=fields[3], floor=recording.floor)

    feed_lines(source, "\t", read, notes)
    return recording.contents("An Indoor Location Competition trace", options, notes)


def _floor(source: Source, options: ImportOptions, notes: Notes) -> int | None:
    """The competition's own numbering: F1 or 1F is 0, and B1 is -1."""
    named = _FLOOR_NAME.search(source.opening)
    if options.floor is not None or not named:
        return options.floor
    floor = _FLOOR.fullmatch(named[1].strip().upper())
    if not floor or (letter := floor["before"] + floor["after"]) not in ("F", "B"):
        raise InvalidInputError(f"the floor's name {quoted(named[1])} does not tell its number: give --floor")
    number = int(floor["number"]) - 1 if letter == "F" else -int(floor["number"])
    notes.remark(f"Floor {floor[0]} is imported as floor {number}; --floor says otherwise")
    return number
