"""A site's receivers as an operator sees them, and listening at one."""

import asyncio
import time
from collections.abc import Collection

from msgspec.structs import replace

from app.services import transmitters
from app.services.runtime.live.receivers import Receivers
from app.services.runtime.service import Service
from app.services.sighting.tag_index import rotates
from app.services.site import Site
from app.storage import models
from app.storage.columns import moment
from app.storage.database import Database
from hereabouts.errors import NotFoundError
from hereabouts.wire.health import SiteHealth
from hereabouts.wire.receivers import Listening, NearbyAddress, ReceiverInfo
from hereabouts.wire.records import BEACON_MARK
from hereabouts.wire.reports import Location
from hereabouts.wire.transmitters import canonical_id


async def every(service: Service, site: Site) -> list[ReceiverInfo]:
    """Those that have sent anything. Equipment that never has may be no receiver."""
    receivers = service.receivers_of(site)
    await receivers.swap_notes(site)
    if not receivers.signs:
        return []
    moved = await asyncio.to_thread(_moved, service.database, site, set(receivers.signs))
    names, now_s = {entry.id: entry.name for entry in site.geometry.equipment}, time.time()
    return [
        ReceiverInfo(
            id=name,
            name=names.get(name),
            place=_place(site, name),
            state=receivers.state_of(name, now_s),
            last_heard=moment(signs.heard_s) if signs.heard_s else None,
            rate=round(receivers.rates.get(name, 0.0), 2),
            warning=_silence(receivers, name, now_s) or moved.get(name) or _unlisted(site, name),
        )
        for name, signs in sorted(receivers.signs.items())
    ]


async def add_to_health(service: Service, site: Site, health: SiteHealth) -> SiteHealth:
    health.receivers = [each for each in await every(service, site) if each.warning]
    health.malformed = service.receivers_of(site).malformed
    if down := [each for each in health.receivers if each.state != "online"]:
        more = f" So have {len(down) - 1:,} more." if len(down) > 2 else " So has one more." * (len(down) - 1)
        health.advice = f"The receiver {down[0].name or down[0].id} has fallen silent.{more} {health.advice}"
    return health


async def listen(service: Service, site: Site, receiver: str) -> Listening:
    await service.receivers_of(site).listener.start(canonical_id(receiver))
    return await heard(service, site)


async def heard(service: Service, site: Site) -> Listening:
    listener = service.receivers_of(site).listener
    await listener.swap_notes()
    if (session := listener.session()) is None:
        raise NotFoundError("nobody is listening, and what was heard is forgotten: POST a `receiver` to listen")
    owners = site.tags.owners(session.levels)
    nearby = [
        NearbyAddress(
            address=address,
            rssi=round(level, 1),
            sightings=count,
            rotates=rotates(address),
            tag=owners[address].tag.device if address in owners else None,
        )
        for address, (level, count) in session.levels.items()
    ]
    return Listening(receiver=session.receiver, until=moment(session.until_s), heard=nearby, hidden=session.hidden)


def _place(site: Site, name: str) -> Location | None:
    listed = site.listed.get(name)
    if listed is None or listed.zone:
        return listed
    at = site.geometry.place(listed)
    return (
        listed if at.x is None or at.y is None else replace(listed, zone=site.geometry.zones.at(at.x, at.y, at.floor))
    )


def _silence(receivers: Receivers, name: str, now_s: float) -> str | None:
    state, silent_s = receivers.state_of(name, now_s), now_s - receivers.signs[name].heard_s
    if state == "offline":
        return "It has gone offline. Check its power and its network."
    return (
        f"It has sent nothing for {_duration(silent_s)}. Check its power and its network." * (state == "silent") or None
    )


def _duration(seconds: float) -> str:
    units = ("days", 86_400), ("hours", 3_600), ("minutes", 60)
    name, size = next((unit for unit in units if seconds >= 2 * unit[1]), ("seconds", 1))
    return f"{seconds // size:.0f} {name}"


def _unlisted(site: Site, name: str) -> str | None:
    return None if name in site.listed else "It has no place. List it as equipment, or it counts only after a survey."


def _moved(database: Database, site: Site, names: Collection[str]) -> dict[str, str]:
    with database.read() as connection:
        active = models.get(connection, site.pk, site.active_version)
    if active is None:
        return {}
    record = models.record_of(active)
    found = {
        name: "It seems to have moved: it hears places differently than it did. Check where it hangs."
        for each in record.transmitters
        if each.state == "moved" and (name := each.id.removeprefix(BEACON_MARK)) in names
    }
    for place in transmitters.model_places(site, record):
        if place.how == "misplaced" and (name := place.id.removeprefix(BEACON_MARK)) in names:
            where = f"about {place.off_m:.0f} m from" if place.off_m else "away from"
            found[name] = f"It seems to have moved: scans put it {where} its listed place. Correct the equipment."
    return found
