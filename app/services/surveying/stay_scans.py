"""Gives scans the place of the stay in which they were taken.

A scan takes a place only if every moment at which it can have been taken lies in the confirmed part of one stay. Both
sides of that change after it has arrived, so it remains a candidate for a while, and is judged again.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import Connection

from app.positioning.sender_clock import TOLERANCE_S, Span
from app.services.intake.senders import MAX_CLOCK_LEAD, RECEIVERS, Sender
from app.services.maps.zone_names import ZoneNames
from app.services.surveying.stay_index import NEAR
from app.storage import batches, layout, reports, sites, stays, zones
from app.storage.columns import now
from app.storage.reports import StoredReport
from app.storage.stays import Candidate, Fate
from app.storage.tables import reports as report_table
from app.storage.tables import stays as stay_table
from hereabouts.wire.batches import NewBatch
from hereabouts.wire.reports import Location
from hereabouts.wire.stays import Stay

# What a device sends for so long after a scan may still show its clock to be wrong.
_REVISABLE_S = 20.0
# Bounds the work for a new scan. Only a confirmation judges the older candidates again.
_MAX_CANDIDATES = 5_000
_NOWHERE = Location()


class Arrived(NamedTuple):
    report: StoredReport
    has_own_time: bool
    sender: Sender
    received: datetime


def take(connection: Connection, site_pk: int, scans: Iterable[Arrived]) -> None:
    """Under the site's lock. Those that are not only for a stay have been stored, without a place."""
    requests = defaultdict[tuple[str, str], defaultdict[datetime, list[Arrived]]](lambda: defaultdict(list))
    for scan in scans:
        requests[scan.report.device, scan.sender.key_id][scan.received].append(scan)
    for (device, key_id), by_arrival in requests.items():
        since = min(min(each.report.time, each.received) for request in by_arrival.values() for each in request)
        surveyor = _Surveyor(connection, site_pk, device, key_id, since, _MAX_CANDIDATES)
        if surveyor.stays:
            for received in sorted(by_arrival):
                surveyor.receive(by_arrival[received])
            surveyor.settle()


def settle(connection: Connection, site_pk: int, device: str) -> None:
    """Under the site's lock, after one of the device's stays was confirmed or cut short."""
    for key_id in stays.keys_with_candidates(connection, site_pk, device):
        _Surveyor(connection, site_pk, device, key_id, now(), None).settle()


