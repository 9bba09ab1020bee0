"""What a process does with its notes when the database is slow, away, or cannot take one of them."""

import asyncio
import math
import time

import pytest

from app.services.runtime import presence_writer
from app.services.runtime.live.devices import Devices, DeviceState
from app.services.runtime.live.events import Events
from app.services.runtime.live.state import LiveState
from app.services.runtime.presence_writer import PresenceWriter
from app.services.runtime.site_key_cache import SiteKeyCache
from app.settings import Settings
from app.storage import presence
from app.storage.columns import now
from hereabouts import KeyInfo, UnavailableError
from tests.presence.ward import START, Ward, note


@pytest.fixture(autouse=True)
def _every_tick_is_a_round(monkeypatch):
    monkeypatch.setattr(presence_writer, "_WRITE_EVERY_S", 0)


class Process:
    def __init__(self, database):
        self.events, self.told, sites = Events(), [], SiteKeyCache(database, Settings())
        sites._read()
        self.events.outlets.append(lambda event: self.told.append((event.position.device, event.kind)))
        self.writer = PresenceWriter(database, sites, Devices(LiveState(self.events.deliver), self.events))
        self.writer._started_s -= 3_600

    def locate(self, site, device, zone, **more):
        made = note(device, time.time() - START, zone, **more)
        self.writer.note(site, DeviceState(device, "key", now()), None, made.position, made.sample)

    async def round(self):
        await self.writer.tick()
        await self.writer.write()


def test_a_note_that_cannot_be_written_costs_no_other(database, caplog):
    ward, other = Ward(database, keep_history_days=1), Ward(database)
    process = Process(database)
    for number in range(8):
        process.locate(ward.site, f"phone-{number}", None, x=math.nan if number == 5 else 1.0)
    process.locate(other.site, "elsewhere", None)
    asyncio.run(process.round())
    assert (len(ward.records()), len(other.records()), len(caplog.records)) == (7, 1, 1)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_site_that_is_locked_holds_up_no_other(database):
    locked, free = Ward(database), Ward(database)
    process = Process(database)

    async def run():
        with database.write() as connection:
            presence.lock(connection, locked.pk)
            process.locate(locked.site, "waits", None), process.locate(free.site, "goes on", None)
            await process.writer.tick()
            while ("goes on", "back") not in process.told:
                await asyncio.sleep(0.01)
        await process.writer.write()

    asyncio.run(asyncio.wait_for(run(), 30))
    assert [device for device, kind in process.told if kind == "back"] == ["goes on", "waits"]


@pytest.mark.parametrize("trouble", ["locked", "away"])
def test_no_device_is_sent_away_while_another_process_could_not_write(database, monkeypatch, trouble):
    ward = Ward(database, away_after_s=1)
    process, clock_s = Process(database), [0.0]
    for name, real in (("time", time.time), ("monotonic", time.monotonic)):
        monkeypatch.setattr(time, name, lambda real=real: real() + clock_s[0])
    ward.see("phone", time.time() - START, None), ward.see("silent", time.time() - START, None)
    real_lock = presence.lock

    def troubled_lock(*arguments):
        monkeypatch.setattr(presence, "lock", real_lock)
        clock_s[0] += 60
        if trouble == "away":
            raise UnavailableError("it cannot be reached")
        return real_lock(*arguments)

    async def run():
        process.locate(ward.site, "bystander", None)
        monkeypatch.setattr(presence, "lock", troubled_lock)
        await process.writer.tick()
        while presence.lock is troubled_lock:
            await asyncio.sleep(0.01)
        await process.writer.write()
        await process.round()
        assert ("phone", "away") not in process.told
        clock_s[0] += presence_writer.SWEEP_LAG_S
        ward.see("phone", time.time() - START, None)
        await process.round()

    asyncio.run(run())
    assert [device for device, kind in process.told if kind == "away" and device in ("phone", "silent")] == ["silent"]


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_stream_hears_every_leave_when_a_crowd_falls_silent_at_once(database):
    ward = Ward(database, away_after_s=1)
    ward.write(*(note(f"phone-{number}", 0, "Ward") for number in range(1_200)))
    process, admin = Process(database), KeyInfo("id", "admin", None, "name", now())
    with process.events.listen(ward.site.id, admin) as queue:
        asyncio.run(process.round())
    assert [queue.get_nowait().kind for _ in range(queue.qsize())] == ["leave", "away"] * 1_200


def test_notes_that_pile_up_keep_each_change_of_zone_and_each_devices_last():
    zones = ["Ward"] * 3 + [None] * 2 + ["Ward"] * 3
    notes = [note("quiet", 0, "Store"), *(note("busy", at, zone) for at, zone in enumerate(zones))]
    assert presence_writer._thinned(notes) == [notes[number] for number in (0, 1, 4, 6, 8)]
