"""Places one walk, as it arrives."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from app.positioning.arrays import Bools, Floats
from app.positioning.model import Model
from app.positioning.observation import Observation
from app.positioning.origin import Origin
from app.positioning.walks.evidence import Evidence, RadioFixes, as_rows
from app.positioning.walks.evidence_file import dump_evidence
from app.positioning.walks.fusing import Placement, fuse, report
from app.positioning.walks.gnss import STALE_AFTER_M, SiteFix, trusted_fixes
from app.positioning.walks.radio_fixes import fixes_by_model
from app.positioning.walks.reckoning import Reckoning, reckon
from hereabouts.errors import InvalidInputError
from hereabouts.wire.walks import Anchor, Walk

# Two real scans agree to the decibel on well under half of their readings.
REPEATED_SHARE = 0.9


@dataclass
class ScannedWalk:
    """A walk, with its scans already read: `walk.scans` is not looked at."""

    walk: Walk
    scan_times: list[float]
    observations: list[Observation]


def place_walk(recording: ScannedWalk, origin: Origin | None, model: Model | None) -> Placement:
    """Fuses the walk's steps, fixes and anchors with the radio map. The same input always gives the same track."""
    walk, scan_times = recording.walk, np.array(recording.scan_times, float)
    moments = [*recording.scan_times, *(fix.t for fix in walk.gnss), *(anchor.t for anchor in walk.anchors)]
    start_s, end_s = min(moments, default=0.0), max(moments, default=0.0)
    reckoning = reckon(walk.imu, start_s, end_s, origin.rotation_deg if origin else 0.0)
    fixes, rejections = trusted_fixes(walk.gnss, origin, reckoning)
    fresh = _fresh(recording, reckoning)
    radio_fixes = RadioFixes.none()
    if model:
        radio_fixes = fixes_by_model(model, scan_times[fresh], list(compress(recording.observations, fresh)), reckoning)
    beyond_levels = any(scan.channels or scan.ranges for scan in recording.observations)
    evidence = Evidence(
        reckoning=reckoning,
        anchors=as_rows([_anchored(anchor, origin) for anchor in walk.anchors]),
        fixes=as_rows(fixes),
        rejections=dict(rejections),
        stated_floors=_stated_floors(walk, reckoning.times[0]),
        scan_times=scan_times,
        fresh=fresh,
        first_radio_fixes=radio_fixes if beyond_levels or not walk.anchors else RadioFixes.none(),
        beyond_levels=beyond_levels,
    )
    return report(evidence, fuse(evidence, radio_fixes), dump_evidence(evidence))


def _fresh(recording: ScannedWalk, reckoning: Reckoning) -> Bools:
    """False for a scan that a throttled phone repeated after the walker had gone on."""
    times = np.array(recording.scan_times, float)
    gone_m, fresh = reckoning.totals(times).walked_m, np.ones(len(times), bool)
    original, original_m = Observation(), 0.0
    for number in np.argsort(times, kind="stable"):
        scan = recording.observations[number]
        repeated = len(scan.wifi.items() & original.wifi.items()) + len(scan.ble.items() & original.ble.items())
        # Phones throttle scans and not ranging, so new ranges come with old levels.
        measured_anew = scan.channels or scan.ranges != original.ranges
        repeated += len(scan.ranges)
        if not measured_anew and repeated > REPEATED_SHARE * (len(scan.wifi) + len(scan.ble) + len(scan.ranges)):
            fresh[number] = gone_m[number] - original_m <= STALE_AFTER_M
        else:
            original, original_m = scan, gone_m[number]
    return fresh


def _anchored(anchor: Anchor, origin: Origin | None) -> SiteFix:
    if anchor.x is not None and anchor.y is not None:
        return SiteFix(anchor.t, anchor.x, anchor.y, anchor.accuracy_m)
    if anchor.lat is None or anchor.lon is None:
        raise InvalidInputError(f"the anchor at t = {anchor.t:g} has no place: give x and y, or lat and lon")
    if origin is None:
        raise InvalidInputError(
            f"the anchor at t = {anchor.t:g} has lat and lon: give the site an origin, or send x and y"
        )
    return SiteFix(anchor.t, *origin.to_site(anchor.lat, anchor.lon), anchor.accuracy_m)


def _stated_floors(walk: Walk, start_s: float) -> Floats:
    """Rows of (t, floor). The walk's own `floor` is where it began."""
    stated = [] if walk.floor is None else [(start_s, walk.floor)]
    stated += sorted((anchor.t, anchor.floor) for anchor in walk.anchors if anchor.floor is not None)
    return np.array(stated, float).reshape(-1, 2)
