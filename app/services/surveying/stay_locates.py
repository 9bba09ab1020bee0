"""During a stay, the scans that its device asks about are reports as well."""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import suppress

from app.services.intake import ingest
from app.services.intake.scans import EMPTY_SCAN
from app.services.intake.senders import Sender
from app.services.runtime.service import Service
from app.services.runtime.site_key_cache import may
from app.services.site import Site
from app.storage.columns import now
from hereabouts.errors import InvalidInputError, UnavailableError
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.positions import Query
from hereabouts.wire.reports import Report
from hereabouts.wire.stays import SENT_AT


async def store_pinned(
    service: Service, key: KeyInfo, site: Site, queries: Iterable[Query], headers: Mapping[str, str] | None = None
) -> None:
    if not (site.stays.spans and may(key, "reporter")):
        return
    surveyors = [query for query in queries if query.device in site.stays.spans]
    if not surveyors:
        return
    sender = Sender.of(key, sent_at=headers.get(SENT_AT) if headers else None)._replace(only_for_stay=True)
    received = now()
    reports = [
        Report(wifi=scan.wifi, ble=scan.ble, csi=scan.csi, ranges=scan.ranges, time=query.time, device=query.device)
        for query in surveyors
        if site.stays.is_near(query.device, received, query.time, sender.sent)
        for scan in (*query.scans, query)
    ]
    if reports:
        checked = await asyncio.to_thread(ingest.check, site, sender, reports)
        # A locate alone skips stale readings, and so finds no fault in them.
        if faults := [each.detail for each in checked.rejected if each.detail != EMPTY_SCAN]:
            raise InvalidInputError(faults[0])
        # The device is still told where it is, and the stay's count shows that these are missing.
        with suppress(UnavailableError):
            await service.writer.store(site.pk, checked)
