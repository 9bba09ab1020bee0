"""A whole log of sightings as reports, for `import`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from app.positioning.sightings.heard import Heard
from app.positioning.sightings.stays import Stay
from hereabouts.wire.levels import is_measured
from hereabouts.wire.reports import Report
from hereabouts.wire.scans import CsiEntry
from hereabouts.wire.sightings import Sighting


def reports_of(sightings: Iterable[Sighting]) -> Iterator[Report]:
    """One for each tag, second and place, whose `device` is the sightings' `id` as it is given.

    The caller has left out strangers. Sightings may come in any order, and twice. Those with no time, or with neither a
    level nor CSI, are skipped.
    """
    by_tag: defaultdict[str, list[Heard]] = defaultdict(list)
    for each in sightings:
        rssi = each.rssi if each.rssi is not None and is_measured(each.rssi) else None
        if each.time and (rssi or each.csi):
            csi = msgspec.msgpack.encode(replace(each.csi, bssid=each.receiver)) if each.csi else None
            is_wifi = each.technology == "wifi" or csi is not None
            by_tag[each.id].append(Heard(each.receiver, each.time.timestamp(), rssi, is_wifi, each.location, csi))
    for device, heard in by_tag.items():
        for scan in Stay().scans(heard):
            levels = scan.sweep.levels()
            yield Report(
                wifi=levels.wifi,
                ble=levels.ble,
                csi=[msgspec.msgpack.decode(packed, type=CsiEntry) for _, packed in scan.sweep.csi],
                location=scan.location,
                time=datetime.fromtimestamp(scan.sweep.time_s, UTC),
                id=scan.id,
                device=device,
            )
