"""Whether the building still sounds as the model remembers it."""

import math
from dataclasses import replace

import numpy as np
from msgspec.structs import astuple

from app.positioning.arrays import Floats
from app.positioning.beliefs import Beliefs
from app.positioning.cells import Cells
from app.positioning.model import Model
from app.positioning.survey import Survey
from hereabouts.wire.health import Drift, SignalTotals, Signs
from hereabouts.wire.records import Record

# Fewer scans say more about one phone or one corner than about the building.
MIN_SCANS = 10
# So many of the newest reports show how it sounds today.
ASSESSED_REPORTS = 100
# Totals fade so as to describe about this many of the latest locates.
REMEMBERED_LOCATES = 300
# Hotspots and neighbours come and go, but rarely add this much to the usual share of unknown readings.
MAX_EXTRA_UNKNOWN_SHARE = 0.15
# A phone of another make may hear a quarter less.
MAX_MISSING_SHARE = 0.35
# In the public buildings up to 7% of the locates are contradicted. A few say more about one phone than about the site.
MAX_CONTRADICTED_SHARE, MIN_CONTRADICTED = 0.12, 8
# A report that claims no worse than this says where its transmitters are heard.
SHARP_M = 3.0
# Reports from new places and phones are somewhat harder than held-out ones.
MAX_ERROR_GROWTH = 1.75


def add_to_totals(totals: SignalTotals, beliefs: Beliefs) -> None:
    totals.scans += len(beliefs.heard)
    totals.heard += float(beliefs.heard.sum())
    totals.known += float(beliefs.known.sum())
    totals.expected += float(beliefs.expected.sum())
    totals.contradicted += sum(beliefs.contradicted)


def faded_sum(old: SignalTotals, new: SignalTotals) -> SignalTotals:
    kept = math.exp(-new.scans / REMEMBERED_LOCATES)
    return SignalTotals(*(kept * before + added for before, added in zip(astuple(old), astuple(new), strict=True)))


def signs_in_totals(totals: SignalTotals | None) -> Signs | None:
    if totals is None or totals.scans < MIN_SCANS or not totals.heard or not totals.expected:
        return None
    unknown, missing = 1 - totals.known / totals.heard, max(0, 1 - totals.known / totals.expected)
    return Signs(
        scans=round(totals.scans),
        unknown_share=round(unknown, 3),
        missing_share=round(missing, 3),
        contradicted_share=round(totals.contradicted / totals.scans, 3),
    )


def signs_in_reports(model: Model, recent: Survey) -> Signs | None:
    if len(recent) < MIN_SCANS:
        return None
    scans = [recent.observation(row) for row in range(len(recent))]
    beliefs, totals = model.beliefs([[scan] for scan in scans]), SignalTotals()
    contradicted = list(beliefs.contradicted)
    # Where most of a scan has moved, the answer follows it, and only the report's own place shows that.
    for row in np.flatnonzero(recent.placed & ~(recent.accuracy_m > SHARP_M)):
        if (
            model.footprint
            and (cell := _nearest(model.surveyed_cells, recent.places[row], recent.floor[row])) is not None
        ):
            contradicted[row] = model.footprint.contradicts(scans[row], cell)
    add_to_totals(totals, replace(beliefs, contradicted=contradicted))
    signs = signs_in_totals(totals)
    answers = model.positions(beliefs, top=0, version=0)
    places = np.array([(answer.x, answer.y) if answer else (None, None) for answer in answers], float)
    # What a report admits to being off by is no fault of the model.
    squared = ((places - recent.places) ** 2).sum(axis=1) - np.nan_to_num(recent.accuracy_m) ** 2
    errors = np.sqrt(squared[~np.isnan(squared)].clip(0))
    if signs and len(errors) >= MIN_SCANS:
        signs.error_m = round(float(np.median(errors)), 2)
    return signs


def _nearest(cells: Cells, place: Floats, floor: int) -> int | None:
    distances = np.linalg.norm(cells.places - place, axis=1)
    near = np.flatnonzero((cells.floor == floor) & (distances < SHARP_M))
    return int(near[distances[near].argmin()]) if len(near) else None


def judge(record: Record, cell_size_m: float, reports: Signs | None, locates: Signs | None) -> Drift:
    reasons = []
    for source, signs in (("new reports", reports), ("locates", locates)):
        if signs and signs.unknown_share > record.unknown_share + MAX_EXTRA_UNKNOWN_SHARE:
            reasons.append(f"{signs.unknown_share:.0%} of the readings in {source} are of unknown transmitters")
        if signs and signs.missing_share > MAX_MISSING_SHARE:
            reasons.append(f"{signs.missing_share:.0%} of the usual transmitters are missing from {source}")
        if signs and signs.contradicted_share > max(MAX_CONTRADICTED_SHARE, MIN_CONTRADICTED / signs.scans):
            reasons.append(f"in {signs.contradicted_share:.0%} of {source}, a loud transmitter belongs elsewhere")
    usual_m = record.held_out.median_m if record.held_out else None
    error_m = reports.error_m if reports else None
    if usual_m is not None and error_m is not None and error_m > MAX_ERROR_GROWTH * max(usual_m, cell_size_m):
        reasons.append(f"new reports are {error_m:.1f} m off, where held-out ones were {usual_m:.1f} m")
    return Drift(reasons=reasons, reports=reports, locates=locates)
