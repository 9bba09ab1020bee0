"""The examples in the API docs. Tried in order on one site, they work."""

from app.api.access import EXAMPLE_SITE

_FIRST, _SECOND = "02:00:00:00:00:01", "02:00:00:00:00:02"

SITE = {"id": EXAMPLE_SITE, "cell_size_m": 1.2}
EQUIPMENT = [{"id": _FIRST, "x": 0, "y": 3, "height_m": 2.4}, {"id": _SECOND, "x": 16, "y": 3, "height_m": 2.4}]
SCAN = {
    "wifi": [{"bssid": _FIRST, "rssi": -47}, {"bssid": _SECOND, "rssi": -72}],
    "ranges": [{"id": _FIRST, "distance_m": 2.6, "accuracy_m": 0.4}],
}
OTHER_SCAN = {"wifi": [{"bssid": _FIRST, "rssi": -74}, {"bssid": _SECOND, "rssi": -45}]}
WIFI_QUERY = [f"{_FIRST},-47", f"{_SECOND},-72"]
REPORTS = [{**SCAN, "location": {"x": 2, "y": 3}}, {**OTHER_SCAN, "location": {"x": 14, "y": 3}}]
WALK = {
    "id": "to-the-stairs",
    "device": "phone-1",
    "start": "2026-03-01T10:00:00Z",
    "anchors": [{"t": 0, "x": 2, "y": 3}, {"t": 10, "x": 14, "y": 3}],
    "scans": [{"t": 0.5, **SCAN}, {"t": 9.5, **OTHER_SCAN}],
}
KEY = {"role": "reporter", "site": EXAMPLE_SITE, "name": "phone-1"}
ZONE = {"floor": 0, "polygon": [[0, 0], [8, 0], [8, 6], [0, 6]]}
PIN = {"location": {"x": 2, "y": 3}, "duration_s": 30}
TAG = {"addresses": ["02:00:00:00:00:09"]}
TAGS = [{"device": "trolley", "addresses": ["02:00:00:00:00:0a"], "learn": True}]
SIGHTINGS = [{"receiver": _FIRST, "id": "02:00:00:00:00:09", "rssi": -52, "technology": "wifi"}]
