"""What a Ruuvi Gateway posts."""

from typing import Annotated

import msgspec

from app.formats.receivers.heard import Heard, ibeacons_in
from app.formats.times import from_epoch
from hereabouts.wire.fields import MAX_READINGS, Dbm
from hereabouts.wire.sightings import Sighting


class _Tag(msgspec.Struct):
    rssi: Dbm
    timestamp: float = 0
    data: str = ""


class _Data(msgspec.Struct):
    gw_mac: str
    tags: Annotated[dict[str, msgspec.Raw], msgspec.Meta(max_length=MAX_READINGS)] = {}


# Not strictly, since early firmware writes times as strings.
_decode_tag = msgspec.json.Decoder(_Tag, strict=False).decode


class RuuviPost(msgspec.Struct):
    data: _Data

    def heard(self) -> Heard:
        gateway = self.data.gw_mac
        heard = Heard(online={gateway: True})
        for address, raw in self.data.tags.items():
            with heard.counting_faults():
                tag = _decode_tag(raw)
                time = from_epoch(tag.timestamp)  # a gateway without a clock counts from its start
                heard.add_packet([Sighting(gateway, id_, tag.rssi, time) for id_ in (address, *ibeacons_in(tag.data))])
        return heard
