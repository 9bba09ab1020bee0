"""Works out where a walk went, and makes reports of its scans."""

import hashlib
from datetime import datetime, timedelta
from typing import Any

from app.positioning.walks.fusing import Placement
from app.positioning.walks.placing import ScannedWalk, place_walk
from app.services.intake.scans import tidy
from app.services.site import Site
from app.storage import jobs, layout, reports, sites, walks
from app.storage.jobs import Claim
from app.storage.reports import StoredReport
from app.storage.tables import reports as report_table
from app.storage.tables import walks as walk_table
from hereabouts.wire.walks import PlacedWalk, TrackPoint
from workers.jobs.context import Progress, SupersededError, WorkerContext


def run(context: WorkerContext, claim: Claim, progress: Progress) -> None:
    progress(0, "placing the walk")
    with context.database.snapshot() as connection:
        before = sites.get(connection, claim.site_pk)
        site = Site.of(connection, before)
        walk, revision = walks.recording(connection, claim.walk_pk), walks.revision(connection, claim.walk_pk)
        found = walks.find(connection, site.pk, walk_table.c.pk == claim.walk_pk)
    if walk is None or walk.id is None or walk.start is None:
        raise SupersededError
    # A model that is about to be discarded may lie in the frame of an earlier origin.
    active = context.models.load_if_readable(site.pk) if before.resets == before.resets_honoured else None
    scans = [tidy(scan) for scan in walk.scans]
    recording = ScannedWalk(walk, [scan.t for scan in walk.scans], [scan.observation() for scan in scans])
    placement = place_walk(recording, site.geometry.origin, active.model if active else None)

    device, prefix = walk.device or "", f"walk-{hashlib.sha256(walk.id.encode()).hexdigest()[:16]}"
    new = [
        StoredReport(
            device=device,
            id=f"{prefix}-{number}",
            time=walk.start + timedelta(seconds=t),
            lat=None,
            lon=None,
            zone=None,
            scan=scan.packed(),
            walk_pk=claim.walk_pk,
            key_id=found[0].key_id,
            batch=found[0].batch,
            **columns_of(point),
        )
        for number, (t, scan, point) in enumerate(zip(recording.scan_times, scans, placement.scan_places, strict=True))
    ]
    with context.database.write() as connection:
        current = sites.lock(connection, site.pk)
        outdated = walks.revision(connection, claim.walk_pk) != revision or current.resets != before.resets
        if outdated or not jobs.succeed(connection, claim, placement.detail):
            raise SupersededError
        # Its scans are already here if it is being placed again, or came in an export together with them.
        ids = [report.id for report in new]
        replaced = reports.remove_each(connection, site.pk, "walk_pk", [claim.walk_pk])
        replaced += reports.remove_each(connection, site.pk, "id", ids, report_table.c.device == device)
        sites.change(connection, site.pk, reports=current.reports - len(replaced))
        # They keep their period, which tells a later deletion what models have learned from them.
        if (period := min(replaced, default=current.period)) < current.period:
            jobs.restart_calibration(connection, site.pk)
        reports.add(connection, site.pk, period, new)
        sites.count_arrivals(connection, site.pk, len(new))
        layout.add_floors(connection, site.pk, {point.floor for point in placement.track})
        walks.place(connection, claim.walk_pk, described(walk.id, device, walk.start, placement), placement.evidence)


def columns_of(point: TrackPoint | None) -> dict[str, Any]:
    return {name: getattr(point, name) if point else None for name in ("x", "y", "floor", "accuracy_m")}


def described(walk_id: str, device: str, start: datetime, placement: Placement) -> PlacedWalk:
    return PlacedWalk(
        id=walk_id,
        device=device or None,
        start=start,
        status="placed" if placement.track else "unplaced",
        detail=placement.detail,
        track=placement.track,
        gnss_accepted=placement.gnss_accepted,
        gnss_rejected=sum(placement.gnss_rejections.values()),
        gnss_rejections=placement.gnss_rejections,
    )
