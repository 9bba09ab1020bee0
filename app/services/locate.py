"""Answering "where am I?". The scan goes to the model in memory, and never to the database."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import asdict

from app.positioning.beliefs import Beliefs
from app.positioning.drift import add_to_totals
from app.positioning.observation import Observation
from app.positioning.tracking.tracker import Followed, Step, follow_all
from app.positioning.tracking.zones import zone_of
from app.services import ingest
from app.services.runtime.live.devices import DeviceState
from app.services.runtime.model_cache import Active
from app.services.runtime.service import Service
from app.services.scans import EMPTY_SCAN, tidy
from app.services.site import Site
from app.storage.columns import now
from hereabouts.errors import ConflictError, InvalidInputError, NotFoundError, TooLargeError
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.positions import DevicePosition, Position, Query
from hereabouts.wire.scans import Scan
from hereabouts.wire.walks import Imu

DEFAULT_TOP = 5
MAX_CELLS_IN_A_BATCH = 200_000
# A batch takes turns with other requests at this size, which also bounds its memory.
_CHUNK_SCANS, _CHUNK_PROBABILITIES = 128, 250_000
_REMEMBERED_CELLS = 20
# This many readings, CSI values or sensor rows take a millisecond or more, and so leave the event loop.
_HEAVY_READINGS = 60_000
_HEAVY_CSI_VALUES = 20_000
_HEAVY_SENSOR_ROWS = 2_000
# Drift needs only a sample of the locates between two flushes.
_SAMPLED_SCANS = 200


@dataclass(slots=True)
class Question:
    query: Query
    burst: list[Observation]
    last_scan: Scan | None
    reported_zone: str | None = None


class Move(NamedTuple):
    """A tracked device's newest scans, whether it sent them or receivers heard it."""

    state: DeviceState
    burst: Sequence[Observation]
    scan: Scan  # what is remembered of them
    time: datetime
    time_s: float  # on the clock that its track goes by
    imu: Imu | None = None
    news: float = 1.0


def question(query: Query) -> Question:
    if query.time:
        ingest.check_time(query.time, now())
    scans = [tidied for scan in (*query.scans, query) if (tidied := tidy(scan))]
    last = Scan(wifi=scans[-1].wifi, ble=scans[-1].ble, ranges=scans[-1].ranges) if scans and query.device else None
    return Question(query, [scan.observation() for scan in scans], last)


async def locate(service: Service, key: KeyInfo, site: Site, asked: Question, top: int = DEFAULT_TOP) -> Position:
    if not asked.burst:
        raise InvalidInputError(EMPTY_SCAN)
    # Requests that came together then run the model back to back. With no socket calls between them to cool
    # the processor's caches, each takes a good deal less time.
    await asyncio.sleep(0)
    [position] = await locate_many(service, key, site, [asked], top)
    await asyncio.sleep(0)
    if position is None:
        raise NotFoundError((await service.active_model(site)).model.explain_miss(asked.burst))
    return position


async def locate_many(
    service: Service, key: KeyInfo, site: Site, questions: Sequence[Question], top: int
) -> list[Position | None]:
    try:
        active = await service.active_model(site)
    except ConflictError:
        # A first survey picks its device from those that are calling, and a first list its addresses from theirs.
        for device, scan in {asked.query.device: asked.last_scan for asked in questions if asked.query.device}.items():
            holds_name = (await _state_of(service, key, site, device)).holds_name
            state = DeviceState(device, key.id, now(), holds_name=holds_name, unanswered=scan)
            await service.devices.remember(site, state, moved=False)
        raise
    if len(questions) * top > MAX_CELLS_IN_A_BATCH < len(questions) * len(active.model.cells):
        raise TooLargeError(
            f"one answer lists at most {MAX_CELLS_IN_A_BATCH:,} cells: lower `top`, or send fewer scans"
        )

    answers: list[Position | None] = [None] * len(questions)
    untracked = [index for index, asked in enumerate(questions) if asked.burst and not asked.query.device]
    for number, chunk in enumerate(_chunks(untracked, questions, len(active.model.cells))):
        if number:
            await asyncio.sleep(0)
        beliefs = await _beliefs(service, site, active, [questions[index].burst for index in chunk])
        for index, position in zip(chunk, active.model.positions(beliefs, top, active.version), strict=True):
            if position:
                position.zone = zone_of(position, site.geometry.zones)
                answers[index] = _on_earth(site, position)
    if len(untracked) < len(questions):
        for index, asked in enumerate(questions):
            if asked.burst and asked.query.device:
                if index:
                    await asyncio.sleep(0)
                answers[index] = await _track(service, key, site, active, asked, asked.query.device, top)
    return answers


