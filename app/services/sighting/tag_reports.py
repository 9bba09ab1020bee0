"""Which scans of a tag go into the map: those of a survey, those of a stay, and a thinned share of others."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from app.positioning.sightings.stays import Surveyed
from app.services.intake import ingest
from app.services.intake.senders import RECEIVERS, Sender
from app.services.runtime.service import Service
from app.services.sighting import sighted_csi
from app.services.sighting.tag_memory import TagMemory, Timed
from app.services.site import Site
from app.storage.columns import moment
from app.storage.scan_blobs import PackedChannel
from app.storage.tags import Enrolled
from hereabouts.errors import NotFoundError, UnavailableError
from hereabouts.wire.reports import Report
from hereabouts.wire.stays import Stay
from hereabouts.wire.tags import Tag

Lot = tuple[Sender, list[Report]]

# The name in a site's health for scans that could not be stored. Their sightings were acknowledged long before.
REFUSED = "tag reports"
# So many wait in a process while the database is away. The oldest then go.
MAX_WAITING_REPORTS = 50_000
# A receiver that is offline now says nothing about a log that is older than this.
_RECENT_S = 3_600
# During a stay, the slower receivers are waited for this long.
_WAIT_IN_STAY_S = 8.0

logger = logging.getLogger(__name__)


def offline_for(timed: Timed, offline: frozenset[str], tag: Tag, now_s: float) -> frozenset[str]:
    """The receivers whose silence in this sweep means nothing. None hears itself."""
    if not (offline or tag.equipment):
        return offline
    recent = now_s - timed.sweep.time_s - timed.error_s < _RECENT_S
    deaf = {*(offline if recent else ()), *([tag.equipment] if tag.equipment else ())}
    return frozenset(deaf.difference(timed.sweep.ble, timed.sweep.wifi))


def due(
    site: Site, tag: Enrolled, memory: TagMemory, sweeps: Sequence[Timed], offline: frozenset[str], now_s: float
) -> Iterator[Lot]:
    settings, survey = tag.tag, memory.survey
    surveying = bool(survey and survey.seconds)
    if survey and (scans := survey.close(now_s)):
        reports = [_report(settings, scan, moment(scan.sweep.time_s + memory.clock.error_s)) for scan in scans]
        yield Sender(survey.key_id, True, survey.batch, tag.pk), reports
    wanted = settings.learn or settings.location or settings.equipment or settings.device in site.stays.spans
    if surveying or not wanted:
        return
    sender = Sender(RECEIVERS, True, None, tag.pk)
    whole = [(timed, site.stays.of_tag(settings.device, timed.time)) for timed in sweeps if timed.sweep.whole]
    if reports := [each for timed, stay in whole if stay for each in _of_stay(stay, settings, timed, offline, now_s)]:
        yield sender._replace(only_for_stay=True), reports
    others = [timed for timed, stay in whole if stay is None]
    if reports := list(_unprompted(site, settings, memory, others, offline, now_s)):
        yield sender, reports


def _of_stay(stay: Stay, tag: Tag, timed: Timed, offline: frozenset[str], now_s: float) -> Iterator[Report]:
    """It takes the stay's place, so it may hold no level from the way there."""
    sweep, start_s = timed.sweep, stay.start.timestamp() - timed.error_s
    stale = {name for name, since_s in sweep.since_s.items() if since_s < start_s}
    if not stale or sweep.time_s - start_s >= _WAIT_IN_STAY_S:
        deaf = offline_for(timed, offline, tag, now_s)
        yield _report(tag, Surveyed(sweep.without(stale), None), timed.time, deaf | stale)


def _unprompted(
    site: Site, tag: Tag, memory: TagMemory, sweeps: Sequence[Timed], offline: frozenset[str], now_s: float
) -> Iterator[Report]:
    place = site.listed.get(tag.equipment or "") or tag.location
    for timed in sweeps if place or tag.learn else ():
        deaf = offline_for(timed, offline, tag, now_s)
        if deaf <= {tag.equipment} and memory.thinning.keeps(timed.sweep, may_move=not place):
            yield _report(tag, Surveyed(timed.sweep, place), timed.time, deaf)


def _report(tag: Tag, scan: Surveyed, time: datetime, offline: frozenset[str] = frozenset()) -> Report:
    levels = scan.sweep.levels()
    return Report(
        wifi=levels.wifi,
        ble=levels.ble,
        csi=[PackedChannel.of(channel).entry() for channel in sighted_csi.channels_in(scan.sweep.csi)],
        offline=sorted(offline),
        location=scan.location,
        time=time,
        id=scan.id,
        device=tag.device,
    )


async def store_waiting(service: Service) -> None:
    """Apart from the following, so that a slow database delays no position."""
    lots, service.tag_reports = service.tag_reports, []
    if not lots:
        return
    checked = await asyncio.to_thread(lambda: [ingest.check(site, sender, reports) for site, sender, reports in lots])

    async def store(site: Site, submission: ingest.Submission) -> bool:
        try:
            with suppress(NotFoundError):
                receipt = await service.writer.store(site.pk, submission)
                if receipt.rejected:
                    service.receivers_of(site).count_malformed(REFUSED, len(receipt.rejected))
        except UnavailableError:
            return False
        return True

    stored = await asyncio.gather(*map(store, (site for site, _, _ in lots), checked))
    service.tag_reports[:0] = [lot for lot, done in zip(lots, stored, strict=True) if not done]
    surplus = sum(len(reports) for _, _, reports in service.tag_reports) - MAX_WAITING_REPORTS
    if surplus > 0:
        logger.warning("the database is away, and the oldest scans of tags are dropped")
    while surplus > 0:
        surplus -= len(service.tag_reports.pop(0)[2])
