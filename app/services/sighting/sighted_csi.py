"""The CSI that a receiver measured of a tag. In the tag's scan it stands under the receiver's id."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec
import numpy as np
from msgspec.structs import replace

from app.positioning.observation import Channel
from app.services.intake.csi_entries import read_entry
from app.services.site import Site
from app.storage.scan_blobs import PackedChannel
from app.storage.tags import Enrolled
from hereabouts.errors import InvalidInputError
from hereabouts.wire.scans import CsiEntry

# A scan is about a second long, and few tools capture faster than this.
MAX_PACKETS = 200

_decode = msgspec.msgpack.Decoder(list[PackedChannel]).decode


def packed(site: Site, owner: Enrolled, receiver: str, entry: CsiEntry, rssi: float | None) -> bytes:
    """A capture may hold the packets of other senders too, which are left out."""
    channels, _ = read_entry(replace(entry, bssid=receiver, rssi=rssi if entry.rssi is None else entry.rssi))
    owners = site.tags.owners({channel.transmitter for channel in channels})
    own = [each for each in channels if each.transmitter == receiver or owners.get(each.transmitter) is owner]
    if not own:
        raise InvalidInputError("the capture holds no packet of this tag")
    return msgspec.msgpack.encode([PackedChannel.of(_joined(receiver, [each])) for each in own])


def channels_in(parts: Iterable[tuple[str, bytes]]) -> list[Channel]:
    """One for each receiver and shape."""
    alike: defaultdict[tuple[str, object], list[Channel]] = defaultdict(list)
    for _, part in parts:
        for each in _decode(part):
            alike[each.transmitter, (each.shape[0], each.shape[2:], each.rssi is None)].append(each.channel())
    return [_joined(receiver, channels) for (receiver, _), channels in alike.items()]


def _joined(receiver: str, channels: list[Channel]) -> Channel:
    levels = [each.rssi for each in channels if each.rssi is not None]
    values = np.concatenate([each.values for each in channels])[-MAX_PACKETS:]
    return Channel(receiver, values, np.concatenate(levels)[-MAX_PACKETS:] if levels else None)
