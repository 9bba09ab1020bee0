"""OpenMQTTGateway and Theengs Gateway, over MQTT."""

from datetime import datetime
from uuid import UUID

import msgspec

from app.formats.receivers.heard import Heard, is_online
from hereabouts.wire.beacons import ibeacon_name
from hereabouts.wire.fields import Dbm
from hereabouts.wire.sightings import Sighting

FILTERS = "+/BTtoMQTT/+", "+/LWT", "+/SYStoMQTT"


class _Report(msgspec.Struct, gc=False):
    id: str = ""
    rssi: Dbm | None = None
    uuid: str = ""
    major: int | None = None
    minor: int | None = None


_decode = msgspec.json.Decoder(_Report).decode


def read(levels: list[str], payload: bytes, time: datetime, heard: Heard) -> None:
    """`levels` are those of the topic, below the gateways' base topic."""
    match levels:
        # Another gateway decodes what is sent as `undecoded`, and publishes it again as its own.
        case [gateway, "BTtoMQTT", device] if device != "undecoded":
            report = _decode(payload)
            if report.id and report.rssi is not None:
                heard.add_packet([Sighting(gateway, each, report.rssi, time) for each in _ids(report)])
        case [gateway, "LWT"]:
            heard.online[gateway] = is_online(payload)
        case [gateway, "SYStoMQTT"]:
            heard.online[gateway] = True


def _ids(report: _Report) -> list[str]:
    if report.uuid and report.major is not None and report.minor is not None:
        return [report.id, ibeacon_name(UUID(report.uuid), report.major, report.minor)]
    return [report.id]
