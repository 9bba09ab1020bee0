"""The devices of a site: who reports, who is tracked, and who is surveying."""

from collections.abc import Sequence
from datetime import timedelta

from app.services.runtime.live.devices import DeviceState
from app.services.site import Site
from app.storage import layout, models, reports, sites, walks
from app.storage.columns import now
from app.storage.database import Database
from hereabouts.wire.devices import DeviceInfo
from hereabouts.wire.sites import NewPin, Pin


def every(database: Database, site: Site, tracked: Sequence[DeviceState]) -> list[DeviceInfo]:
    with database.read() as connection:
        report_counts = reports.counts_by_device(connection, site.pk)
        walk_counts = walks.counts_by_device(connection, site.pk)
        active = models.get(connection, site.pk, site.active_version)
    ignored = {each.device: each.reason for each in models.record_of(active).ignored_devices} if active else {}
    states = {state.device: state for state in tracked}
    pins = {device: pin for device, pin in site.pins.items() if pin.end > now()}
    return [
        DeviceInfo(
            device=device,
            reports=report_counts.get(device, 0),
            walks=walk_counts.get(device, 0),
            seen=states[device].seen if device in states else None,
            position=states[device].position if device in states else None,
            pin=pins.get(device),
            ignored=ignored.get(device),
        )
        for device in sorted({*report_counts, *walk_counts, *states, *pins})
    ]


def pin(database: Database, site: Site, device: str, wanted: NewPin) -> Pin:
    site.geometry.check(wanted.location)
    pinned = Pin(wanted.location, start := now(), start + timedelta(seconds=wanted.duration_s))
    with database.write() as connection:
        sites.lock(connection, site.pk)
        for other, old in layout.pins_of(connection, site.pk).items():
            if old.end < start:
                layout.remove_pin(connection, site.pk, other)
        layout.put_pin(connection, site.pk, device, pinned)
        sites.announce(connection, site.pk)
    return pinned


def unpin(database: Database, site: Site, device: str) -> None:
    with database.write() as connection:
        sites.lock(connection, site.pk)
        layout.remove_pin(connection, site.pk, device)
        sites.announce(connection, site.pk)
