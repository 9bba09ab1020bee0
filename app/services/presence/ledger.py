"""One transaction on a site's presence. Every enter, leave, away and back is decided here.

They follow from the stored records alone, and are queued for webhooks in the same commit. So they pair up whichever
process located the device, and whatever has been restarted or lost meanwhile.
"""

import math
import time
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from app.positioning.presence.record import DeviceRecord
from app.positioning.presence.tally import OccupancyTally
from app.positioning.presence.trail import Mark
from app.positioning.presence.whereabouts import EndedVisit, Whereabouts
from app.positioning.tracking.filtering import Sample
from app.services.alerts.outbox import AlertOutbox
from app.services.presence import occupancy, rules
from app.services.runtime.live.events import Notice
from app.services.senders import qualified
from app.services.site import Site
from app.services.tag_memory import moment
from app.storage import deliveries, history, presence, sites, tags
from app.storage import occupancy as stored_occupancy
from app.storage.presence_tables import presence as presence_table
from hereabouts.wire.alerts import Alert, AlertFacts
from hereabouts.wire.positions import DevicePosition, Event, EventKind
from hereabouts.wire.scans import Scan
from hereabouts.wire.tags import Tag

# More than a stadium holds. Beyond that a key's new devices are located, but have no presence.
MAX_PRESENT_FOR_A_KEY = 100_000
# Positions that were measured further apart than this are no one visit, even if they arrived together.
_LONGEST_GAP_S = 600.0
# Other processes go on using a zone's old name for a moment.
_RENAME_LAG_S = 1.0
_VOIDED_FOR_S = 3_600
_NO_SCAN = Scan()


class Note(NamedTuple):
    """A new position."""

    listed_name: str
    key_id: str
    tag_pk: int | None
    seen_s: float
    position: DevicePosition
    sample: Sample | None


def without_scan(position: DevicePosition) -> DevicePosition:
    return replace(position, cells=[], scan=_NO_SCAN)


@contextmanager
def opened(connection: Connection, site: Site) -> Iterator["Ledger"]:
    ledger = Ledger(connection, site)
    yield ledger
    ledger.save()


