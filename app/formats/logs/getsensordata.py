"""Logs of the Android app GetSensorData, as in the IPIN competitions: `TAG;app time;…`."""

import re
from collections import defaultdict
from statistics import median

from app.formats.logs.lines import feed_lines
from app.formats.logs.recording import Recording, checked, seconds
from app.formats.notes import Notes
from app.formats.options import ImportOptions
from app.formats.source import Contents, Source
from app.formats.times import Clock
from hereabouts.wire.walks import GnssFix

# Rows reach the app well within this. A larger gap means that the sensor's clock stood still or jumped.
MAX_DELIVERY_DELAY_S = 1.0

_SIGNATURE = re.compile(r"^(ACCE|GYRO|MAGN|AHRS|WIFI|POSI|GNSS|BLE4);\d+\.\d+;|^%.*GetSensorData", re.MULTILINE)
_CREATED = "% Date of creation:"
# Each sensor's name in a walk, and the field of its x axis.
_SENSORS = {
    "ACCE": ("accelerometer", 3),
    "GYRO": ("gyroscope", 3),
    "MAGN": ("magnetometer", 3),
    "AHRS": ("rotation_vector", 6),
}


def is_getsensordata(source: Source) -> bool:
    return bool(_SIGNATURE.search(source.opening))


def read_getsensordata(source: Source, options: ImportOptions, notes: Notes) -> Contents:
    log = _Log(Clock(options, notes))
    feed_lines(source, ";", log.read, notes)
    log.steady_motion_times()
    return log.recording.contents("A GetSensorData log", options, notes)


class _Log:
    def __init__(self, clock: Clock) -> None:
        self.recording = Recording()
        self._clock = clock
        self._sensor_times: defaultdict[str, list[float]] = defaultdict(list)
        self._last_fix = ""

    def read(self, fields: list[str]) -> None:
        tag = fields[0].upper()
        if tag in _SENSORS:
            sensor, x = _SENSORS[tag]
            sensor_time = float(fields[2])
            self.recording.add_motion(sensor, float(fields[1]), fields[x : x + 3])
            self._sensor_times[sensor].append(sensor_time)
        elif tag == "WIFI":
            self._read_wifi(fields if fields[-1] else fields[:-1])
        elif tag == "BLE4":
            # Early versions of the app do not name the kind of beacon before its address.
            address = 2 if ":" in fields[2] else 3
            self.recording.add_beacon(seconds(fields[1]), fields[address], fields[address + 1])
        elif tag == "GNSS" and fields[2] != self._last_fix:  # nearly every fix is written twice
            _, t, self._last_fix, lat, lon, _, _, accuracy_m, _, _, in_use, *_ = fields
            fix = {"t": t, "lat": lat, "lon": lon, "accuracy_m": accuracy_m, "satellites": in_use}
            self.recording.gnss.append(checked(fix, GnssFix))
        elif tag == "POSI":
            _, t, _, lat, lon, floor, *_ = fields
            self.recording.add_waypoint(t=t, lat=lat, lon=lon, floor=floor)
        elif fields[0].startswith(_CREATED):
            self.recording.start = self._clock.read(fields[0].removeprefix(_CREATED))

    def _read_wifi(self, fields: list[str]) -> None:
        # Counted from the end, because a network's name may hold semicolons. Early versions give no frequency.
        address = -2 if ":" in fields[-2] else -3
        frequency = fields[-2] if address == -3 else None
        ssid = ";".join(fields[3:address])
        self.recording.add_wifi(seconds(fields[1]), ssid, fields[address], fields[-1], frequency=frequency)

    def steady_motion_times(self) -> None:
        """The app stamps rows in bursts. Move each sensor's own even clock onto the app's, and use that."""
        for sensor, own_times in self._sensor_times.items():
            pairs = list(zip(self.recording.imu[sensor], own_times, strict=True))
            offset = median(row[0] - own for row, own in pairs)
            self.recording.imu[sensor] = [
                (round(own + offset, 4) if abs(own + offset - t) < MAX_DELIVERY_DELAY_S else t, x, y, z)
                for (t, x, y, z), own in pairs
            ]