class _Surveyor:
    """One device with one key. No new scan of it claims to be older than `since`."""

    def __init__(
        self, connection: Connection, site_pk: int, device: str, key_id: str, since: datetime, limit: int | None
    ) -> None:
        self._connection, self._site_pk, self._device, self._key_id = connection, site_pk, device, key_id
        self._rows = stays.SenderRows(connection, site_pk, device, key_id)
        self._clock, self._stored = self._rows.clock(), self._rows.candidates(limit)
        self._candidates = {each.report_id: replace(each) for each in self._stored}
        its_key = (stay_table.c.key == key_id) | stay_table.c.key.is_(None)
        since = min([since, *(min(each.received, each.claimed or since) for each in self._stored)])
        within_reach = stay_table.c.end >= since - MAX_CLOCK_LEAD
        self._stays_before = stays.find(connection, site_pk, stay_table.c.device == device, its_key, within_reach)
        self.stays = {stay.id: replace(stay) for stay in self._stays_before}

    def receive(self, request: Sequence[Arrived]) -> None:
        sender, received, clock = request[0].sender, request[0].received, self._clock
        for report, has_own_time, _, _ in request:
            self._candidates[report.id] = Candidate(
                report_id=report.id,
                received=received,
                claimed=report.time if has_own_time else sender.sent,
                has_own_time=has_own_time,
                withheld=msgspec.msgpack.encode(report) if sender.only_for_stay else None,
            )
        if any(clock.arrived_s < each.start.timestamp() <= received.timestamp() for each in self.stays.values()):
            self._note_unwatched(received)
        times_s = [each.report.time.timestamp() for each in request if each.has_own_time]
        clock.note(received.timestamp(), len(request), times_s, sender.sent.timestamp() if sender.sent else None)
        if clock.is_catching_up:
            vouched = self._pins_over_burst()
            for each in self._candidates.values():
                # Nobody queues the question of where they are.
                may_have_waited = not (each.has_own_time or each.withheld)
                if may_have_waited and each.received.timestamp() >= clock.burst_began_s:
                    trusted = any(pin.start <= each.received <= pin.end for pin in vouched)
                    each.silent_since = None if trusted else datetime.fromtimestamp(clock.silent_since_s, UTC)

    def settle(self) -> None:
        """Judges every candidate by what is known now, and moves the reports whose fate has changed."""
        taken = {name: self._taken(each) for name, each in self._candidates.items()}
        # Each candidate is compared with each of these, and a device may have thousands of stays.
        from_s = min((span.earliest_s for span in taken.values()), default=0.0)
        within_reach = [stay for stay in self.stays.values() if stay.end.timestamp() >= from_s]
        moves = defaultdict[str | None, list[tuple[Candidate, bool]]](list)
        for name, each in self._candidates.items():
            was = _placed_at(each)
            self._assign(each, taken[name], *_fate(taken[name], each.received.timestamp(), within_reach))
            if _placed_at(each) != was:
                moves[_placed_at(each)].append((each, was is not None))
        for stay_id, moved in moves.items():
            self._move(moved, self.stays[stay_id] if stay_id else None)

        kept = {name: each for name, each in self._candidates.items() if not self._is_final(each)}
        unchanged = {each.report_id for each in self._stored if kept.get(each.report_id) == each}
        self._rows.replace_candidates(
            [each for each in self._stored if each.report_id not in unchanged],
            [each for each in kept.values() if each.report_id not in unchanged],
        )
        self._rows.put_clock(self._clock)
        changed = (self.stays[old.id] for old in self._stays_before if self.stays[old.id] != old)
        stays.put(self._connection, self._site_pk, changed)

    def _note_unwatched(self, until: datetime) -> None:
        """Far from a stay no request is noted, so a fast radio's stream would pass for a queue after a silence."""
        for moment in reports.arrivals(self._connection, self._site_pk, self._device, self._key_id, _MAX_CANDIDATES):
            if self._clock.arrived_s < moment.timestamp() and moment < until:
                self._clock.note(moment.timestamp(), 1, (), None)

    def _pins_over_burst(self) -> list[Stay]:
        """Whoever sets a pin answers for what comes during it, unless the device was silent through a whole stay."""
        silent_since_s, began_s = self._clock.silent_since_s, self._clock.burst_began_s
        confirmed = [(each, _span(each)) for each in self.stays.values() if each.confirmed]
        if any(silent_since_s < start_s and end_s < began_s for _, (start_s, end_s) in confirmed):
            return []
        return [each for each, (_, end_s) in confirmed if each.pinned and end_s >= began_s]

    def _taken(self, candidate: Candidate) -> Span:
        arrived_s = candidate.received.timestamp()
        if candidate.claimed is None:
            span = Span(arrived_s, arrived_s)
        elif self._key_id == RECEIVERS:  # a tag's times have been put on our clock
            span = Span(*[min(candidate.claimed.timestamp(), arrived_s)] * 2)
        else:
            during = any(each.start <= candidate.received <= each.end + NEAR for each in reversed(self.stays.values()))
            span = self._clock.taken(candidate.claimed.timestamp(), arrived_s, may_be_live=during)
        if candidate.silent_since:
            return Span(min(span.earliest_s, candidate.silent_since.timestamp()), span.latest_s)
        return span

    def _assign(self, candidate: Candidate, taken: Span, fate: Fate, stay: Stay | None) -> None:
        if candidate.fate == "doubted" and candidate.stay in self.stays:
            self.stays[candidate.stay].doubted -= 1
        candidate.fate, candidate.stay = fate, stay.id if stay else None
        if stay and fate == "doubted":
            stay.doubted += 1
        elif stay:
            stay.key = self._key_id
            lag_s = taken.earliest_s - candidate.claimed.timestamp() if candidate.claimed else 0.0
            if abs(lag_s) > TOLERANCE_S:
                stay.clock_lag_s = float(round(lag_s))

    def _is_final(self, candidate: Candidate) -> bool:
        if candidate.fate == "unconfirmed":
            return False
        if candidate.claimed is None and candidate.fate == "elsewhere":
            return True
        known = candidate.claimed is None or self._key_id == RECEIVERS or bool(self._clock.errors)
        return known and self._clock.arrived_s - candidate.received.timestamp() > _REVISABLE_S

    def _move(self, moved: Sequence[tuple[Candidate, bool]], stay: Stay | None) -> None:
        """Each comes with whether it had a place. Without a `stay`, they lose it."""
        connection, site_pk, device = self._connection, self._site_pk, self._device
        site, place = sites.get(connection, site_pk), self._columns(stay)
        stored = [each.report_id for each, _ in moved if each.withheld is None]
        # They are news to the next calibration, even if one has read them as they were.
        if late := reports.relocate(connection, site_pk, device, stored, site.period, place):
            sites.change(connection, site_pk, arrivals=site.arrivals + late)
        withheld = [
            (msgspec.msgpack.decode(each.withheld, type=StoredReport), had) for each, had in moved if each.withheld
        ]
        if gone := [report.id for report, had_place in withheld if had_place]:
            removed = reports.remove_each(connection, site_pk, "id", gone, report_table.c.device == device)
            sites.change(connection, site_pk, reports=site.reports - len(removed))
        if stay and withheld:
            reports.add(connection, site_pk, site.period, [report._replace(**place) for report, _ in withheld])
            sites.count_arrivals(connection, site_pk, len(withheld))
        if any(had_place for _, had_place in moved):
            batches.remove_empty(connection, site_pk)

    def _columns(self, stay: Stay | None) -> dict[str, Any]:
        """A report's columns for that stay. The zone, floor and batch that they name are made."""
        if stay is None:
            return asdict(_NOWHERE) | {"batch": None}
        connection, site_pk, place = self._connection, self._site_pk, stay.location
        batches.add(connection, site_pk, [(NewBatch(stay.id, stay.device), self._key_id)])
        if place.x is not None or place.lat is not None:
            layout.add_floors(connection, site_pk, [place.floor or 0])
        if place.zone:
            names = ZoneNames(connection, site_pk, [place.zone])
            zone = names.resolve(place.zone)
            zones.put(connection, site_pk, names.added, defined=False)
            place = replace(place, zone=zone.name if zone else None)
        return asdict(place) | {"batch": stay.id}


