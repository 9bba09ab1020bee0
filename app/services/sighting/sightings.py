"""Taking in what fixed receivers hear, in whatever format it came. A stranger's sighting ends here."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Sequence

import msgspec

from app.positioning.sightings.heard import Delivery, Heard
from app.services.maps.zone_names import tidy_name
from app.services.runtime.live.inbox import TagKey
from app.services.runtime.service import Service
from app.services.sighting import following, sighted_csi
from app.services.sighting.tag_index import spelled
from app.services.site import Site
from app.storage.tags import Enrolled
from hereabouts.errors import InvalidInputError
from hereabouts.wire.levels import UNKNOWN_MARKS, is_measured
from hereabouts.wire.sightings import Sighting, SightingReceipt
from hereabouts.wire.transmitters import IRK_PREFIX, canonical_id, is_name

NATIVE = "sightings"
_NO_RECEIVER = "a `receiver` is a MAC address, or a name of at most 64 characters with a letter or digit first"
_NO_LEVEL = "a sighting needs `csi`, or an `rssi` in negative dBm"

_encode = msgspec.json.Encoder().encode


async def take(
    service: Service, site: Site, key_id: str, sightings: Sequence[Sighting], aliases: Counter[str] | None = None
) -> SightingReceipt:
    """A tag's position takes them into account once this has returned. A bad one costs only itself, and is counted.

    `aliases` says for each receiver how many only repeat a packet under another id, which adds nothing to its rate.
    """
    now_s, receivers = time.time(), service.receivers_of(site)
    counts, names, faults = Counter[str](), dict[str, str](), list[str]()
    for given, count in Counter([each.receiver for each in sightings]).items():
        try:
            names[given] = canonical_id(given)
            counts[names[given]] += count - (aliases[given] if aliases else 0)
        except InvalidInputError:
            faults += [_NO_RECEIVER] * count
    receivers.note(site, counts, now_s)
    owners = site.tags.owners({each.id for each in sightings})
    if (listening_at := receivers.listener.receiver) in counts:
        _listen(service, site, [each for each in sightings if names.get(each.receiver) == listening_at], owners)

    wanted = [each for each in sightings if each.id in owners and each.receiver in names]
    if any(each.csi for each in wanted):
        by_tag, unusable = await asyncio.to_thread(_by_tag, site, wanted, owners, names, now_s)
    else:
        by_tag, unusable = _by_tag(site, wanted, owners, names, now_s)
    if faults := faults + unusable:
        count_malformed(service, site, NATIVE, len(faults))
    if by_tag:
        lines = {TagKey(site.pk, pk): _encode(Delivery(now_s, key_id, heard)) + b"\n" for pk, heard in by_tag.items()}
        await following.deliver(service, site, lines)
    accepted = sum(map(len, by_tag.values()))
    return SightingReceipt(accepted, len(sightings) - accepted, faults[0] if faults else None)


async def note_receiver(service: Service, site: Site, receiver: str, online: bool) -> None:
    """A receiver says that it is there, or its will says that it is gone."""
    try:
        name, receivers = canonical_id(receiver), service.receivers_of(site)
    except InvalidInputError:
        count_malformed(service, site, NATIVE)
        return
    if online:
        receivers.note(site, {name: 0}, time.time())
    else:
        receivers.note_will(site, name, time.time())


def count_malformed(service: Service, site: Site, source: str, count: int = 1) -> None:
    """`source` names a format, and is shown in the site's health."""
    service.receivers_of(site).count_malformed(source, count)


def _by_tag(
    site: Site, sightings: Sequence[Sighting], owners: dict[str, Enrolled], names: dict[str, str], now_s: float
) -> tuple[dict[int, list[Heard]], list[str]]:
    """By the tag's pk, and what is wrong with each that could not be used."""
    by_tag: defaultdict[int, list[Heard]] = defaultdict(list)
    faults = []
    for each in sightings:
        owner, receiver, csi = owners[each.id], names[each.receiver], None
        rssi = each.rssi if each.rssi is not None and is_measured(each.rssi) else None
        try:
            if each.location:
                site.geometry.check(each.location)
                if each.location.zone:
                    tidy_name(each.location.zone)
            if each.csi:
                csi = sighted_csi.packed(site, owner, receiver, each.csi, rssi)
        except InvalidInputError as error:
            faults.append(str(error))
            continue
        if rssi is None and csi is None:
            if each.rssi not in UNKNOWN_MARKS:
                faults.append(_NO_LEVEL)
            continue
        time_s, is_wifi = each.time.timestamp() if each.time else now_s, each.technology == "wifi" or csi is not None
        by_tag[owner.pk].append(Heard(receiver, time_s, rssi, is_wifi, each.location, csi))
    return by_tag, faults


def _listen(service: Service, site: Site, sightings: Sequence[Sighting], owners: dict[str, Enrolled]) -> None:
    heard, hidden = [], 0
    for each in sightings:
        if IRK_PREFIX in each.id.lower():
            hidden += each.id not in owners
        elif each.rssi is not None and is_measured(each.rssi) and is_name(address := spelled(each.id)):
            heard.append((address, each.rssi))
    service.receivers_of(site).listener.note(heard, hidden)
