"""Rules for clients that were made for outdoor maps: they know no floors, and anyone may ask them anything."""

import asyncio
from collections.abc import Iterable, Iterator

from app.services.locating.locate import Question
from app.services.maps import plans
from app.services.runtime.service import Service
from app.services.site import Site
from app.storage.columns import now
from hereabouts.errors import InvalidInputError
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.positions import Position
from hereabouts.wire.reports import Report

# With fewer, anyone could look up where one router stands.
MIN_KNOWN_TRANSMITTERS = 2
# Firefox itself allows a scan 5 s, and then the request has to get here.
SCAN_WAIT_S = 8
# Firefox reads the system's scan once a minute, unless it is set otherwise.
SCAN_LASTS_S = 75


async def hears_enough(service: Service, site: Site, asked: Question) -> bool:
    """Only transmitters in the map count, since others can be made up."""
    model = (await service.active_model(site)).model
    return any(known >= MIN_KNOWN_TRANSMITTERS for _, known in map(model.hearing, asked.burst))


async def position_without_scan(service: Service, key: KeyInfo, site: Site, device: str | None) -> Position | None:
    """For a request with no body, which Firefox sends just before its first scan, and between later ones.

    It hands the page whichever answer comes first, so the scan's is given a start.
    """
    await asyncio.sleep(SCAN_WAIT_S)
    state = await service.devices.visible(site, device, key) if device else None
    is_fresh = state and not state.unanswered and (now() - state.seen).total_seconds() <= SCAN_LASTS_S
    return state.position if state and is_fresh else None


async def only_floor(service: Service, site: Site) -> int | None:
    """The floor of a fix that names none. None where the site has several."""
    if site.active_version:  # a model leaves out a floor that was only mistyped
        cells = (await service.active_model(site)).model.cells
        floors = {floor for floor, zone in zip(cells.floor.tolist(), cells.zone, strict=True) if zone is None}
    else:
        floors = {each.floor for each in await asyncio.to_thread(plans.floors, service.database, site)}
    return None if len(floors) > 1 else next(iter(floors), 0)


def on_floor(site: Site, floor: int | None, reports: Iterable[Report]) -> Iterator[Report]:
    """The reports that lie within the site. Without a `floor` they lose their place, as a guess would spoil the map."""
    for report in reports:
        if report.location:
            try:
                site.geometry.check(report.location)
            except InvalidInputError:
                continue
            if floor is None:
                report.location = None
            else:
                report.location.floor = floor
        yield report
