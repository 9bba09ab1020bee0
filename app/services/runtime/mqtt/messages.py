"""What is published over MQTT for a device and for a zone, and under which topics."""

import hashlib
import re
from typing import Any, NamedTuple

from hereabouts import __version__
from hereabouts.wire.positions import DevicePosition

# Home Assistant's own words.
HOME, NOT_HOME, ONLINE, OFFLINE = "home", "not_home", "online", "offline"
# Longer than a phone sleeps between scans. Without a message for this long, Home Assistant stops trusting a zone.
_SENSOR_EXPIRES_S = 600
# Home Assistant takes the payload "None" for no value. An erasure's message is empty.
_ZONE_TEMPLATE = "{% set at = value_json | default({}) %}{{ 'not_home' if at.get('away') else at.get('zone') }}"
_ORIGIN = {"name": "Hereabouts", "sw_version": __version__}
# Separators, wildcards, the escape itself, and the code points for which a broker drops the connection.
_NONCHARACTERS = "".join(f"{chr(plane + 0xFFFE)}{chr(plane + 0xFFFF)}" for plane in range(0, 0x110000, 0x10000))
_NOT_TEXT = re.compile(f"[/+#%\x00-\x1f\x7f-\x9f\ufdd0-\ufdef{_NONCHARACTERS}]")


class Entity(NamedTuple):
    """The two retained topics of one thing that Home Assistant shows, in the order to clear them."""

    discovery: str
    state: str


class Topics:
    """A site's. In place of a device, None gives the filters for all."""

    def __init__(self, site: str, discovery_prefix: str) -> None:
        self.site, self.node, self._prefix = site, f"hereabouts_{_identifier(site)}", discovery_prefix

    def sensor(self, device: str | None) -> Entity:
        return self._entity("devices", f"sensor/{self.node}", device)

    def tracker(self, device: str | None) -> Entity:
        return self._entity("presence", f"device_tracker/{self.node}", device)

    def count(self, zone: str | None) -> Entity:
        """Here None is the whole site."""
        if zone:
            return self._entity("zones", f"sensor/{self.node}_zones", zone)
        return Entity(f"{self._prefix}/sensor/{self.node}_site/occupancy/config", f"hereabouts/{self.site}/occupancy")

    def zone_counts(self) -> Entity:
        return self._entity("zones", f"sensor/{self.node}_zones", None)

    def find3(self, device: str) -> str:
        return f"{self.site}/location/{_escaped(device)}"

    def retained(self, device: str | None) -> list[str]:
        counts = [] if device else [*self.zone_counts(), *self.count(None)]
        return [*self.sensor(device), *self.tracker(device), *counts]

    def _entity(self, branch: str, node: str, name: str | None) -> Entity:
        level, leaf = ("+", "+") if name is None else (_escaped(name), _identifier(name))
        return Entity(f"{self._prefix}/{node}/{leaf}/config", f"hereabouts/{self.site}/{branch}/{level}")


def state(position: DevicePosition, away: bool) -> dict[str, Any]:
    """Home Assistant's maps show whatever has `latitude` and `longitude`."""
    place = {name: None if away else getattr(position, name) for name in ("zone", "x", "y", "floor", "accuracy_m")}
    facts = {"device": position.device, **place, "time": position.time, "away": away}
    on_earth = {"latitude": position.lat, "longitude": position.lon, "gps_accuracy": position.accuracy_m}
    return facts if away or position.lat is None else facts | on_earth


def sensor(topics: Topics, device: str, away_after_s: float) -> dict[str, Any]:
    """Its state is the zone, and its attributes are the position."""
    topic = topics.sensor(device).state
    return _of_device(topics, device, "") | {
        "name": "Zone",
        "icon": "mdi:map-marker",
        "state_topic": topic,
        "value_template": _ZONE_TEMPLATE,
        "json_attributes_topic": topic,
        "expire_after": max(_SENSOR_EXPIRES_S, round(away_after_s)),
    }


def tracker(topics: Topics, device: str, status_topic: str) -> dict[str, Any]:
    """A tracker cannot expire, so its `home` holds only while the service is online. Its `not_home` stays."""
    topic = topics.tracker(device).state
    while_away = {"topic": topic, "payload_available": NOT_HOME, "payload_not_available": HOME}
    return _of_device(topics, device, "_tracker") | {
        "name": None,  # it takes the device's
        "state_topic": topic,
        # A Person takes such a tracker's `home` before GPS, and GPS before its `not_home`.
        "source_type": "router",
        "availability": [{"topic": status_topic}, while_away],
        "availability_mode": "any",
    }


def count(topics: Topics, zone: str | None, status_topic: str) -> dict[str, Any]:
    """Of a zone, or of the whole site."""
    return {
        "name": zone or "Occupancy",
        "unique_id": f"{topics.node}_zone_{_identifier(zone)}" if zone else f"{topics.node}_occupancy",
        "icon": "mdi:account-multiple",
        "state_topic": topics.count(zone).state,
        "state_class": "measurement",
        "unit_of_measurement": "devices",
        "availability_topic": status_topic,
        "device": {"identifiers": [topics.node], "name": topics.site, "model": "Site"},
        "origin": _ORIGIN,
    }


def _of_device(topics: Topics, device: str, suffix: str) -> dict[str, Any]:
    unique = f"{topics.node}_{_identifier(device)}"
    about = {"identifiers": [unique], "name": device, "model": f"Tracked in {topics.site}"}
    return {"unique_id": unique + suffix, "device": about, "origin": _ORIGIN}


def _escaped(name: str) -> str:
    return _NOT_TEXT.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), name)


def _identifier(name: str) -> str:
    """Discovery topics take only letters, digits, - and _."""
    return hashlib.sha256(name.encode()).hexdigest()[:16]