class Ledger:
    def __init__(self, connection: Connection, site: Site) -> None:
        self.notices: list[Notice] = []  # to publish after the commit
        self._connection, self._voided = connection, presence.lock(connection, site.pk)
        row = sites.get(connection, site.pk)
        self._site = site if row.revision == site.revision else Site.of(connection, row)
        self._keeps_history = bool(self._site.settings.keep_history_days)
        self._records: dict[str, DeviceRecord] = {}
        self._stored: list[str] = []
        self._tally, self._outbox = OccupancyTally(), AlertOutbox(connection, site.pk)
        self._runs: list[tuple[str, list[Mark]]] = []
        self._visits: list[tuple[str, str, int, int]] = []

    def take(self, notes: Sequence[Note]) -> None:
        self._load([note.listed_name for note in notes])
        new = [note for note in notes if not self._is_present(note)]
        # A key that has come to hold a name stops being its namesake.
        self._load([qualified(note.listed_name, note.key_id) for note in new])
        unknown = {note.tag_pk for note in new if note.tag_pk}
        erased = unknown - tags.existing(self._connection, unknown)
        for note in notes:
            if note.tag_pk not in erased and not (self._voided and self._is_void(note)):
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

    def erase(self, device: str, with_namesakes: bool) -> None:
        """No webhook hears of it, since an alert would keep its name."""
        namesakes = [presence_table.c.name == device] if with_namesakes else []
        for condition in (presence_table.c.device == device, *namesakes):
            self._hold(presence.find(self._connection, self._site.pk, condition))
        erased = sorted({device, *self._records})
        for name, record in self._records.items():
            if not record.away:
                self._end_visits(name, record.whereabouts.depart(self._tally_for(self._tag_of(record))))
            if record.entered:
                self._notify("leave", name, record, record.position, record.entered)
            self._notify("erased", name, record, record.position)
        self._records, self._visits = {}, []
        history.erase(self._connection, self._site.pk, erased)
        deliveries.erase(self._connection, self._site.pk, erased)
        self._void([_digest("device", name) for name in erased], time.time())

    def rename_zone(self, old: str, new: str) -> None:
        self._hold(presence.find(self._connection, self._site.pk, presence_table.c.zone == old))
        for record in self._records.values():
            record.whereabouts.rename_zone(new)
            record.position.zone = new
        history.rename_zone(self._connection, self._site.pk, old, new)
        stored_occupancy.rename_zone(self._connection, self._site.pk, old, new)
        self._void([_digest("zone", old)], time.time() + _RENAME_LAG_S)

    def save(self) -> None:
        connection, site = self._connection, self._site
        presence.remove(connection, site.pk, self._stored)
        presence.put(connection, site.pk, [self._row(*each) for each in self._records.items()])
        if self._keeps_history:
            history.add_runs(connection, site.pk, self._runs)
            history.add_visits(connection, site.pk, self._visits)
        if self._tally.sums:
            occupancy.add(connection, site, self._tally, self._outbox)
        self._outbox.save()

    def _take(self, note: Note) -> None:
        device, position = note.listed_name, note.position
        record, tag = self._records.get(device), rules.tag_of(self._site, position.device, note.key_id)
        time_s = min(position.time.timestamp(), note.seen_s)
        if record and note.seen_s < record.seen_s:  # another process was quicker with a newer one
            if self._is_present(note):
                self._extend_trail(note, record, time_s, turns=False, resumes=False)
            return
        if not (self._is_present(note) or self._make_room(note, tag)):
            return
        if record is None or record.key_id != note.key_id:
            record = self._records[device] = DeviceRecord(note.key_id, note.seen_s, position, Whereabouts(time_s))
        elif note.seen_s > record.seen_s:
            record.pace.learn(note.seen_s - record.seen_s, rules.habit_of(tag))

        at, tally, was_away = record.whereabouts, self._tally_for(tag), record.away
        gap_s, left, left_floor = abs(time_s - at.time_s), at.zone, at.floor
        if gap_s > _LONGEST_GAP_S and gap_s > rules.patience_s(self._site, tag, record):
            self._end_visits(device, at.depart(tally))
        turns = (position.floor, position.zone) != (at.floor, at.zone)
        self._extend_trail(note, record, time_s, turns, resumes=record.away)
        self._end_visits(device, at.move(time_s, position.floor, position.zone, tally))
        record.seen_s, record.position = note.seen_s, position
        if was_away:
            self._announce("back", device, record, position.zone, position.floor)
        if position.zone != record.entered:
            if record.entered:
                self._announce("leave", device, record, record.entered, left_floor, now_called=left)
            if position.zone:
                self._announce("enter", device, record, position.zone, position.floor)
            record.entered = position.zone

    def _is_present(self, note: Note) -> bool:
        record = self._records.get(note.listed_name)
        return record is not None and record.key_id == note.key_id and not record.away

    def _make_room(self, note: Note, tag: Tag | None) -> bool:
        """For a device that arrives. Another key's of that name departs, and so does its own namesake."""
        if not tag and self._present_by_key[note.key_id] >= MAX_PRESENT_FOR_A_KEY:
            return False
        self._present_by_key[note.key_id] += 1
        for name in (note.listed_name, qualified(note.listed_name, note.key_id)):
            if (record := self._records.get(name)) and not record.away:
                self._depart(name, record)
        return True

    @cached_property
    def _present_by_key(self) -> Counter[str]:
        return Counter(presence.counts_by_key(self._connection, self._site.pk))

    def _depart(self, device: str, record: DeviceRecord) -> None:
        at = record.whereabouts
        self._end_visits(device, at.depart(self._tally_for(self._tag_of(record))))
        if run := record.trail.close():
            self._runs.append((device, run))
        if record.entered:
            self._announce("leave", device, record, record.entered, at.floor, now_called=at.zone)
        self._announce("away", device, record, at.zone, at.floor)
        record.entered = None

    def _extend_trail(self, note: Note, record: DeviceRecord, time_s: float, turns: bool, resumes: bool) -> None:
        if self._keeps_history and (run := record.trail.extend(time_s, note.position, note.sample, turns, resumes)):
            self._runs.append((note.listed_name, run))

    def _end_visits(self, device: str, ended: list[EndedVisit]) -> None:
        for zone, from_s, until_s in ended:
            self._visits.append((device, zone, round(1_000 * from_s), round(1_000 * until_s)))

    def _announce(
        self,
        kind: Literal["enter", "leave", "away", "back"],
        device: str,
        record: DeviceRecord,
        zone: str | None,
        floor: int | None,
        now_called: str | None = None,
    ) -> None:
        self._notify(kind, device, record, record.position, zone if kind in ("enter", "leave") else None)
        facts = AlertFacts(site=self._site.id, device=device, zone=zone, floor=floor)
        self._outbox.add(Alert(kind, moment(record.whereabouts.time_s), facts), zone_now=now_called)

    def _notify(
        self, kind: EventKind, device: str, record: DeviceRecord, position: DevicePosition, zone: str | None = None
    ) -> None:
        tag, event = self._tag_of(record), Event(kind, self._site.id, position, zone)
        self.notices.append(Notice(record.key_id, device, event, tag.readers if tag else ()))

    def _row(self, device: str, record: DeviceRecord) -> presence.RecordRow:
        tag, position = self._tag_of(record), without_scan(record.position)
        if not self._keeps_history:
            record.trail.close()
            if not tag:
                position.x = position.y = position.lat = position.lon = position.accuracy_m = None
        record.position = position
        if record.away:
            due_s = rules.forgotten_s(self._site, tag, record)
            return presence.RecordRow(device, record, False, 0.0, None if math.isinf(due_s) else due_s)
        patience_s = rules.patience_s(self._site, tag, record)
        return presence.RecordRow(device, record, not rules.is_fixture(tag), patience_s, record.seen_s + patience_s)

    def _load(self, devices: Sequence[str]) -> None:
        self._hold(presence.named(self._connection, self._site.pk, list(set(devices) - self._records.keys())))

    def _hold(self, records: dict[str, DeviceRecord]) -> None:
        self._records |= records
        self._stored += records

    def _tag_of(self, record: DeviceRecord) -> Tag | None:
        return rules.tag_of(self._site, record.position.device, record.key_id)

    def _tally_for(self, tag: Tag | None) -> OccupancyTally:
        return OccupancyTally() if rules.is_fixture(tag) else self._tally

    def _void(self, digests: Sequence[int], before_s: float) -> None:
        """The notes that other processes still hold must not bring back what was erased or renamed."""
        recent = {digest: time_s for digest, time_s in self._voided.items() if time_s > before_s - _VOIDED_FOR_S}
        presence.set_voided(self._connection, self._site.pk, recent | dict.fromkeys(digests, before_s))

    def _is_void(self, note: Note) -> bool:
        digests = _digest("device", note.listed_name), _digest("device", note.position.device)
        return any(
            note.seen_s <= self._voided.get(digest, 0) for digest in (*digests, _digest("zone", note.position.zone))
        )


def _digest(kind: str, name: str | None) -> int:
    """Too short to tell a name by. One that matches by chance costs its device a second of positions."""
    return zlib.crc32(f"{kind} {name}".encode()) % 2**16
