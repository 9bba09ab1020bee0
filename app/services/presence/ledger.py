"""One transaction on a site's presence. Every enter, leave, away and back is decided here.

They follow from the stored records alone, and are queued for webhooks in the same commit. So they pair up whichever
process located the device, and whatever has been restarted or lost meanwhile.
"""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection

from app.positioning.presence.record import DeviceRecord
from app.positioning.presence.whereabouts import Whereabouts
from app.services.intake.senders import RECEIVERS, qualified
from app.services.presence import rules
from app.services.presence.effects import Effects
from app.services.presence.note import Note, without_scan
from app.services.presence.voiding import Voided
from app.services.site import Site
from app.storage import deliveries, history, occupancy, presence, sites, tags
from app.storage.presence_tables import presence as presence_table
from hereabouts.wire.tags import Tag

# More than a stadium holds. Beyond that a key's new devices are located, but have no presence.
MAX_PRESENT_FOR_A_KEY = 100_000
# Positions that were measured further apart than this are no one visit, even if they arrived together.
_LONGEST_GAP_S = 600.0
# The clocks of two API hosts differ by less. A record from further ahead was written while one was set wrong.
_MOST_SKEW_S = 60.0


@contextmanager
def opened(connection: Connection, site: Site) -> Iterator["Ledger"]:
    ledger = Ledger(connection, site)
    yield ledger
    ledger.save()


