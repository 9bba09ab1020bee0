"""The engine's own entry, for what no request of the native API can cause."""

import asyncio
import time

import pytest

from app.services import health
from app.services.runtime.live.inbox import Commit, TagKey
from app.services.runtime.service import Service
from app.services.sighting import following, receivers, sightings, tag_reports
from app.storage.columns import now
from hereabouts import KeyInfo, Sighting
from tests.sightings.home import ADDRESS, RECEIVERS, WEST, Home, level

ADMIN = KeyInfo("admin", "admin", None, None, now())


def in_service(api, work):
    """No tick runs, so the test decides when a tag is looked at."""

    async def run():
        service = Service(api.settings)
        async with service.running():
            await work(service)

    asyncio.run(run())


def test_nothing_is_learned_while_a_receiver_is_offline_and_a_late_report_of_an_erased_tag_is_dropped(idle_api):
    home = Home.on(idle_api, calibrated=False)
    home.enrol(addresses=[ADDRESS], learn=True)
    others = [Sighting(name, ADDRESS, level(name, WEST)) for name in RECEIVERS if name != "study"]

    async def work(service):
        site = await service.sites_and_keys.site(home.site.id)

        async def hear():
            for _ in range(3):
                await sightings.take(service, site, "mqtt", others)
                await following.last_state(service, site, "watch", ADMIN)
                await asyncio.sleep(0.1)

        await sightings.note_receiver(service, site, "study", online=False)
        await hear()
        assert service.tag_reports == []
        found = await receivers.add_to_health(service, site, health.describe(service.database, site))
        assert [(each.id, each.state) for each in found.receivers] == [("study", "offline")]
        assert found.advice.startswith("The receiver study has fallen silent. There")
        await sightings.note_receiver(service, site, "study", online=True)
        await hear()
        assert len(service.tag_reports) == 1
        home.site.admin("DELETE", "tags/watch")
        await tag_reports.store_waiting(service)

    # Or the service under test would take the sightings from the shared inbox itself.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(following, "_GATHER_S", 3_600)
        in_service(idle_api, work)
    assert home.site.count == 0


def test_of_two_commits_one_counts_and_sightings_that_came_between_stay(settings):
    tag, keys = TagKey(1, 1), {TagKey(1, 1): "tracked:1:"}

    async def work():
        inbox = Service(settings).inboxes[0]

        async def commit(read, memory):
            return await inbox.commit([Commit(tag, read, memory, keys[tag], memory, [], None)], 5)

        await inbox.add({tag: b"first"}, 1)
        assert [await inbox.take_due(now_s, 9) for now_s in (0, 1, 1)] == [[], [tag], []]
        assert await inbox.take_due(time.time() + 60, 9) == [tag]  # as after a process has died with it
        [read] = await inbox.read(keys)
        await inbox.add({tag: b"second"}, 2)
        assert [await commit(read, b"won"), await commit(read, b"lost")] == [[True], [False]]
        [read] = await inbox.read(keys)
        assert (read[1:], await inbox.take_due(5, 9)) == ((b"won", b"second", b"won"), [tag])
        await inbox.erase([tag])
        assert await commit(read, b"too late") == [False]
        assert (await inbox.read(keys))[0][1:3] == (b"", b"")

    asyncio.run(work())
