"""Times calibrations from equipment, and locates with ranges beside those without, on simulated venues. It needs `wrk`.

python -m benchmarks.equipment_speed
"""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from benchmarks.markdown import print_table
from benchmarks.rig import Rig, empty_route, peak_mb, running
from benchmarks.venue import Venue
from hereabouts import Scan

# One access point to every 100 m² or so.
VENUES = [
    Venue(width_m=width_m, floors=floors, addresses=count, readings=21, ranges=6)
    for width_m, floors, count in ((50, 1, 25), (160, 4, 1_000), (320, 10, 10_000))
]
REPORTS = 4_000
HEADINGS = (
    *("equipment", "reports", "calibration (s)", "peak (MB)", "locate, of the empty route"),
    *("cost of ranges", "cost of ranges in batches"),
)


def rows(rig: Rig, venue: Venue, empty: float) -> Iterator[list[str | None]]:
    ranged, located = venue.scans(200, seed=1), list(venue.reports(REPORTS, seed=0))
    plain = [Scan(wifi=scan.wifi) for scan in ranged]
    unlabelled = [replace(report, location=None) for report in located]
    for kind, reports in (("none", []), ("unlabelled", unlabelled), ("located", located)):
        site = f"{kind}-{venue.addresses}"
        rig.site(site, reports)
        rig.client.replace_equipment(site, venue.equipment())
        taken_s, peak = peak_mb(partial(rig.calibrate, site), rig.workers)
        single = [rig.rate(f"/v1/sites/{site}/locate", scans) for scans in (plain, ranged)]
        batches = [rig.rate(f"/v1/sites/{site}/locate/batch", [scans[:100]], 2) for scans in (plain, ranged)]
        ratios = single[0] / empty, single[0] / single[1], batches[0] / batches[1]
        yield [f"{venue.addresses:,}", kind, f"{taken_s:.1f}", f"{peak:.0f}", *(f"{each:.2f}" for each in ratios)]


def main() -> None:
    with running("sqlite") as rig, empty_route() as yardstick:
        empty = yardstick([Scan(wifi=scan.wifi) for scan in VENUES[0].scans(200, seed=1)])
        print_table(HEADINGS, (row for venue in VENUES for row in rows(rig, venue, empty)))


if __name__ == "__main__":
    main()