class Ledger:
    def __init__(self, connection: Connection, site: Site) -> None:
        self._connection, self._stored_voided = connection, presence.lock(connection, site.pk)
        row = sites.get(connection, site.pk)
        self._site = site if row.revision == site.revision else Site.of(connection, row)
        self._keeps_history = bool(self._site.settings.keep_history_days)
        self._voided, self._effects = Voided(self._stored_voided), Effects(connection, self._site)
        self._records: dict[str, DeviceRecord] = {}
        self._stored: list[str] = []
        self._present_by_key: Counter[str] = Counter()
        self.notices = self._effects.notices

    def take(self, notes: Sequence[Note]) -> None:
        self._load(note.listed_name for note in notes)
        arrivals = [note for note in notes if not self._is_present(note)]
        self._load(name for note in arrivals for name in _listed_names(note))
        keys = {note.key_id for note in arrivals} - {RECEIVERS}
        self._present_by_key = Counter(presence.counts_by_key(self._connection, self._site.pk, list(keys)))
        unknown = {note.tag_pk for note in arrivals if note.tag_pk}
        erased = unknown - tags.existing(self._connection, unknown)
        for note in notes:
            if note.tag_pk not in erased and not self._voided.covers(note):
                self._take(note)

    def sweep(self, devices: Sequence[str], before_s: float, listening_s: float) -> None:
        """Looks at those that were due before that time."""
        self._load(devices)
        for device in self._records.keys() & devices:
            record = self._records[device]
            tag = self._tag_of(record)
            patience_s = rules.patience_s(self._site, tag, record)
            if not record.away and patience_s <= min(before_s - record.seen_s, listening_s):
                self._depart(device, record)
            if record.away and rules.forgotten_s(self._site, tag, record) <= before_s:
                del self._records[device]

    def erase(self, device: str, with_namesakes: bool, readers: Sequence[str] = ()) -> None:
        """No webhook hears of it, since an alert would keep its name. `readers` are those that it had as a tag."""
        self._load([device])
        if with_namesakes:
            self._hold(presence.find(self._connection, self._site.pk, presence_table.c.name == device))
        erased = sorted({device, *self._records})
        for name, record in self._records.items():
            record.whereabouts.depart(self._effects.tally_for(record))
            told = readers if record.key_id == RECEIVERS else ()
            if record.entered:
                self._effects.notify("leave", name, record, record.entered, told)
            self._effects.notify("erased", name, record, None, told)
        self._records = {}
        history.erase(self._connection, self._site.pk, erased)
        deliveries.erase(self._connection, self._site.pk, device, with_namesakes)
        self._voided.add_devices(erased)

    def rename_zone(self, old: str, new: str) -> None:
        self._hold(presence.find(self._connection, self._site.pk, presence_table.c.zone == old))
        for record in self._records.values():
            record.whereabouts.rename_zone(new)
            record.position.zone = new
        history.rename_zone(self._connection, self._site.pk, old, new)
        occupancy.rename_zone(self._connection, self._site.pk, old, new)
        self._voided.add_zone(old)

    def save(self) -> None:
        presence.remove(self._connection, self._site.pk, self._stored)
        presence.put(self._connection, self._site.pk, [self._row(*each) for each in self._records.items()])
        if self._voided.until_s != self._stored_voided:
            presence.set_voided(self._connection, self._site.pk, self._voided.until_s)
        self._effects.save()

    def _take(self, note: Note) -> None:
        device, record = note.listed_name, self._records.get(note.listed_name)
        if record and note.seen_s < record.seen_s < time.time() + _MOST_SKEW_S:  # another process had a newer one
            if self._is_present(note):
                self._extend_trail(note, record, turns=False)
            return
        if not (self._is_present(note) or self._make_room(note)):
            return
        if record is None or record.key_id != note.key_id:
            record = DeviceRecord(note.key_id, note.seen_s, note.position, Whereabouts(note.time_s))
            self._records[device] = record
        self._move(note, record)

    def _move(self, note: Note, record: DeviceRecord) -> None:
        device, position, time_s, effects = note.listed_name, note.position, note.time_s, self._effects
        at, tag = record.whereabouts, self._tag_of(record)
        was_away, left, left_floor = record.away, at.zone, at.floor
        if note.seen_s > record.seen_s:
            record.pace.learn(note.seen_s - record.seen_s, rules.habit_of(tag))
        gap_s, fixture = abs(time_s - at.time_s), rules.is_fixture(tag)
        if fixture != record.fixture or (gap_s > _LONGEST_GAP_S and gap_s > rules.patience_s(self._site, tag, record)):
            effects.keep_visits(device, at.depart(effects.tally_for(record)))
        record.seen_s, record.position, record.fixture = note.seen_s, position, fixture
        self._extend_trail(note, record, turns=(position.floor, position.zone) != (left_floor, left))
        effects.keep_visits(device, at.move(time_s, position.floor, position.zone, effects.tally_for(record)))
        if was_away:
            effects.announce("back", device, record, position.zone, position.floor)
        if position.zone != record.entered:
            if record.entered:
                effects.announce("leave", device, record, record.entered, left_floor, now_called=left)
            if position.zone:
                effects.announce("enter", device, record, position.zone, position.floor)
            record.entered = position.zone

    def _is_present(self, note: Note) -> bool:
        record = self._records.get(note.listed_name)
        return record is not None and record.key_id == note.key_id and not record.away

    def _make_room(self, note: Note) -> bool:
        """For a device that arrives. Another key's of that name departs, and so does this one under its other name."""
        if note.key_id != RECEIVERS and self._present_by_key[note.key_id] >= MAX_PRESENT_FOR_A_KEY:
            return False
        self._present_by_key[note.key_id] += 1
        for name in _listed_names(note):
            record = self._records.get(name)
            if record and not record.away and (name == note.listed_name or record.key_id == note.key_id):
                self._depart(name, record)
        return True

    def _depart(self, device: str, record: DeviceRecord) -> None:
        at, effects = record.whereabouts, self._effects
        effects.keep_visits(device, at.depart(effects.tally_for(record)))
        effects.keep_run(device, record.trail.close())
        if record.entered:
            effects.announce("leave", device, record, record.entered, at.floor, now_called=at.zone)
        effects.announce("away", device, record, at.zone, at.floor)
        record.entered = None

    def _extend_trail(self, note: Note, record: DeviceRecord, turns: bool) -> None:
        if self._keeps_history:
            run = record.trail.extend(note.time_s, note.position, note.sample, turns, resumes=record.away)
            self._effects.keep_run(note.listed_name, run)

    def _row(self, device: str, record: DeviceRecord) -> presence.RecordRow:
        tag, position = self._tag_of(record), without_scan(record.position)
        if not self._keeps_history:
            record.trail.close()
            if not tag:
                position.x = position.y = position.lat = position.lon = position.accuracy_m = None
        record.position = position
        if record.away:
            due_s = rules.forgotten_s(self._site, tag, record)
            return presence.RecordRow(device, record, 0.0, None if math.isinf(due_s) else due_s)
        patience_s = rules.patience_s(self._site, tag, record)
        return presence.RecordRow(device, record, patience_s, record.seen_s + patience_s)

    def _load(self, devices: Iterable[str]) -> None:
        self._hold(presence.named(self._connection, self._site.pk, list(set(devices) - self._records.keys())))

    def _hold(self, records: dict[str, DeviceRecord]) -> None:
        self._records |= records
        self._stored += records

    def _tag_of(self, record: DeviceRecord) -> Tag | None:
        return rules.tag_of(self._site, record.position.device, record.key_id)


def _listed_names(note: Note) -> tuple[str, str]:
    """What admins call the device while its key holds the name, and while another does."""
    return note.position.device, qualified(note.position.device, note.key_id)
