"""Locates that come together share one pass of the model, and get the answers that they would get alone."""

import asyncio
import threading
from datetime import timedelta

import msgspec
import pytest

from app.positioning.model import Model
from app.services.locating.locate import locate_many, question, try_locating
from app.services.runtime.gathering import Gathering
from app.services.runtime.service import Service
from app.storage.columns import now
from hereabouts import KeyInfo, Query, UnavailableError
from tests.support.building import SURVEY_DAY, scan

KEYS = [KeyInfo(name, "admin", None, None, now()) for name in ("environment", "other")]


@pytest.fixture(scope="module")
def site_id(api):
    return api.surveyed_site(origin={"lat": 48, "lon": 11}).id


def in_service(api, site_id, work):
    async def run():
        service = Service(api.settings)
        async with service.running():
            return await work(service, await service.sites_and_keys.site(site_id))

    return asyncio.run(run())


def asked(x, y, device=None, second=0):
    when = (SURVEY_DAY + timedelta(seconds=second)).isoformat()
    return question(msgspec.convert(scan(x, y) | {"device": device, "time": when}, Query))


def facts(positions):
    return [value for each in positions for value in (each.x, each.y, each.accuracy_m, 1e5 * each.lat, len(each.cells))]


def test_answers_are_the_same_together_in_a_batch_and_alone(api, site_id, monkeypatch):
    passes, beliefs = [], Model.beliefs

    def counted(model, bursts, *more):
        # Other threads load models, and try each on a scan.
        if threading.current_thread() is threading.main_thread():
            passes.append(len(bursts))
        return beliefs(model, bursts, *more)

    monkeypatch.setattr(Model, "beliefs", counted)

    def questions(run):
        return [asked(1 + n, 2, (n % 3 and f"{run}-{n % 3}") or None, second=n) for n in range(9)]

    async def work(service, site):
        alone = [await try_locating(service, KEYS[0], site, each, 5) for each in questions("alone")]
        passes.clear()
        together = await asyncio.gather(
            *(try_locating(service, KEYS[0], site, each, 5) for each in questions("together"))
        )
        assert sorted(passes) == [2, 2, 2, 3]
        batch = await locate_many(service, KEYS[0], site, questions("batch"), 5)
        assert facts(together) == pytest.approx(facts(alone), abs=0.011)
        assert facts(batch) == pytest.approx(facts(alone), abs=0.011)

    in_service(api, site_id, work)


def test_two_keys_in_one_lot_keep_their_own_devices_of_one_name(api, site_id):
    async def work(service, site):
        places = zip(KEYS, (1.5, 10.5), strict=True)
        await asyncio.gather(*(try_locating(service, key, site, asked(x, 1.5, "twin"), 5) for key, x in places))
        return {each.listed_name: each.position.x < 6 for each in await service.devices.every(site, "twin")}

    assert in_service(api, site_id, work) == {"twin": True, "twin@other": False}


def test_a_question_that_fails_fails_alone(api, site_id):
    async def work(service, site):
        good, bad = asked(1, 1), asked(2, 2)
        bad.burst[0].wifi["not a level"] = "loud"
        return await asyncio.gather(
            *(try_locating(service, KEYS[0], site, each, 5) for each in (good, bad)), return_exceptions=True
        )

    answer, error = in_service(api, site_id, work)
    assert (answer.model, type(error)) == (1, ValueError)


def test_lots_are_bounded_keep_their_kinds_apart_and_outlast_a_caller_that_gives_up():
    lots = []

    async def doubled(items):
        lots.append(items)
        return [2 * each for each in items]

    async def run():
        gathering = Gathering(most=3)
        results = [gathering.submit(number == 2, doubled, number) for number in range(6)]
        results.pop(0).cancel()
        return await asyncio.gather(*results)

    assert (asyncio.run(run()), lots) == ([2, 4, 6, 8, 10], [[0, 1, 3], [2], [4, 5]])


def test_a_lot_waits_only_once_for_a_database_that_is_away(api, site_id):
    attempts = []

    async def away(site):
        attempts.append(site)
        raise UnavailableError("it cannot be reached")

    async def work(service, site):
        service.active_model = away
        locates = (try_locating(service, KEYS[0], site, asked(1, y), 5) for y in range(3))
        return await asyncio.gather(*locates, return_exceptions=True)

    assert [type(each) for each in in_service(api, site_id, work)] == [UnavailableError] * 3
    assert len(attempts) == 1
