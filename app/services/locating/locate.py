"""Answering "where am I?". The scan goes to the model in memory, and never to the database."""

import asyncio
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from app.positioning.observation import Observation
from app.services.intake import ingest
from app.services.intake.scans import EMPTY_SCAN, SiftedScan, sift
from app.services.locating.answering import DEFAULT_TOP, Move, is_heavy, move_all, place_all, scans_at_once
from app.services.runtime.live.devices import DeviceState, packed
from app.services.runtime.model_cache import Active
from app.services.runtime.service import Service
from app.services.site import Site
from app.storage.columns import now
from hereabouts.errors import ConflictError, InvalidInputError, NotFoundError, TooLargeError, UnavailableError
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.positions import Position, Query
from hereabouts.wire.scans import Scan

MAX_CELLS_IN_A_BATCH = 200_000
_UNTRACKED = Query()


class Question(Struct, gc=False):
    query: Query
    burst: list[Observation]
    last_scan: Scan | None  # packed
    reported_zone: str | None = None


_Asking = tuple[KeyInfo, Question]


def question(query: Query) -> Question:
    if query.time:
        ingest.check_time(query.time, now())
    scans = [sifted for scan in (*query.scans, query) if (sifted := sift(scan, only_fresh=True))]
    burst = list(map(SiftedScan.asked, scans))
    if not query.device:
        return Question(_UNTRACKED, burst, None)
    last = scans[-1].tidy() if scans else None
    return Question(query, burst, packed(Scan(wifi=last.wifi, ble=last.ble, ranges=last.ranges)) if last else None)


async def locate(service: Service, key: KeyInfo, site: Site, asked: Question, top: int = DEFAULT_TOP) -> Position:
    if not asked.burst:
        raise InvalidInputError(EMPTY_SCAN)
    if (position := await try_locating(service, key, site, asked, top)) is None:
        raise NotFoundError((await service.active_model(site)).model.explain_miss(asked.burst))
    return position


async def try_locating(service: Service, key: KeyInfo, site: Site, asked: Question, top: int) -> Position | None:
    """Questions that come together share one pass of the model, and one exchange with Redis."""
    if asked.query.device:  # its readings need not wait with it
        asked.query = replace(asked.query, wifi=[], ble=[], csi=[], scans=[])
    if is_heavy([asked.burst], [asked.query.imu]):
        return (await _answer(service, site, top, [(key, asked)]))[0]
    kind = site.pk, site.revision, top, asked.query.device is None
    return await service.locates.submit(kind, partial(_answer_gathered, service, site, top), (key, asked))


async def locate_many(
    service: Service, key: KeyInfo, site: Site, questions: Sequence[Question], top: int
) -> list[Position | None]:
    return await _answer(service, site, top, [(key, asked) for asked in questions])


async def _answer_gathered(
    service: Service, site: Site, top: int, askings: list[_Asking]
) -> Sequence[Position | Exception | None]:
    try:
        return await _answer(service, site, top, askings)
    except Exception as error:
        # Each would meet a database that is away as well, and would wait for it in turn.
        if len(askings) == 1 or isinstance(error, UnavailableError):
            return [error] * len(askings)
    # What is wrong with one question must not fail the others.
    return [(await _answer_gathered(service, site, top, [each]))[0] for each in askings]


async def _answer(service: Service, site: Site, top: int, askings: Sequence[_Asking]) -> list[Position | None]:
    try:
        active = await service.active_model(site)
    except ConflictError:
        await _remember_unanswered(service, site, askings)
        raise
    if len(askings) * top > MAX_CELLS_IN_A_BATCH < len(askings) * len(active.model.cells):
        raise TooLargeError(
            f"one answer lists at most {MAX_CELLS_IN_A_BATCH:,} cells: lower `top`, or send fewer scans"
        )
    answers: list[Position | None] = [None] * len(askings)
    for number, (tracked, lot) in enumerate(_lots(askings, scans_at_once(active))):
        if number:
            await asyncio.sleep(0)
        if tracked:
            found = await _track(service, site, active, [askings[index] for index in lot], top)
        else:
            found = await place_all(service, site, active, [askings[index][1].burst for index in lot], top)
        for index, position in zip(lot, found, strict=True):
            answers[index] = position
    return answers


def _lots(askings: Sequence[_Asking], most_scans: int) -> Iterator[tuple[bool, list[int]]]:
    """Indices, with whether they are tracked. A device is in a lot once, so its scans keep their order."""
    for tracked in (False, True):
        lot: list[int] = []
        devices, scans = set[str | None](), 0
        for index, (_, asked) in enumerate(askings):
            if asked.burst and tracked is not ((device := asked.query.device) is None):
                if scans >= most_scans or (tracked and device in devices):
                    yield tracked, lot
                    lot, devices, scans = [], set(), 0
                lot.append(index)
                devices.add(device)
                scans += len(asked.burst)
        if lot:
            yield tracked, lot


async def _track(
    service: Service, site: Site, active: Active, askings: Sequence[_Asking], top: int
) -> list[Position | None]:
    states, arrived, moves = await _states_of(service, site, askings), now(), []
    for state, (_, asked) in zip(states, askings, strict=True):
        state.seen, measured = arrived, asked.query.time or arrived
        scan = asked.last_scan or Scan()
        moves.append(Move(state, asked.burst, scan, measured, measured.timestamp(), asked.query.imu))
    befores, moved = [state.position for state in states], []
    followed = await move_all(service, site, active, moves, top)
    for state, before, each, (_, asked) in zip(states, befores, followed, askings, strict=True):
        if state.position and state.position is not before:
            state.position.reported_zone = asked.reported_zone
            service.presence.note(site, state, before, state.position, each.sample)
            moved.append(state)
    await service.devices.remember(site, states, moved)
    return [each.position for each in followed]


async def _remember_unanswered(service: Service, site: Site, askings: Sequence[_Asking]) -> None:
    """A first survey picks its device from those that are calling, and a first list its addresses from theirs."""
    latest = list({asked.query.device: (key, asked) for key, asked in askings if asked.query.device}.values())
    states = [
        DeviceState(known.device, known.key_id, now(), holds_name=known.holds_name, unanswered=asked.last_scan)
        for known, (_, asked) in zip(await _states_of(service, site, latest), latest, strict=True)
    ]
    await service.devices.remember(site, states, moved=[])


async def _states_of(service: Service, site: Site, askings: Sequence[_Asking]) -> list[DeviceState]:
    callers = [(asked.query.device, key) for key, asked in askings if asked.query.device]
    return await service.devices.own(site, callers, service.sites_and_keys.has_key) if callers else []
