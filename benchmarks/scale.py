"""How time and memory grow with one site's reports, and with the number of sites. Simulated data. It needs `wrk`.

python -m benchmarks.scale [--database postgres] [--reports 10000 100000 1000000] [--sites 500]
"""

import argparse
import time
from collections import deque
from functools import partial
from itertools import islice

import psutil
from sqlalchemy import select

from app.services import versions
from app.settings import Settings
from app.storage.database import Database
from app.storage.tables import models, sites
from benchmarks.rig import DATABASES, Rig, peak_mb, running, seconds
from benchmarks.service import LIBRARY
from benchmarks.venue import Venue
from hereabouts import Client
from hereabouts.wire.batching import batches
from tests.support.api import ADMIN_KEY

CAMPUS = Venue(width_m=85, floors=10, addresses=5_000, readings=40)


def time_start(rig: Rig) -> None:
    started = time.perf_counter()
    api = rig.commands.serve()
    with Client(api.url, ADMIN_KEY) as client:
        client.locate("library", LIBRARY.scans(1, seed=1)[0])
        taken = time.perf_counter() - started
        client.locate_batch("library", LIBRARY.scans(1_000, seed=1))
    held_mb = psutil.Process(api.process.pid).memory_info().rss / 1e6
    print(f"first locate {taken:.2f} s after the start; the API process then holds {held_mb:.0f} MB", flush=True)
    rig.commands.kill(api.process)


def calibration_cost(rig: Rig, site: str) -> tuple[float, float]:
    """The worker's processor time, and its peak memory in MB."""

    def spent_s() -> float:
        return sum(times.user + times.system for times in (each.cpu_times() for each in rig.workers()))

    before_s = spent_s()
    _, worker_mb = peak_mb(partial(rig.calibrate, site), rig.workers)
    return spent_s() - before_s, worker_mb


def time_growth(rig: Rig, count: int) -> None:
    site = f"campus-{count}"
    reports = CAMPUS.reports(count + count // 100, seed=0)
    rig.site(site, islice(reports, count))
    calibration_s, worker_mb = calibration_cost(rig, site)
    for batch in batches(reports):
        assert isinstance(batch, list)
        rig.client.report(site, batch)
    refit_s, _ = calibration_cost(rig, site)
    small = rig.rate("/v1/sites/library/locate", LIBRARY.scans(300, seed=1))
    large = rig.rate(f"/v1/sites/{site}/locate", CAMPUS.scans(300, seed=1))
    before_mb = rig.server.memory_info().rss / 1e6
    export_s, during_mb = peak_mb(lambda: deque(rig.client.export(site), 0), lambda: [rig.server])
    health_s = seconds(partial(rig.client.health, site))
    print(
        f"{count:>9,} reports: calibration {calibration_s:.0f} s and {worker_mb:,.0f} MB, "
        f"and {refit_s:.0f} s after 1% more; "
        f"locate {large:,.0f} /s, {small / large:.1f} times slower than the small site; health {health_s:.1f} s; "
        f"export {export_s:.1f} s, with the API process going from {before_mb:.0f} to {during_mb:.0f} MB",
        flush=True,
    )


def time_many_sites(rig: Rig, count: int) -> None:
    """Each site gets a copy of the small site's model, since training them all would show nothing more."""
    for number in range(count):
        rig.site(f"site-{number}", [])
    with Database.of(Settings(**rig.commands.settings)).write() as connection:
        model = connection.execute(select(models).join(sites).where(sites.c.id == "library")).mappings().one()
        for site_pk in connection.scalars(select(sites.c.pk).where(sites.c.id.startswith("site-"))).all():
            connection.execute(models.insert(), {**model, "site_pk": site_pk})
            versions.serve(connection, site_pk, model["version"])
    [scan] = LIBRARY.scans(1, seed=1)
    for turn in (1, 2, 3):
        taken, held_mb = peak_mb(
            lambda: [rig.client.locate(f"site-{n}", scan) for n in range(count)], lambda: [rig.server]
        )
        print(f"{count} sites, round {turn}: {1_000 * taken / count:.1f} ms a locate, {held_mb:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--reports", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--sites", type=int, default=500)
    wanted = parser.parse_args()
    with running(wanted.database) as rig:
        rig.site("library", LIBRARY.reports(3_000, seed=0))
        rig.calibrate("library")
        time_start(rig)
        for count in wanted.reports:
            time_growth(rig, count)
        if wanted.sites:
            time_many_sites(rig, wanted.sites)


if __name__ == "__main__":
    main()
