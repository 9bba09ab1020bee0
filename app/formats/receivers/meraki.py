"""What Cisco Meraki's cloud posts, in version 3 of its Scanning API."""

from datetime import datetime
from typing import Literal

import msgspec

from app.formats.receivers.heard import Heard, ibeacons_in
from hereabouts.errors import InvalidInputError
from hereabouts.wire.fields import Dbm, Time
from hereabouts.wire.sightings import Sighting

# The documentation says BLE, and recorded posts say Bluetooth.
_TECHNOLOGIES: dict[str, Literal["ble", "wifi"]] = {"WiFi": "wifi", "BLE": "ble", "Bluetooth": "ble"}


class _Record(msgspec.Struct, rename="camel"):
    ap_mac: str
    rssi: Dbm


class _Location(msgspec.Struct, rename="camel"):
    time: Time
    rssi_records: list[_Record] | None = None


class _Latest(msgspec.Struct, rename="camel"):
    time: Time
    nearest_ap_mac: str
    nearest_ap_rssi: Dbm


class _Beacon(msgspec.Struct, rename="camel"):
    raw_data: str | None = None


class _Observation(msgspec.Struct, rename="camel"):
    client_mac: str
    locations: list[_Location] | None = None
    latest_record: _Latest | None = None
    ble_beacons: list[_Beacon] | None = None

    def ids(self) -> list[str]:
        names = (name for beacon in self.ble_beacons or () for name in ibeacons_in(beacon.raw_data or ""))
        return [self.client_mac, *list(names)[:1]]

    def levels(self) -> list[tuple[str, float, datetime]]:
        """The nearest access point alone would make a worse scan, so it counts only where there is no other."""
        located = [
            (record.ap_mac, record.rssi, location.time)
            for location in self.locations or ()
            for record in location.rssi_records or ()
        ]
        if located or not (latest := self.latest_record):
            return located
        return [(latest.nearest_ap_mac, latest.nearest_ap_rssi, latest.time)]


class _AccessPoint(msgspec.Struct):
    mac: str


class _Data(msgspec.Struct, rename="camel"):
    observations: list[msgspec.Raw] | None = None
    reporting_aps: list[_AccessPoint] | None = None


# Not strictly, since the documentation has levels as numbers here and as strings there.
_decode_observation = msgspec.json.Decoder(_Observation, strict=False).decode


class MerakiPost(msgspec.Struct):
    version: str | float
    secret: str = ""
    type: str = ""
    data: _Data | None = None

    def heard(self) -> Heard:
        """Oldest first. A post holds a minute of each client's movements."""
        if not str(self.version).startswith("3"):
            raise InvalidInputError("only version 3 of the Scanning API is read: choose V3 in Meraki's dashboard")
        if self.type not in _TECHNOLOGIES:
            raise InvalidInputError(f"`type` must be one of {', '.join(_TECHNOLOGIES)}")
        data, technology = self.data or _Data(), _TECHNOLOGIES[self.type]
        heard = Heard(online={each.mac: True for each in data.reporting_aps or ()})
        for raw in data.observations or ():
            with heard.counting_faults():
                observation = _decode_observation(raw)
                ids = observation.ids()
                for receiver, rssi, time in list(observation.levels()):
                    heard.add_packet([Sighting(receiver, each, rssi, time, technology) for each in ids])
        heard.sightings.sort(key=lambda sighting: sighting.time or 0)
        return heard
