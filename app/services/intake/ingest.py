"""Taking in reports."""

import itertools
import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from app.positioning.zone_names import folded
from app.services.intake.scans import EMPTY_SCAN, tidy
from app.services.intake.senders import MAX_CLOCK_LEAD, Sender, qualified
from app.services.maps.zone_names import NO_ROOM, ZoneNames, tidy_name
from app.services.site import Site
from app.services.surveying import stay_scans
from app.storage import batches, layout, reports, sites, tags, zones
from app.storage.columns import now
from app.storage.reports import StoredReport
from app.storage.scan_blobs import StoredScan, unpack_scan
from hereabouts.errors import InvalidInputError
from hereabouts.wire.batches import NewBatch
from hereabouts.wire.levels import is_measured
from hereabouts.wire.reports import Location, Receipt, Remark, Report

_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
_NOWHERE = Location()

# Every report gets an id, so that an export can be sent back without doubling anything.
# Ids that count up are appended to the index, where random ones would be scattered over it.
_ID_PREFIX = f"{time.time_ns() // 10**6:x}{secrets.token_hex(4)}"
_id_numbers = itertools.count()

Outcome = Literal["accepted", "duplicate", "conflict", "too many zones", "withheld", "erased"]
_REFUSALS: dict[Outcome, str] = {
    "conflict": "this device already sent other content under this `id`: give each report an id of its own",
    "too many zones": NO_ROOM,
}


class Draft(NamedTuple):
    report: StoredReport
    has_own_id: bool
    has_own_time: bool
    sender: Sender
    near_stay_at: datetime | None  # its arrival, if a stay may give it a place


@dataclass(slots=True)
class Submission:
    """One request's reports: checked, and not yet stored."""

    drafts: list[Draft] = field(default_factory=list)
    indices: list[int] = field(default_factory=list)
    rejected: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)

    def receipt(self, outcomes: Sequence[Outcome]) -> Receipt:
        pairs = zip(self.indices, outcomes, strict=True)
        rejected = self.rejected + [
            Remark(index, _REFUSALS[outcome]) for index, outcome in pairs if outcome in _REFUSALS
        ]
        rejected.sort(key=lambda remark: remark.index)
        return Receipt(outcomes.count("accepted"), outcomes.count("duplicate"), rejected, self.warnings)


def check(site: Site, sender: Sender, items: Iterable[Report | InvalidInputError]) -> Submission:
    """An error among `items` stands for a report that could not be read. It blocks none of the others."""
    submission, received = Submission(), now()
    for index, item in enumerate(items):
        try:
            if isinstance(item, InvalidInputError):
                raise item
            draft, warnings = _draft(site, sender, item, received)
        except InvalidInputError as error:
            submission.rejected.append(Remark(index, str(error)))
        else:
            submission.drafts.append(draft)
            submission.indices.append(index)
            if warnings:
                submission.warnings.append(Remark(index, "; ".join(warnings)))
    return submission


def check_time(measured: datetime, received: datetime) -> None:
    if not _EARLIEST <= measured <= received + MAX_CLOCK_LEAD:
        when = "before 1970" if measured < _EARLIEST else "in the future"
        raise InvalidInputError(f"the time {measured.isoformat()} is {when}: check the sender's clock, or leave it out")


def _draft(site: Site, sender: Sender, report: Report, received: datetime) -> tuple[Draft, list[str]]:
    scan, measured = tidy(report), report.time or received
    if not scan:
        raise InvalidInputError(EMPTY_SCAN)
    check_time(measured, received)
    if report.location:
        site.geometry.check(report.location)
    at = report.location or _NOWHERE
    stored = StoredReport(
        report.device or "",
        report.id or f"{_ID_PREFIX}{next(_id_numbers):010x}",
        measured,
        *(at.x, at.y, at.lat, at.lon, at.floor, at.accuracy_m, at.zone and tidy_name(at.zone)),
        scan.packed(report.offline),
        None,
        sender.key_id,
        sender.batch.id if sender.batch else None,
    )
    near = not (report.location or sender.batch) and site.stays.is_near(
        report.device, received, report.time, sender.sent
    )
    draft = Draft(stored, report.id is not None, report.time is not None, sender, received if near else None)
    return draft, scan.warnings


