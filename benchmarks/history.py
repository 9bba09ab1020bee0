"""Times history and occupancy as the store grows to ten million simulated positions, and what writing them costs.

python -m benchmarks.history [sqlite] [postgres]
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime

import numpy as np

from app.positioning.presence.tally import LONG_STEP_S, Area, Sums
from app.positioning.presence.trail import RUN_MARKS, Mark
from app.settings import Settings
from app.storage import history, occupancy, sites
from app.storage.database import Database
from benchmarks.markdown import print_table
from benchmarks.rig import DATABASES, Rig, running, seconds
from benchmarks.service import LIBRARY
from hereabouts import Query, SiteChanges, ZoneShape

SITE = "stored"
DAY_S, ZONES, VISIT_S = 86_400, 100, 120
END_S = int(time.time()) // DAY_S * DAY_S
# Each is a day of one device that never stands still, at a position a second, and three days of hourly sums.
STORED_DAYS = 12, 116


def fill(database: Database, days: range) -> None:
    rng = np.random.default_rng(days.start)
    path = (1_000 * np.cumsum(rng.normal(0, 1, (DAY_S, 2)), axis=0)).astype(int).tolist()
    for day in days:
        device, start_ms = f"tag-{day % 4}", 1_000 * (END_S - DAY_S * (1 + day // 4))
        marks = [
            Mark(start_ms + 1_000 * at, 0, False, True, 0, 1, x, y, 2_000, 1_500) for at, (x, y) in enumerate(path)
        ]
        runs = [(device, marks[first : first + RUN_MARKS]) for first in range(0, DAY_S, RUN_MARKS)]
        starts_ms = range(start_ms, start_ms + 1_000 * DAY_S, 1_000 * VISIT_S)
        visits = [(device, f"zone-{rng.integers(ZONES)}", at, at + 1_000 * VISIT_S) for at in starts_ms]
        hours = range(END_S - 3 * DAY_S * (day + 1), END_S - 3 * DAY_S * day, LONG_STEP_S)
        areas = [Area("site", ""), *(Area("zone", f"zone-{number}") for number in range(ZONES))]
        sums = {(area, LONG_STEP_S, at): Sums(5_000.0, 3, 12, 12, 5_000.0) for area in areas for at in hours}
        with database.write() as connection:
            [site_pk] = [row.pk for row in sites.every(connection) if row.id == SITE]
            history.add_runs(connection, site_pk, runs)
            history.add_visits(connection, site_pk, visits)
            occupancy.add(connection, site_pk, sums)


def reading(rig: Rig, name: str) -> Iterator[list[str]]:
    def before(days: float) -> datetime:
        return datetime.fromtimestamp(END_S - days * DAY_S, UTC)

    client = rig.client
    rig.site(SITE, [])
    client.change_site(SITE, SiteChanges(keep_history_days=400))
    client.put_zone(SITE, "zone-7", ZoneShape())
    questions: list[Callable[[], object]] = [
        lambda: client.history(SITE, "tag-1", before(2), before(1)),
        lambda: client.visits(SITE, before(1.5), before(1.5), zone="zone-7"),
        lambda: client.occupancy_series(SITE, before(30), before(0)),
        lambda: client.occupancy_series(SITE, before(30), before(0), zone="zone-7"),
    ]
    with closing(Database.of(Settings(**rig.commands.settings))) as database:
        for first, last in zip((0, *STORED_DAYS), STORED_DAYS, strict=False):
            fill(database, range(first, last))
            assert len(client.history(SITE, "tag-1", before(2), before(1))) > DAY_S
            yield [name, f"{last * DAY_S:,}", *(f"{min(seconds(each) for _ in range(5)):.3f}" for each in questions)]


def writing(rig: Rig, name: str) -> str:
    """In processor time, which other work on the machine disturbs less than it does a rate."""
    rig.site("library", LIBRARY.reports(1_000, seed=0))
    rig.calibrate("library")
    scans = [Query(wifi=scan.wifi, device=f"phone-{n % 500}") for n, scan in enumerate(LIBRARY.scans(1_999, seed=1))]

    def cost_s(days: float) -> float:
        rig.client.change_site("library", SiteChanges(keep_history_days=days))
        before_s, started_s = sum(rig.server.cpu_times()[:2]), time.perf_counter()
        rate = rig.rate("/v1/sites/library/locate", scans)
        return (sum(rig.server.cpu_times()[:2]) - before_s) / (rate * (time.perf_counter() - started_s))

    cost_s(0)
    ratio = statistics.median(cost_s(1) / cost_s(0) for _ in range(5))
    return f"{name}: a tracked locate with history costs {ratio:.2f} of one without"


def main() -> None:
    headings = (
        "Seconds, simulated",
        "Stored positions",
        "A day's track",
        "Who was in a zone",
        "A month by the hour",
        "Of one zone",
    )
    for name in sys.argv[1:] or DATABASES:
        with running(name) as rig:
            print(writing(rig, name))
            print_table(headings, reading(rig, name))


if __name__ == "__main__":
    main()
