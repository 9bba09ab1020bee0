"""Times each interface of the service on simulated venues, beside an empty FastAPI route. It needs `wrk`.

python -m benchmarks.service [sqlite] [postgres]
"""

import sys
from collections.abc import Callable, Sequence
from statistics import mean, median

from benchmarks.rig import DATABASES, Rig, empty_route, encoded, load, running, seconds
from benchmarks.venue import Venue
from hereabouts import Query, Scan

# The first two are of the sizes of the public library and mall sets.
LIBRARY = Venue(width_m=18, floors=2, addresses=200, readings=21)
MALL = Venue(width_m=100, floors=1, addresses=2_500, readings=370)
CSI_ROOM = Venue(width_m=8, floors=1, addresses=3, readings=3, csi_packets=10)
_SURVEYS = {"library": (LIBRARY, 3_000, 1.2), "mall": (MALL, 1_500, 2.0), "csi": (CSI_ROOM, 500, 1.2)}


def time_requests(rig: Rig, name: str, venue: Venue, yardstick: Callable[[Sequence[object]], float]) -> None:
    scans, reports = venue.scans(300, seed=1), list(venue.reports(300, seed=2))
    tracked = [Query(wifi=scan.wifi, csi=scan.csi, device=f"phone-{n % 50}") for n, scan in enumerate(scans)]
    locate, inbox = f"/v1/sites/{name}/locate", f"/v1/sites/{name}-inbox/reports"
    rig.site(f"{name}-inbox", [])
    loads = {
        "POST locate": lambda: rig.rate(locate, scans),
        "GET locate": lambda: load(rig.client.url, [f"{locate}?{_query(scan)}" for scan in scans], 16),
        "locate in batches of 100": lambda: 100 * rig.rate(f"{locate}/batch", [scans[:100], scans[100:200]], 2),
        "tracked locate": lambda: rig.rate(locate, tracked),
        "durable report": lambda: rig.rate(inbox, reports, 64),
        "durable reports, 100 a request": lambda: 100 * rig.rate(inbox, [reports[:100], reports[100:200]], 4),
    }
    if venue.csi_packets:
        del loads["GET locate"]
    # A shared machine changes its speed, so each load is held against the empty route just before and after it.
    empty = [yardstick(scans)]
    for what, measure in loads.items():
        rate = measure()
        empty.append(yardstick(scans))
        print(f"  {name:8}{what:32}{rate:9,.0f} /s {rate / mean(empty[-2:]):6.2f} of the empty route", flush=True)
    print(f"  {name:8}{'empty route':32}{median(empty):9,.0f} /s, from {min(empty):,.0f} to {max(empty):,.0f}")


def time_jobs(rig: Rig) -> None:
    for minutes in (3, 30):
        walk = LIBRARY.walk(60 * minutes, seed=minutes)
        taken = seconds(lambda: rig.client.wait(rig.client.send_walk("library", walk).job))  # noqa: B023
        print(f"  a walk of {minutes} minutes, sent and placed: {taken:.1f} s", flush=True)
    for count in (10_000, 100_000):
        file, site = rig.commands.folder / "reports.ndjson", ("--site", f"import-{count}")
        file.write_text("\n".join(map(encoded, LIBRARY.reports(count, seed=3))))
        rig.site(site[1], [])
        for command in (("import", file, "--no-calibrate"), ("export", file)):
            taken = seconds(lambda: rig.commands.output(*command, *site))  # noqa: B023
            print(f"  hereabouts {command[0]}, {count:,} reports: {taken:.1f} s", flush=True)


def _query(scan: Scan) -> str:
    return "&".join(f"wifi={reading.bssid},{reading.rssi}" for reading in scan.wifi)


def main() -> None:
    for database in sys.argv[1:] or DATABASES:
        print(f"{database}, simulated data")
        with running(database) as rig, empty_route() as yardstick:
            for name, (venue, count, cell_size_m) in _SURVEYS.items():
                rig.site(name, venue.reports(count, seed=0), cell_size_m)
                print(f"  {name:8}calibration on {count:,} reports: {seconds(lambda: rig.calibrate(name)):.1f} s")  # noqa: B023
                time_requests(rig, name, venue, yardstick)
            time_jobs(rig)


if __name__ == "__main__":
    main()
