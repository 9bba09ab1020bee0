"""The devices of a site: who reports, who is tracked, and who is surveying."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from threading import Lock

from cachetools import LRUCache, cached
from msgspec.structs import replace
from sqlalchemy import Connection

from app.services import erasure
from app.services.presence import roll
from app.services.runtime.live.devices import DeviceState
from app.services.runtime.service import Service
from app.services.sighting import following, tags
from app.services.site import Site
from app.storage import models, reports, sites, walks
from app.storage.columns import now
from app.storage.database import AnyRow, Database
from app.storage.sites import SiteRow
from hereabouts.wire.devices import DeviceInfo
from hereabouts.wire.jobs import Erasure
from hereabouts.wire.stays import Pin

# As many as operators may have open at once.
_SITES_COUNTED = 32


def every(database: Database, site: Site, tracked: Sequence[DeviceState]) -> list[DeviceInfo]:
    listed_names: dict[tuple[str, str | None], str] = {(each.device, each.key_id): each.listed_name for each in tracked}

    def by_listed_name(rows: Iterable[AnyRow]) -> Counter[str]:
        counts: Counter[str] = Counter()
        for device, key_id, count in rows:
            counts[listed_names.get((device, key_id), device)] += count
        return counts

    with database.snapshot() as connection:
        report_counts = by_listed_name(_reports_by_sender(connection, sites.get(connection, site.pk)))
        walk_counts = by_listed_name(walks.counts_by_sender(connection, site.pk))
        active = models.get(connection, site.pk, site.active_version)
    ignored = {each.device: each.reason for each in models.record_of(active).ignored_devices} if active else {}
    states, records = {state.listed_name: state for state in tracked}, roll.records(database, site)
    states |= {name: known for name in records if (known := roll.with_last_position(states.get(name), records[name]))}
    running = (stay for stay in site.stays.latest if stay.confirmed and stay.end > now())
    pins = {listed_names.get((stay.device, stay.key), stay.device): Pin.of(stay) for stay in running}
    return [
        DeviceInfo(
            device=device,
            key=states[device].key_id if device in states else None,
            reports=report_counts[device],
            walks=walk_counts[device],
            seen=states[device].seen if device in states else None,
            position=replace(last, device=device) if device in states and (last := states[device].position) else None,
            away=device in records and records[device].away,
            pin=pins.get(device),
            ignored=ignored.get(device),
        )
        for device in sorted({*report_counts, *walk_counts, *states, *pins, *site.tags.by_device})
    ]


def _reports_by_sender(connection: Connection, row: SiteRow) -> list[AnyRow]:
    """Pages ask this every few seconds, so it reads only the present period if it can."""
    recent = reports.counts_by_sender(connection, row.pk, range(row.period, row.period + 1))
    earlier = _of_ended_periods(connection, row, row.reports - sum(count for *_, count in recent))
    return [each for each in (*earlier, *recent) if each.device]


def _state_of_ended_periods(_: Connection, row: SiteRow, total: int) -> Hashable:
    """They gain reports only in place of removed ones. So while none is removed, each count stands with the total."""
    return row.pk, row.created, row.period, row.arrivals - row.reports, total


@cached(LRUCache(_SITES_COUNTED), _state_of_ended_periods, Lock())
def _of_ended_periods(connection: Connection, row: SiteRow, _total: int) -> Sequence[AnyRow]:
    return reports.counts_by_sender(connection, row.pk, range(row.period))


async def erase(service: Service, site: Site, listed_name: str, dry_run: bool, keep_reports: bool = False) -> Erasure:
    """With `keep_reports`, a tag only stops being one."""
    namesake, erased = await service.devices.namesake(site, listed_name), Erasure(0, 0, None, [])
    if not keep_reports:
        name, key_id = (namesake.device, namesake.key_id) if namesake else (listed_name, None)
        erased = await service.change(erasure.erase, service.database, site, name, key_id, dry_run)
    elif not dry_run:
        await service.change(tags.unenrol, service.database, site, listed_name)
    if site.settings.keep_history_days:
        erased.warnings.append("This deletes its history for good.")
    if not dry_run:
        await service.presence.erase(site, listed_name, with_namesakes=not namesake)
        await (service.devices.forget_namesake(site, namesake) if namesake else forget(service, site, listed_name))
    return erased


async def forget(service: Service, site: Site, device: str | None = None) -> None:
    """The passing state of a device, or of all. `site` is as it was before the erasure."""
    try:
        await following.erase(service, site, device)
    finally:
        await service.devices.forget(site, device)
