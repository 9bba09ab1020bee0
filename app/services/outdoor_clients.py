"""Two rules for clients that were made for outdoor maps: they know no floors, and anyone may ask them anything."""

import asyncio
from collections.abc import Iterable, Iterator

from app.services import plans
from app.services.locate import Question
from app.services.runtime.service import Service
from app.services.site import Site
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Report

# With fewer, anyone could look up where one router stands.
MIN_KNOWN_TRANSMITTERS = 2


async def hears_enough(service: Service, site: Site, asked: Question) -> bool:
    """Only transmitters in the map count, since others can be made up."""
    model = (await service.active_model(site)).model
    return any(known >= MIN_KNOWN_TRANSMITTERS for _, known in map(model.hearing, asked.burst))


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
