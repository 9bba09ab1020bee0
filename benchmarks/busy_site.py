"""A simulated site that has some of everything, at a usual size or at a multiple of it."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from app.settings import Settings
from app.simulation.plan import plan_of
from app.storage.database import Database
from benchmarks import history
from benchmarks.history import SITE
from benchmarks.rig import Rig, encoded
from benchmarks.venue import Venue
from hereabouts import Client, Location, NewSite, Query, Report, Sighting
from hereabouts.wire.alerts import NewWebhook
from hereabouts.wire.batches import NewBatch
from hereabouts.wire.keys import NewKey
from hereabouts.wire.sites import Frame, GeoOrigin, Zone
from hereabouts.wire.stays import NewStay
from hereabouts.wire.tags import NamedTag

# At the usual size. It also has a day of one device's history, and three days of occupancy.
FLOORS, ADDRESSES, EQUIPMENT, RECEIVERS, DEVICES, TAGS = 2, 200, 100, 20, 200, 200
BATCHES, REPORTS_IN_A_BATCH, STUCK_REPORTS, WALKS, STAYS, KEYS, WEBHOOKS = 10, 500, 50, 3, 20, 20, 5
_WIDTH_M, _ZONES_ACROSS = 42, 7
_DAY_S = 86_400


@dataclass(frozen=True)
class BusySite:
    rig: Rig
    times: int

    @cached_property
    def venue(self) -> Venue:
        return Venue(_WIDTH_M, FLOORS * self.times, ADDRESSES * self.times, readings=21)

    @cached_property
    def queries(self) -> list[Query]:
        """One of each tracked device."""
        scans = self.venue.scans(DEVICES * self.times, seed=11)
        return [Query(wifi=scan.wifi, device=f"visitor-{number}") for number, scan in enumerate(scans)]

    def build(self) -> None:
        client = self.rig.client
        kept = {"keep_history_days": 400, "away_after_s": _DAY_S, "origin": GeoOrigin(40, 0)}
        client.create_site(NewSite(id=SITE, auto_calibrate=False, **kept))  # type: ignore[arg-type]
        self._lay_out(client)
        self._survey(client)
        assert client.wait(client.calibrate(SITE, "knn")).status == "succeeded"
        self._people(client)
        with closing(Database.of(Settings(**self.rig.commands.settings))) as database:
            history.fill(database, range(self.times))
        self._write_files()

    def _lay_out(self, client: Client) -> None:
        equipment = self.venue.equipment()[: EQUIPMENT * self.times]
        client.adopt_frame(SITE, Frame(zones=list(self._zones()), equipment=equipment))
        for floor in range(self.venue.floors):
            client.put_plan(SITE, floor, plan_of(0), _WIDTH_M)
        for number in range(KEYS * self.times):
            client.create_key(NewKey("reporter", SITE, f"key-{number}"))
        for _ in range(WEBHOOKS * self.times):
            client.create_webhook(SITE, NewWebhook(url=client.url, types=["enter"], enabled=False))

    def _zones(self) -> Iterator[Zone]:
        side_m = _WIDTH_M / _ZONES_ACROSS
        for number in range(self.venue.floors * _ZONES_ACROSS**2):
            floor, (row, column) = number // _ZONES_ACROSS**2, divmod(number % _ZONES_ACROSS**2, _ZONES_ACROSS)
            corners = [(side_m * (column + x), side_m * (row + y)) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]
            yield Zone(name=f"zone-{number}", floor=floor, polygon=corners)

    def _survey(self, client: Client) -> None:
        reports = list(self.venue.reports(BATCHES * REPORTS_IN_A_BATCH * self.times, seed=12))
        for first in range(0, len(reports), REPORTS_IN_A_BATCH):
            client.report(SITE, reports[first : first + REPORTS_IN_A_BATCH], NewBatch.of("import", f"file-{first}"))
        stuck = self.venue.reports(STUCK_REPORTS * self.times, seed=13)
        client.report(SITE, [replace(each, device="stuck", location=Location(x=1, y=1)) for each in stuck])
        for number, report in enumerate(self.venue.reports(STAYS * self.times, seed=14)):
            assert report.location
            stay = client.start_stay(SITE, NewStay(report.location, device=f"surveyor-{number}"))
            client.report(SITE, [Report(wifi=report.wifi, device=stay.device)])
            client.confirm_stay(SITE, stay.id, 1, stop=True)
        for number in range(WALKS * self.times):
            client.send_walk(SITE, self.venue.walk(60, seed=number))

    def _people(self, client: Client) -> None:
        names = [f"beacon-{number}" for number in range(TAGS * self.times)]
        client.put_tags(SITE, [NamedTag(device=name, addresses=[name]) for name in names])
        receivers = [each.id for each in self.venue.equipment()[: RECEIVERS * self.times]]
        for number, receiver in enumerate(receivers):
            near = (name for step in range(3) for name in names[(number + step) % len(receivers) :: len(receivers)])
            client.send_sightings(SITE, [Sighting(receiver, name, -60, technology="wifi") for name in near])
        for query in self.queries:
            client.locate(SITE, query)

    def _write_files(self) -> None:
        """What the commands and uploads read."""
        client, folder = self.rig.client, self.rig.commands.folder
        rows = (f"{each.id},{each.x},{each.y},{each.floor}" for each in client.equipment(SITE))
        (folder / "equipment.csv").write_text("\n".join(["bssid,x,y,floor", *rows]))
        (folder / "map.geojson").write_text(encoded(client.map(SITE)))
        (folder / "scans.ndjson").write_text("\n".join(map(encoded, self.venue.reports(1_000 * self.times, seed=15))))
        (folder / "site.zip").write_bytes(b"".join(client.archive(SITE)))
