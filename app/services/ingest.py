"""Taking in reports."""

import itertools
import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from app.services.scans import EMPTY_SCAN, tidy
from app.services.site import Site
from app.storage import layout, reports, sites
from app.storage.columns import now
from app.storage.reports import StoredReport
from app.storage.scan_blobs import pack_scan, unpack_scan
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Location, Receipt, Remark, Report

# Allows for a clock that is set to the wrong time zone.
MAX_CLOCK_LEAD = timedelta(days=1)
_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
_PIN_CLOCK_SLACK = timedelta(seconds=2)
_NOWHERE = Location()

# Every report gets an id, so that an export can be sent back without doubling anything.
# Ids that count up are appended to the index, where random ones would be scattered over it.
_ID_PREFIX = f"{time.time_ns() // 10**6:x}{secrets.token_hex(4)}"
_id_numbers = itertools.count()

Outcome = Literal["accepted", "duplicate", "conflict"]


class Draft(NamedTuple):
    report: StoredReport
    has_own_id: bool
    has_own_time: bool


@dataclass(slots=True)
class Submission:
    """One request's reports: checked, and not yet stored."""

    drafts: list[Draft] = field(default_factory=list)
    indices: list[int] = field(default_factory=list)
    rejected: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)

    def receipt(self, outcomes: Sequence[Outcome]) -> Receipt:
        conflict = "this device already sent other content under this `id`: give each report an id of its own"
        pairs = zip(self.indices, outcomes, strict=True)
        rejected = self.rejected + [Remark(index, conflict) for index, outcome in pairs if outcome == "conflict"]
        rejected.sort(key=lambda remark: remark.index)
        return Receipt(outcomes.count("accepted"), outcomes.count("duplicate"), rejected, self.warnings)


def check(site: Site, items: Iterable[Report | InvalidInputError]) -> Submission:
    """An error among `items` stands for a report that could not be read. It blocks none of the others."""
    submission, received = Submission(), now()
    for index, item in enumerate(items):
        try:
            if isinstance(item, InvalidInputError):
                raise item
            draft, warnings = _draft(site, item, received)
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


def pinned_location(site: Site, device: str | None, measured: datetime) -> Location | None:
    """Where a surveyor said that this device stood at that time."""
    pin = site.pins.get(device or "")
    return pin.location if pin and pin.start - _PIN_CLOCK_SLACK <= measured <= pin.end else None


def _draft(site: Site, report: Report, received: datetime) -> tuple[Draft, list[str]]:
    scan, measured = tidy(report), report.time or received
    if not scan:
        raise InvalidInputError(EMPTY_SCAN)
    check_time(measured, received)
    if report.location:
        site.geometry.check(report.location)
    at = report.location or pinned_location(site, report.device, measured) or _NOWHERE
    stored = StoredReport(
        report.device or "",
        report.id or f"{_ID_PREFIX}{next(_id_numbers):010x}",
        measured,
        *(at.x, at.y, at.lat, at.lon, at.floor, at.accuracy_m, at.zone),
        pack_scan(scan.wifi, scan.ble, scan.channels),
    )
    return Draft(stored, report.id is not None, report.time is not None), scan.warnings


def store(connection: Connection, site_pk: int, drafts: Sequence[Draft]) -> list[Outcome]:
    period = sites.lock(connection, site_pk).period
    named = [(draft.report.device, draft.report.id) for draft in drafts if draft.has_own_id]
    known = reports.with_ids(connection, site_pk, named)
    new: list[StoredReport] = []
    outcomes: list[Outcome] = []
    for draft in drafts:
        report = draft.report
        if not draft.has_own_id or (first := known.setdefault((report.device, report.id), report)) is report:
            new.append(report)
            outcomes.append("accepted")
        else:
            outcomes.append("duplicate" if _repeats(draft, first) else "conflict")
    if new:
        reports.add(connection, site_pk, period, new)
        sites.count_arrivals(connection, site_pk, len(new))
        placed = (report for report in new if report.x is not None or report.lat is not None)
        layout.add_floors(connection, site_pk, {report.floor or 0 for report in placed})
    return outcomes


def _repeats(draft: Draft, first: StoredReport) -> bool:
    again = draft.report
    if again.scan != first.scan and unpack_scan(again.scan) != unpack_scan(first.scan):
        return False
    # A calibration may have moved a walk's scan since it was exported.
    same_place = first.walk_pk is not None or _location(again) == _location(first)
    return same_place and (again.time == first.time or not draft.has_own_time)


def _location(report: StoredReport) -> Location | None:
    return reports.location_of(report._replace(floor=report.floor or 0))
