"""Runs a site's model on many scans at once, for devices with a past and without."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from msgspec.structs import asdict

from app.positioning.beliefs import Beliefs
from app.positioning.drift import add_to_totals
from app.positioning.observation import Observation
from app.positioning.tracking.tracker import Followed, Step, follow_all
from app.positioning.tracking.zones import zone_of
from app.services.runtime.live.devices import DeviceState
from app.services.runtime.model_cache import Active
from app.services.runtime.service import Service
from app.services.site import Site
from hereabouts.wire.positions import DevicePosition, Position
from hereabouts.wire.scans import Scan
from hereabouts.wire.walks import Imu

DEFAULT_TOP = 5
# A batch takes turns with other requests at this size, which also bounds its memory.
_CHUNK_SCANS, _CHUNK_PROBABILITIES = 128, 250_000
_REMEMBERED_CELLS = 20
# This many readings, CSI values or sensor rows take several milliseconds, and so leave the event loop.
_HEAVY_READINGS = 60_000
_HEAVY_CSI_VALUES = 100_000
_HEAVY_SENSOR_ROWS = 2_000
# Drift needs only a sample of the locates between two flushes.
_SAMPLED_SCANS = 200

_Answers = TypeVar("_Answers")


class Move(NamedTuple):
    """A tracked device's newest scans, whether it sent them or receivers heard it."""

    state: DeviceState
    burst: Sequence[Observation]
    scan: Scan  # what is remembered of them
    time: datetime
    time_s: float  # on the clock that its track goes by
    imu: Imu | None = None
    news: float = 1.0


def scans_at_once(active: Active) -> int:
    return max(min(_CHUNK_SCANS, _CHUNK_PROBABILITIES // len(active.model.cells)), 1)


def is_heavy(bursts: Sequence[Sequence[Observation]], imus: Sequence[Imu | None] = ()) -> bool:
    csi_values = readings = 0
    for burst in bursts:
        for scan in burst:
            readings += len(scan.wifi) + len(scan.ble) + len(scan.ranges)
            for channel in scan.channels:
                csi_values += channel.values.size
    # The gyroscope's filter takes half a millisecond or more.
    long = any(imu.gyroscope or len(imu.accelerometer) > _HEAVY_SENSOR_ROWS for imu in imus if imu)
    return long or csi_values > _HEAVY_CSI_VALUES or readings > _HEAVY_READINGS


async def place_all(
    service: Service, site: Site, active: Active, bursts: Sequence[Sequence[Observation]], top: int
) -> list[Position | None]:
    def place(for_drift: bool) -> tuple[list[Position | None], Beliefs]:
        beliefs = active.model.beliefs(bursts, for_drift)
        return active.model.positions(beliefs, top, active.version), beliefs

    positions = await _run(service, site, active, place, is_heavy(bursts))
    if site.geometry.zones:
        for position in filter(None, positions):
            position.zone = zone_of(position, site.geometry.zones)
    _put_on_earth(site, positions)
    return positions


async def move_all(service: Service, site: Site, active: Active, moves: Sequence[Move], top: int) -> list[Followed]:
    """Takes each device one scan further. The caller has their states remembered."""
    answers: list[Followed] = []
    size = scans_at_once(active)
    for first in range(0, len(moves), size):
        steps = [
            Step(move.state.track, move.burst, move.time_s, move.imu, move.news) for move in moves[first : first + size]
        ]
        advance = partial(follow_all, active.model, steps, site.geometry, top, active.version)
        heavy = is_heavy([step.burst for step in steps], [step.imu for step in steps])
        answers += await _run(service, site, active, advance, heavy)
    _put_on_earth(site, [each.position for each in answers])
    for move, (track, position, late, _) in zip(moves, answers, strict=True):
        state = move.state
        state.track, state.unanswered = track, None if position else move.scan
        if position and not late:
            answer: dict[str, Any] = asdict(position) | {"cells": position.cells[:_REMEMBERED_CELLS]}
            state.position = DevicePosition(**answer, device=state.device, time=move.time, scan=move.scan)
    return answers


async def _run(
    service: Service, site: Site, active: Active, work: Callable[[bool], tuple[_Answers, Beliefs]], heavy: bool
) -> _Answers:
    for_drift = service.locate_totals[site.pk, active.version].scans < _SAMPLED_SCANS
    answers, beliefs = await asyncio.to_thread(work, for_drift) if heavy else work(for_drift)
    if for_drift:
        add_to_totals(service.locate_totals[site.pk, active.version], beliefs)
    return answers


def _put_on_earth(site: Site, positions: Sequence[Position | None]) -> None:
    if (origin := site.geometry.origin) and (placed := [each for each in positions if each and each.x is not None]):
        degrees = origin.lat_lons(np.array([(each.x, each.y) for each in placed]))
        for position, lat_lon in zip(placed, degrees.tolist(), strict=True):
            position.lat, position.lon = lat_lon
