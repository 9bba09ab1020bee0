"""Taking in walks, and telling what became of them."""

import secrets
from typing import Any

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection

from app.services.intake.ingest import check_time
from app.services.intake.scans import tidy
from app.services.intake.senders import Sender, qualified
from app.services.site import Site
from app.storage import batches, jobs, sites, walks
from app.storage.columns import now
from app.storage.database import AnyRow, Database, Writing
from app.storage.scan_blobs import PackedChannel
from app.storage.tables import jobs as job_table
from app.storage.tables import walks as walk_table
from hereabouts.errors import ConflictError, InvalidInputError, NotFoundError
from hereabouts.wire.batches import NewBatch
from hereabouts.wire.jobs import Job, WalkReceipt
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.walks import PlacedWalk, TimedScan, Walk


def receive(write: Writing, site: Site, key: KeyInfo, sent: Walk, batch: NewBatch | None = None) -> WalkReceipt:
    walk_id, sender = sent.id or secrets.token_hex(8), Sender.of(key, batch)
    walk = replace(checked(site, sent), id=walk_id, start=sent.start or now())
    packed = walks.pack(walk)
    with write() as connection:
        sites.lock(connection, site.pk)
        own_id = qualified(walk_id, key.id)
        taken = {row.id: row for row in walks.find(connection, site.pk, _called(walk_id, key), _from(walk.device))}
        if first := taken.get(own_id) or taken.get(walk_id):
            same = walks.recording(connection, first.pk) == replace(walk, id=first.id, start=sent.start or first.start)
            mine = first.key_id == key.id or first.id == own_id
            if same and (mine or sender.may_repeat(first.key_id, sent.start is not None)):
                return WalkReceipt(first.id, True, _last_job(connection, first.pk))
            # An export from before some of the walk's scans were deleted must not bring a second copy.
            if mine or (sender.relays and first.start == sent.start):
                raise ConflictError("this device already sent another walk under this `id`: give each its own")
            walk_id = walk.id = own_id
            packed = walks.pack(walk)
        batches.add(connection, site.pk, [(batch, key.id)] if batch else [])
        pk = walks.add(connection, site.pk, walk, packed, key.id, batch.id if batch else None)
        return WalkReceipt(walk_id, False, jobs.add(connection, site.pk, "walk", "a walk came in", walk_pk=pk))


def get(database: Database, site: Site, key: KeyInfo, walk_id: str, device: str | None) -> PlacedWalk:
    conditions = [walk_table.c.id == walk_id if key.role == "admin" else _called(walk_id, key)]
    if device is not None:
        conditions.append(_from(device))
    if key.role != "admin":
        conditions.append(walk_table.c.key_id == key.id)
    with database.read() as connection:
        found = walks.find(connection, site.pk, *conditions, limit=2)
        if not found:
            raise NotFoundError("there is no walk with this id among those that this key may read")
        if len(found) > 1:
            raise ConflictError("several devices sent a walk with this id: say which with ?device=")
        return _described(connection, found[0])


def newest(database: Database, site: Site, limit: int, offset: int) -> list[PlacedWalk]:
    with database.read() as connection:
        return [_described(connection, row) for row in walks.find(connection, site.pk, limit=limit, offset=offset)]


def checked(site: Site, walk: Walk) -> Walk:
    if walk.start:
        check_time(walk.start, now())
    for anchor in walk.anchors:
        site.geometry.check(anchor)
    heard = []
    for scan in sorted(walk.scans, key=lambda scan: scan.t):
        if tidied := tidy(scan):
            csi = [PackedChannel.of(channel).entry() for channel in tidied.channels] if tidied.opted_out else scan.csi
            heard.append(TimedScan(t=scan.t, wifi=tidied.wifi, ble=tidied.ble, csi=csi, ranges=tidied.ranges))
    if not (heard or walk.gnss or walk.anchors or walk.imu.accelerometer):
        raise InvalidInputError("the walk is empty: it needs `scans`, `gnss`, `anchors` or accelerometer rows in `imu`")
    return replace(walk, scans=heard)


def _called(walk_id: str, key: KeyInfo) -> ColumnElement[bool]:
    return walk_table.c.id.in_([walk_id, qualified(walk_id, key.id)])


def _from(device: str | None) -> Any:
    return walk_table.c.device == (device or "")


def _last_job(connection: Connection, walk_pk: int) -> Job:
    return jobs.find(connection, job_table.c.walk_pk == walk_pk)[0]


def _described(connection: Connection, row: AnyRow) -> PlacedWalk:
    if placed := walks.placement_of(row):
        return placed
    job = _last_job(connection, row.pk)
    return PlacedWalk(
        id=row.id,
        device=row.device or None,
        start=row.start,
        status="waiting" if job.pending else "unplaced",
        detail="it is waiting to be placed" if job.pending else f"it was not placed: {job.detail}",
        track=[],
        gnss_accepted=0,
        gnss_rejected=0,
        gnss_rejections={},
    )
