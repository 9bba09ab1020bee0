"""How many devices are in each zone, on each floor and in the site: now, and over time."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from sqlalchemy import Connection

from app.positioning.presence.tally import LONG_STEP_S, SHORT_STEP_S, Area, OccupancyTally, areas_of, step_start_s
from app.services.alerts.outbox import AlertOutbox
from app.services.maps.zone_names import existing
from app.services.presence.rules import DAY_S
from app.services.site import Site
from app.storage import layout, occupancy, presence, zones
from app.storage.columns import moment
from app.storage.database import AnyRow, Database
from app.storage.presence_tables import occupancy as occupancy_table
from hereabouts.errors import InvalidInputError, TooLargeError
from hereabouts.wire.presence import Counts, Occupancy, OccupancySeries
from hereabouts.wire.sites import SiteSettings

MAX_STEPS, MAX_STEPS_OF_ALL_AREAS = 10_000, 1_000_000
# Steps of five minutes are twelve times as many rows as those of an hour.
SHORT_STEPS_KEPT_DAYS = 35

_SITE = Area("site", "")


def new_tally(settings: SiteSettings) -> OccupancyTally:
    return OccupancyTally({step_s: kept_since_s(settings, step_s) for step_s in (SHORT_STEP_S, LONG_STEP_S)})


def add(connection: Connection, site: Site, tally: OccupancyTally, outbox: AlertOutbox) -> None:
    """After the records that it came from have been stored."""
    present = _present(connection, site.pk)
    for area, growth in tally.growth.items():
        if area.level == "zone" and growth > 0:
            outbox.add_crowding(site.id, area.name, present[area] - growth, present[area])
    if site.settings.keep_occupancy_days:
        tally.note_peaks(present, time.time())
        occupancy.add(connection, site.pk, tally.sums)


def now(database: Database, site: Site) -> Occupancy:
    with database.read() as connection:
        return counted(connection, site.pk)


def counted(connection: Connection, site_pk: int) -> Occupancy:
    """With every floor and zone, so that an empty one says 0."""
    present = _present(connection, site_pk)
    floors = {each.floor: 0 for each in layout.floors_of(connection, site_pk)}
    floors |= {int(area.name): count for area, count in present.items() if area.level == "floor"}
    by_zone = {name: present[Area("zone", name)] for name in zones.names(connection, site_pk)}
    return Occupancy(present[_SITE], floors, by_zone)


def _present(connection: Connection, site_pk: int) -> Counter[Area]:
    present: Counter[Area] = Counter()
    for floor, zone, count in presence.counts(connection, site_pk):
        present.update(dict.fromkeys(areas_of(floor, zone), count))
    return present


def kept_since_s(settings: SiteSettings, step_s: int) -> float:
    days = settings.keep_occupancy_days
    return time.time() - DAY_S * (min(days, SHORT_STEPS_KEPT_DAYS) if step_s == SHORT_STEP_S else days)


def series(
    database: Database, site: Site, since: datetime, until: datetime, step_s: int, zone: str | None
) -> OccupancySeries:
    """Of the areas in which anything was counted. With a `zone`, of that one and the site."""
    stored_s = SHORT_STEP_S if step_s % LONG_STEP_S else LONG_STEP_S
    if stored_s == SHORT_STEP_S and since.timestamp() < time.time() - DAY_S * SHORT_STEPS_KEPT_DAYS:
        raise InvalidInputError(f"further back than {SHORT_STEPS_KEPT_DAYS} days, `step_s` must be whole hours")
    start_s = step_start_s(max(since.timestamp(), 0), stored_s)
    count = max(math.ceil((until.timestamp() - start_s) / step_s), 1)
    if count > MAX_STEPS:
        raise TooLargeError(f"a series has at most {MAX_STEPS:,} steps: ask for less time, or a longer `step_s`")
    steps, column = range(start_s, start_s + count * step_s, step_s), occupancy_table.c
    with database.read() as connection:
        zone = zone and existing(connection, site, zone).name
        only = [(column.level == "site") | ((column.level == "zone") & (column.name == zone))] if zone else []
        kept = column.start_s > int(kept_since_s(site.settings, stored_s)) - stored_s
        rows = occupancy.series(connection, site.pk, stored_s, steps, MAX_STEPS_OF_ALL_AREAS + 1, kept, *only)
    by_area: defaultdict[tuple[str, str], list[AnyRow]] = defaultdict(list, {_SITE: []})
    if zone:
        by_area["zone", zone] = []
    for row in rows:
        by_area[row[0], row[1]].append(row)
    if len(by_area) * count > MAX_STEPS_OF_ALL_AREAS:
        raise TooLargeError(
            f"all areas together have at most {MAX_STEPS_OF_ALL_AREAS:,} steps: name a `zone`, or ask for fewer steps"
        )
    counts = {area: _counts(own, steps) for area, own in sorted(by_area.items())}
    return OccupancySeries(
        moment(start_s),
        step_s,
        counts[_SITE],
        {int(name): each for (level, name), each in counts.items() if level == "floor"},
        {name: each for (level, name), each in counts.items() if level == "zone"},
    )


def _counts(rows: Sequence[AnyRow], steps: range) -> Counts:
    stored, sums = np.array([row[2:] for row in rows], float).reshape(-1, 6), np.zeros((5, len(steps)))
    sums[:, ((stored[:, 0] - steps.start) // steps.step).astype(int)] = stored[:, 1:].T
    device_s, peak, visits, ended, dwell_s = sums
    # The step that is under way is not over yet.
    length_s = (time.time() - np.array(steps)).clip(1, steps.step)
    mean = (device_s / length_s).round(3)
    # Time that was reported afterwards was in no peak.
    peak = np.maximum.reduce([peak, np.ceil(mean), device_s + visits > 0])
    dwell = (dwell_s / ended.clip(1)).round(1).tolist()
    dwell_or_none = [each if any_ended else None for each, any_ended in zip(dwell, ended.tolist(), strict=True)]
    return Counts(mean.tolist(), peak.astype(int).tolist(), visits.astype(int).tolist(), dwell_or_none)
