"""A site whose ledger a test writes to itself, at times of its own choosing."""

import secrets
import time
from contextlib import closing

import msgspec
import pytest

from app.positioning.tracking.filtering import Sample
from app.services import sites
from app.services.alerts import webhooks
from app.services.forgetting import changing
from app.services.intake.senders import RECEIVERS
from app.services.maps import zones
from app.services.presence import history, ledger, occupancy, roll
from app.services.presence.note import Note
from app.services.sighting.tags import _store
from app.services.site import Site
from app.storage import deliveries, presence
from app.storage import sites as stored_sites
from app.storage.columns import moment
from app.storage.database import Database
from app.storage.migrate import migrate
from hereabouts import Alert, DevicePosition, NewSite, NewWebhook, Scan, SiteChanges, Tag, Zone
from tests.support.services import settings_for

ZONES = "Ward", "Lobby", "Store"
HOUR = 3_600
# A whole hour, a day ago.
START = (time.time() // HOUR - 24) * HOUR


@pytest.fixture(scope="module", params=["sqlite", "postgres"], name="database")
def migrated_database(request, tmp_path_factory):
    with closing(Database.of(settings_for(request, tmp_path_factory.mktemp("data")))) as database:
        migrate(database)
        yield database


class Ward:
    """Times are seconds after `START`."""

    def __init__(self, database, **settings):
        self.database, self.events = database, []
        site_id = sites.create(database, NewSite(id=f"site-{secrets.token_hex(4)}", **settings)).id
        with database.read() as connection:
            [self.pk] = [row.pk for row in stored_sites.every(connection) if row.id == site_id]
        with changing(database, self.site) as change:
            zones.define(change, [Zone(name=name) for name in ZONES])

    @property
    def site(self):
        with self.database.read() as connection:
            return Site.of(connection, stored_sites.get(connection, self.pk))

    def enrol(self, device, **settings):
        with changing(self.database, self.site) as change:
            _store(change, change.current_site(), [(Tag(device=device, addresses=[device], **settings), None)])

    def change(self, dry_run=False, **settings):
        return sites.change(self.database, self.site, SiteChanges(**settings), dry_run)

    def subscribe(self, *types, **settings):
        wanted = NewWebhook(url="http://127.0.0.1/never-sent", types=list(types), **settings)
        return webhooks.create(self.database, self.site, wanted).id

    def alerts(self, webhook_id):
        with self.database.read() as connection:
            return [msgspec.json.decode(row.body, type=Alert) for row in deliveries.due(connection, webhook_id, 9_999)]

    def write(self, *notes):
        return self._with_ledger(lambda opened: opened.take(notes))

    def see(self, device, at, zone, **more):
        tag = self.site.tags.by_device.get(device)
        return self.write(note(device, at, zone, **({"key": RECEIVERS, "tag_pk": tag.pk} if tag else {}) | more))

    def sweep(self, at, listening_s=1e9):
        with self.database.read() as connection:
            overdue = presence.overdue(connection, START + at, listening_s, 9_999)
        own = [device for site_pk, device in overdue if site_pk == self.pk]
        return self._with_ledger(lambda opened: opened.sweep(own, START + at, listening_s))

    def erase(self, device):
        return self._with_ledger(lambda opened: opened.erase(device, with_namesakes=True))

    def records(self):
        return roll.records(self.database, self.site)

    def now(self):
        return occupancy.now(self.database, self.site)

    def series(self, since, until, step_s=HOUR, zone=None):
        return occupancy.series(self.database, self.site, *_span(since, until), step_s, zone)

    def track(self, device, since=-HOUR, until=23 * HOUR):
        return history.track(self.database, self.site, device, *_span(since, until))

    def visits(self, since=-HOUR, until=23 * HOUR, device=None, zone=None):
        found = history.visits(self.database, self.site, *_span(since, until), device, zone)
        return [(each.device, each.zone, seconds(each.start), each.until and seconds(each.until)) for each in found]

    def _with_ledger(self, work):
        site = self.site
        with self.database.write() as connection, ledger.opened(connection, site) as opened:
            work(opened)
        self.events += opened.notices
        return [(each.event.kind, each.event.zone) for each in opened.notices]


def note(device, at, zone, x=0.0, y=0.0, floor=0, key="key", tag_pk=None, arrived=None):
    name, place = device.partition("@")[0], {"x": x, "y": y, "floor": floor, "accuracy_m": None if x is None else 1.0}
    position = DevicePosition(**place, zone=zone, cells=[], model=1, device=name, time=moment(START + at), scan=Scan())
    sample = None if x is None else Sample(complex(x, y), floor, 0.5, 1.0, 1.0)
    return Note(device, key, tag_pk, START + (at if arrived is None else arrived), position, sample)


def seconds(when):
    return round(when.timestamp() - START, 3)


def _span(since, until):
    return moment(START + since), moment(START + until)