def store(
    connection: Connection, site_pk: int, drafts: Sequence[Draft], pasts: Sequence[reports.Past] = ()
) -> list[Outcome]:
    """Drafts that come from an archive each have one of `pasts`."""
    period = sites.lock(connection, site_pk).period
    intake = _Intake(connection, site_pk, drafts)
    outcomes = [intake.take(draft) for draft in drafts]
    if new := intake.new:
        zones.put(connection, site_pk, intake.zone_names.added, defined=False)
        batches.add(connection, site_pk, intake.batches.values())
        if pasts:
            taken = (past for past, outcome in zip(pasts, outcomes, strict=True) if outcome == "accepted")
            reports.restore(connection, site_pk, zip(taken, new, strict=True))
        else:
            reports.add(connection, site_pk, period, new)
        sites.count_arrivals(connection, site_pk, len(new))
        placed = (report for report in new if report.x is not None or report.lat is not None)
        layout.add_floors(connection, site_pk, {report.floor or 0 for report in placed})
    stay_scans.take(connection, site_pk, intake.near_stays)
    return outcomes


class _Intake:
    """Decides, under the site's lock, which drafts are new and how they are stored."""

    def __init__(self, connection: Connection, site_pk: int, drafts: Sequence[Draft]) -> None:
        self.new: list[StoredReport] = []
        self.near_stays: list[stay_scans.Arrived] = []
        self.batches: dict[str, tuple[NewBatch, str]] = {}
        self.zone_names = ZoneNames(connection, site_pk, {each.report.zone for each in drafts if each.report.zone})
        named = [name for draft in drafts if draft.has_own_id for name in _names(draft.report)]
        self._known = reports.with_ids(connection, site_pk, named)
        self._tags = tags.existing(connection, {each.sender.tag_pk for each in drafts if each.sender.tag_pk})

    def take(self, draft: Draft) -> Outcome:
        report = draft.report
        if draft.sender.tag_pk and draft.sender.tag_pk not in self._tags:
            return "erased"
        if draft.sender.only_for_stay:
            self._offer_to_stays(draft, report)
            return "withheld"
        if draft.has_own_id:
            plain, own = _names(report)
            if first := self._known.get(own) or self._known.get(plain):
                same_scan = _is_same_scan(report, first, draft.has_own_time)
                mine = first.key_id == report.key_id or first.id != report.id
                if mine or (same_scan and draft.sender.may_repeat(first.key_id, draft.has_own_time)):
                    return "duplicate" if same_scan and _is_same_place(report, first) else "conflict"
                report = report._replace(id=own[1])
        if report.zone:
            if (zone := self.zone_names.resolve(report.zone)) is None:
                return "too many zones"
            if zone.name != report.zone:
                report = report._replace(zone=zone.name)
        if batch := draft.sender.batch:
            self.batches.setdefault(batch.id, (batch, report.key_id))
        self._known[report.device, report.id] = report
        self.new.append(report)
        self._offer_to_stays(draft, report)
        return "accepted"

    def _offer_to_stays(self, draft: Draft, report: StoredReport) -> None:
        if draft.near_stay_at:
            self.near_stays.append(stay_scans.Arrived(report, draft.has_own_time, draft.sender, draft.near_stay_at))


def _names(report: StoredReport) -> tuple[tuple[str, str], tuple[str, str]]:
    """It is stored under the second if another key has taken the first, so that an export's ids stay distinct."""
    return (report.device, report.id), (report.device, qualified(report.id, report.key_id))


def _is_same_scan(again: StoredReport, first: StoredReport, has_own_time: bool) -> bool:
    if has_own_time and again.time != first.time:
        return False
    return again.scan == first.scan or unpack_scan(again.scan) == _as_taken_today(first)


def _as_taken_today(stored: StoredReport) -> StoredScan:
    """A database may hold levels that mean "unknown"."""
    scan = unpack_scan(stored.scan)
    scan.wifi = [reading for reading in scan.wifi if is_measured(reading.rssi)]
    scan.ble = [reading for reading in scan.ble if is_measured(reading.rssi)]
    return scan


def _is_same_place(again: StoredReport, first: StoredReport) -> bool:
    if _location(again) is None and (first.batch or "").startswith("stay-"):
        return True
    # A calibration may have moved a walk's scan since it was exported.
    return first.walk_pk is not None or _location(again) == _location(first)


def _location(report: StoredReport) -> Location | None:
    return reports.location_of(report._replace(floor=report.floor or 0, zone=report.zone and folded(report.zone)))
