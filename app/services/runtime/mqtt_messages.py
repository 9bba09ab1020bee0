"""What is published over MQTT for a tracked device, and under which topics."""

import hashlib
import re
from typing import Any, NamedTuple

from hereabouts import __version__
from hereabouts.wire.positions import DevicePosition

# Longer than a phone sleeps between scans. After this Home Assistant shows a device as unavailable.
AWAY_AFTER_S = 600
# Home Assistant takes the payload "None" for no value.
_ZONE_TEMPLATE = "{{ value_json.zone }}"
# Separators, wildcards, the escape itself, and the code points for which a broker drops the connection.
_NONCHARACTERS = "".join(f"{chr(plane + 0xFFFE)}{chr(plane + 0xFFFF)}" for plane in range(0, 0x110000, 0x10000))
_NOT_TEXT = re.compile(f"[/+#%\x00-\x1f\x7f-\x9f\ufdd0-\ufdef{_NONCHARACTERS}]")


class Topics(NamedTuple):
    """A device's topics. With no device, the filters for all of a site's."""

    state: str
    discovery: str
    find3: str


def topics(site: str, device: str | None, discovery_prefix: str) -> Topics:
    level, node = ("+", "+") if device is None else (_escaped(device), _identifier(device))
    return Topics(
        f"hereabouts/{site}/devices/{level}",
        f"{discovery_prefix}/sensor/hereabouts_{_identifier(site)}/{node}/config",
        f"{site}/location/{level}",
    )


def state(position: DevicePosition) -> dict[str, Any]:
    """Home Assistant's maps show whatever has `latitude` and `longitude`."""
    on_earth = {"latitude": position.lat, "longitude": position.lon, "gps_accuracy": position.accuracy_m}
    facts = {name: getattr(position, name) for name in ("device", "zone", "x", "y", "floor", "accuracy_m", "time")}
    return facts | (on_earth if position.lat is not None else {})


def discovery(site: str, device: str, where: Topics) -> dict[str, Any]:
    """A sensor whose state is the zone, and whose attributes are the position."""
    unique, topic = f"hereabouts_{_identifier(site)}_{_identifier(device)}", where.state
    return {
        "name": "Zone",
        "unique_id": unique,
        "icon": "mdi:map-marker",
        "state_topic": topic,
        "value_template": _ZONE_TEMPLATE,
        "json_attributes_topic": topic,
        "expire_after": AWAY_AFTER_S,
        "device": {"identifiers": [unique], "name": device, "model": f"Tracked in {site}"},
        "origin": {"name": "Hereabouts", "sw_version": __version__},
    }


def _escaped(name: str) -> str:
    return _NOT_TEXT.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), name)


def _identifier(name: str) -> str:
    """Discovery topics take only letters, digits, - and _."""
    return hashlib.sha256(name.encode()).hexdigest()[:16]
