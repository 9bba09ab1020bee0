"""ESPresense 3 and 4, over MQTT."""

from datetime import datetime

import msgspec

from app.formats.receivers.heard import Heard, is_online
from hereabouts.wire.fields import Dbm
from hereabouts.wire.sightings import Sighting

# A sensor's reports lie one level below `devices/ID/NODE`, and so never arrive.
FILTERS = "devices/+/+", "rooms/+/status", "rooms/+/telemetry"
# These ids name a kind of advertisement. Enrolling one would follow every passer-by with such a device.
_SHARED = "apple:", "msft:", "md:", "sd:", "ad:", "exp:", "smarttag:"
# Nodes advertise too, and know each other by this and their name.
_NODE = "node:"


class _Report(msgspec.Struct, gc=False):
    id: str
    mac: str = ""
    rssi: Dbm | None = None


_decode = msgspec.json.Decoder(_Report).decode


def read(levels: list[str], payload: bytes, time: datetime, heard: Heard) -> None:
    """`levels` are those of the topic, below `espresense`."""
    match levels:
        case ["devices", _, node]:
            report = _decode(payload)
            if report.rssi is not None:
                heard.add_packet([Sighting(node, each, report.rssi, time) for each in _ids(report)])
        case ["rooms", node, "status"]:
            heard.online[node] = is_online(payload)
        case ["rooms", node, "telemetry"]:
            heard.online[node] = True


def _ids(report: _Report) -> list[str]:
    """A tag may be enrolled under either."""
    ids = [report.mac] if report.mac else []
    if report.id != report.mac and not report.id.startswith(_SHARED):
        ids.append(report.id.removeprefix(_NODE))
    return ids
