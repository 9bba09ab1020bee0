"""While an admin pins a device to a place, the scans that it asks about are reports as well."""

import asyncio
from collections.abc import Iterable

from app.services import ingest
from app.services.runtime.service import Service
from app.services.runtime.site_key_cache import may
from app.services.senders import Sender
from app.services.site import Site
from app.storage.columns import now
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.positions import Query
from hereabouts.wire.reports import Report


async def store_pinned(service: Service, key: KeyInfo, site: Site, queries: Iterable[Query]) -> None:
    if not (site.pins and may(key, "reporter")):
        return
    reports = [
        Report(wifi=scan.wifi, ble=scan.ble, csi=scan.csi, ranges=scan.ranges, time=query.time, device=query.device)
        for query in queries
        if ingest.pin_of(site, key.id, query.device, query.time or now())
        for scan in (*query.scans, query)
    ]
    if reports:
        checked = await asyncio.to_thread(ingest.check, site, Sender.of(key), reports, only_if_pinned=True)
        await service.writer.store(site.pk, checked)
