"""Stays: a surveyor says where a device stands, and its scans take that place."""

import asyncio
from datetime import timedelta

from msgspec.structs import replace
from sqlalchemy import Connection

from app.services.runtime.live.state import LIFETIME_S
from app.services.runtime.service import Service
from app.services.senders import RECEIVERS
from app.services.site import Site
from app.services.zone_names import tidy_name
from app.storage import layout, reports, sites
from app.storage.columns import now
from app.storage.database import Database
from app.storage.tables import reports as report_table
from hereabouts.errors import ForbiddenError, InvalidInputError
from hereabouts.wire.batches import NewBatch
from hereabouts.wire.sites import NewPin, Pin


async def pin(service: Service, site: Site, listed_name: str, wanted: NewPin, reporter: str | None = None) -> Pin:
    """`reporter` is the id of the key that asks, unless that is an admin's."""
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
    start, batch = now(), NewBatch.of("stay", device)
    pinned = Pin(location, start, start + timedelta(seconds=wanted.duration_s), batch.id, key_id, reporter)
    await service.change(_store_pin, service.database, site, device, pinned)
    return pinned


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


def _store_pin(database: Database, site: Site, device: str, pinned: Pin) -> None:
    with database.write() as connection:
        sites.lock(connection, site.pk)
        _refuse_anothers(connection, site, device, pinned.set_by)
        for other, old in layout.pins_of(connection, site.pk).items():
            if old.end < pinned.start:
                layout.remove_pin(connection, site.pk, other)
        layout.put_pin(connection, site.pk, device, pinned)
        sites.announce(connection, site.pk)


def unpin(database: Database, site: Site, device: str, reporter: str | None = None) -> None:
    with database.write() as connection:
        sites.lock(connection, site.pk)
        _refuse_anothers(connection, site, device, reporter)
        layout.remove_pin(connection, site.pk, device)
        sites.announce(connection, site.pk)


def _refuse_anothers(connection: Connection, site: Site, device: str, reporter: str | None) -> None:
    held = layout.pins_of(connection, site.pk).get(device) if reporter else None
    if held and held.end > now() and held.set_by != reporter:
        raise ForbiddenError("another key is surveying with that device: wait until it ends, or use an admin key")