def _fate(taken: Span, arrived_s: float, own: Sequence[Stay]) -> tuple[Fate, Stay | None]:
    """`own` are the sender's stays, oldest first. Only those that were never confirmed can overlap others."""
    touched = [
        each for each in own if _span(each).earliest_s <= taken.latest_s and taken.earliest_s <= _span(each).latest_s
    ]
    if not touched and 0 < arrived_s - taken.earliest_s <= TOLERANCE_S:
        # It may be from the first moment of a stay, on a clock that is right within the tolerance.
        return _fate(Span(arrived_s, arrived_s), arrived_s, own)
    around = [
        each
        for each in touched
        if _span(each).earliest_s <= taken.earliest_s and taken.latest_s <= _span(each).latest_s
    ]
    for stay in around:
        if stay.confirmed and taken.latest_s <= stay.confirmed.timestamp():
            return "placed", stay
    if around:
        likeliest = max(around, key=lambda each: (each.confirmed is not None, each.start))
        return ("unconfirmed", likeliest) if now() <= likeliest.end + NEAR else ("elsewhere", None)
    return ("doubted", touched[-1]) if touched else ("elsewhere", None)


def _span(stay: Stay) -> Span:
    return Span(stay.start.timestamp(), stay.end.timestamp())


def _placed_at(candidate: Candidate) -> str | None:
    return candidate.stay if candidate.fate == "placed" else None