def _chunks(indices: list[int], questions: Sequence[Question], cells: int) -> Iterator[list[int]]:
    most_scans = min(_CHUNK_SCANS, _CHUNK_PROBABILITIES // cells)
    first, scans = 0, 0
    for last, index in enumerate(indices, 1):
        scans += len(questions[index].burst)
        if scans >= most_scans or last == len(indices):
            yield indices[first:last]
            first, scans = last, 0


async def _beliefs(service: Service, site: Site, active: Active, bursts: list[list[Observation]]) -> Beliefs:
    beliefs = (
        await asyncio.to_thread(active.model.beliefs, bursts) if _is_heavy(bursts) else active.model.beliefs(bursts)
    )
    _sample_for_drift(service, site, active, beliefs)
    return beliefs


def _is_heavy(bursts: Sequence[Sequence[Observation]]) -> bool:
    csi_values = sum([channel.values.size for burst in bursts for scan in burst for channel in scan.channels])
    readings = sum([len(scan.wifi) + len(scan.ble) + len(scan.ranges) for burst in bursts for scan in burst])
    return csi_values > _HEAVY_CSI_VALUES or readings > _HEAVY_READINGS


def _sample_for_drift(service: Service, site: Site, active: Active, beliefs: Beliefs) -> None:
    totals = service.locate_totals[site.pk, active.version]
    if totals.scans < _SAMPLED_SCANS:
        add_to_totals(totals, beliefs)


async def _track(
    service: Service, key: KeyInfo, site: Site, active: Active, asked: Question, device: str, top: int
) -> Position | None:
    state = await _state_of(service, key, site, device)
    state.seen, before = now(), state.position
    measured = asked.query.time or state.seen
    move = Move(state, asked.burst, asked.last_scan or Scan(), measured, measured.timestamp(), asked.query.imu)
    [followed] = await move_all(service, site, active, [move], top)
    if state.position and state.position is not before:
        state.position.reported_zone = asked.reported_zone
        service.presence.note(site, state, before, state.position, followed.sample)
    await service.devices.remember(site, state, moved=state.position is not before)
    return followed.position


async def move_all(service: Service, site: Site, active: Active, moves: Sequence[Move], top: int) -> list[Followed]:
    """Takes each device one scan further, in one pass of the model. The caller has their states remembered."""
    answers: list[Followed] = []
    size = max(_CHUNK_PROBABILITIES // len(active.model.cells), 1)
    for first in range(0, len(moves), size):
        chunk = moves[first : first + size]
        steps = [Step(move.state.track, move.burst, move.time_s, move.imu, move.news) for move in chunk]
        advance = partial(follow_all, active.model, steps, site.geometry, top, active.version)
        heavy = _is_heavy([step.burst for step in steps]) or any(_is_long(step.imu) for step in steps if step.imu)
        followed, beliefs = await asyncio.to_thread(advance) if heavy else advance()
        _sample_for_drift(service, site, active, beliefs)
        answers += map(partial(_moved, site), chunk, followed)
    return answers


def _is_long(imu: Imu) -> bool:
    """The gyroscope's filter takes half a millisecond or more."""
    return bool(imu.gyroscope) or len(imu.accelerometer) > _HEAVY_SENSOR_ROWS


def _moved(site: Site, move: Move, followed: Followed) -> Followed:
    state, position = move.state, followed.position
    state.track, state.unanswered = followed.track, None if position else move.scan
    if position:
        _on_earth(site, position)
        if not followed.late:
            answer: dict[str, Any] = asdict(position) | {"cells": position.cells[:_REMEMBERED_CELLS]}
            state.position = DevicePosition(**answer, device=state.device, time=move.time, scan=move.scan)
    return followed


async def _state_of(service: Service, key: KeyInfo, site: Site, device: str) -> DeviceState:
    return await service.devices.own(site, device, key, service.sites_and_keys.has_key)


def _on_earth(site: Site, position: Position) -> Position:
    if site.geometry.origin and position.x is not None and position.y is not None:
        lat, lon = site.geometry.origin.to_earth(position.x, position.y)
        position.lat, position.lon = round(lat, 8), round(lon, 8)
    return position
