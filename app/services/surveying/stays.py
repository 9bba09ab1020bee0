"""Starting, confirming, stopping and listing stays. A pin is a stay that is confirmed in advance."""

import asyncio
from datetime import datetime, timedelta

from msgspec.structs import replace
from sqlalchemy import Connection

from app.services.intake.senders import RECEIVERS
from app.services.maps.zone_names import NO_ROOM, ZoneNames, tidy_name
from app.services.runtime.live.state import LIFETIME_S
from app.services.runtime.service import Service
from app.services.site import Site
from app.services.surveying import stay_scans
from app.storage import reports, sites, stays
from app.storage.columns import now
from app.storage.database import Database
from app.storage.tables import reports as report_table
from app.storage.tables import stays as stay_table
from hereabouts.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError
from hereabouts.wire.batches import NewBatch
from hereabouts.wire.stays import MAX_STAY_S, Confirmation, NewPin, NewStay, Pin, Stay, StayInfo


async def start(service: Service, site: Site, wanted: NewStay) -> StayInfo:
    """Until it is confirmed, it places nothing and ends no other stay, since its request may have come late."""
    return await service.change(_add, service.database, site, await _new(service, site, wanted.device, wanted))


async def pin(service: Service, site: Site, listed_name: str, wanted: NewPin, reporter: str | None = None) -> Pin:
    """`reporter` is the id of the key that asks, unless that is an admin's."""
    stay = await _new(service, site, listed_name, wanted)
    stay = replace(stay, confirmed=stay.end, pinned=True, set_by=reporter)
    return Pin.of(await service.change(_add, service.database, site, stay))


def confirm(database: Database, site: Site, stay_id: str, word: Confirmation) -> StayInfo:
    with database.write() as connection:
        sites.lock(connection, site.pk)
        if not (found := stays.find(connection, site.pk, stay_table.c.id == stay_id)):
            raise _missing()
        [stay], changed = found, found.copy()
        if is_first := stay.confirmed is None:
            changed += _make_room(connection, site, stay)
        stood_until = min(stay.start + timedelta(seconds=min(word.stood_s, MAX_STAY_S)), stay.end, now())
        stay.confirmed = max(stay.confirmed or stay.start, stood_until)
        if word.stop:
            _cut(stay, now(), to_confirmed=True)
        _store(connection, site, changed)
        if is_first or word.stop:
            sites.announce(connection, site.pk)
        return _described(connection, site, stay_id)


def unpin(database: Database, site: Site, device: str, reporter: str | None = None) -> None:
    with database.write() as connection:
        sites.lock(connection, site.pk)
        stop_all(connection, site, device, reporter)
        sites.announce(connection, site.pk)


def stop_all(connection: Connection, site: Site, device: str, reporter: str | None = None) -> None:
    """Under the site's lock."""
    running = _running(connection, site, device, reporter)
    for stay in running:
        _cut(stay, now(), to_confirmed=True)
    _store(connection, site, running)


def get(database: Database, site: Site, stay_id: str) -> StayInfo:
    with database.read() as connection:
        return _described(connection, site, stay_id)


def newest(database: Database, site: Site, limit: int, offset: int) -> list[StayInfo]:
    with database.read() as connection:
        return stays.described(connection, site.pk, stay_table.c.confirmed.is_not(None), limit=limit, offset=offset)


async def _new(service: Service, site: Site, listed_name: str, wanted: NewPin) -> Stay:
    site.geometry.check(wanted.location)
    location = replace(wanted.location, zone=wanted.location.zone and tidy_name(wanted.location.zone))
    namesake = await service.devices.namesake(site, listed_name)
    device, key_id = (namesake.device, namesake.key_id) if namesake else (listed_name, wanted.key)
    if device in site.tags.by_device and key_id in (None, RECEIVERS):
        key_id = RECEIVERS
    elif key_id is None:
        key_id = await _reporting_key(service, site, device)
    elif not service.sites_and_keys.may_report(key_id, site.id):
        raise InvalidInputError(f"no key {key_id!r} may report to this site: give the device a reporter's key")
    began, batch = now(), NewBatch.of("stay", device)
    end = began + timedelta(seconds=wanted.duration_s)
    return Stay(id=batch.id, device=device, key=key_id, location=location, start=began, end=end)


async def _reporting_key(service: Service, site: Site, device: str) -> str | None:
    """Of the keys that used the name lately and may report, the one that holds it, or else the first to report."""
    tracked = sorted(await service.devices.every(site, device), key=lambda state: not state.holds_name)
    reporting = await asyncio.to_thread(_first_to_report_lately, service.database, site, device)
    key_ids = [*(each.key_id for each in tracked[:1]), reporting, *(each.key_id for each in tracked[1:])]
    return next((each for each in key_ids if each and service.sites_and_keys.may_report(each, site.id)), None)


def _first_to_report_lately(database: Database, site: Site, device: str) -> str | None:
    lately = report_table.c.received > now() - timedelta(seconds=LIFETIME_S)
    with database.read() as connection:
        return reports.first_key(connection, site.pk, report_table.c.device == device, lately, ~reports.IMPORTED)


def _add(database: Database, site: Site, stay: Stay) -> StayInfo:
    with database.write() as connection:
        sites.lock(connection, site.pk)
        _running(connection, site, stay.device, stay.set_by)
        if (zone := stay.location.zone) and ZoneNames(connection, site.pk, [zone]).resolve(zone) is None:
            raise ConflictError(NO_ROOM)
        stays.remove_empty(connection, site.pk)
        _store(connection, site, [stay, *(_make_room(connection, site, stay) if stay.confirmed else ())])
        sites.announce(connection, site.pk)
        return _described(connection, site, stay.id)


def _running(connection: Connection, site: Site, device: str, reporter: str | None) -> list[Stay]:
    """Refuses a `reporter` who did not set them all."""
    running = stays.find(connection, site.pk, stay_table.c.device == device, stay_table.c.end > now())
    if reporter and any(stay.set_by != reporter for stay in running):
        raise ForbiddenError("another key is surveying with that device: wait until it ends, or use an admin key")
    return running


def _make_room(connection: Connection, site: Site, stay: Stay) -> list[Stay]:
    """A device is in one place at a time, so of two stays the earlier ends where the later starts."""
    overlapping = stay_table.c.device == stay.device, stay_table.c.id != stay.id, stay_table.c.end > stay.start
    earlier = []
    for other in stays.find(connection, site.pk, *overlapping):
        if other.start <= stay.start:
            _cut(other, stay.start)
            earlier.append(other)
        elif other.confirmed:
            _cut(stay, other.start)
    return earlier


def _cut(stay: Stay, moment: datetime, to_confirmed: bool = False) -> None:
    stay.end = max(stay.start, min(stay.end, moment, (stay.confirmed or stay.start) if to_confirmed else moment))
    stay.confirmed = stay.confirmed and min(stay.confirmed, stay.end)


def _store(connection: Connection, site: Site, changed: list[Stay]) -> None:
    stays.put(connection, site.pk, changed)
    for device in {stay.device for stay in changed}:
        stay_scans.settle(connection, site.pk, device)


def _described(connection: Connection, site: Site, stay_id: str) -> StayInfo:
    for stay in stays.described(connection, site.pk, stay_table.c.id == stay_id):
        return stay
    raise _missing()


def _missing() -> NotFoundError:
    return NotFoundError("there is no such stay: it was discarded, or its device was erased")
