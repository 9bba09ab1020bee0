"""When a receiver counts as not listening."""

import asyncio
from types import SimpleNamespace

import pytest

from app.formats.receivers import espresense
from app.formats.receivers.heard import Heard
from app.services.runtime.live import listening, receivers
from app.services.runtime.live.state import LiveState
from app.services.sighting import receiver_messages
from app.services.site import Site

SITE = Site(1, "home", 0, None, None, {}, None)


class Board:
    now_s = 1_800_000_000.0

    def __init__(self):
        self.receivers = receivers.Receivers(LiveState(print), SITE.pk)

    def run(self, seconds, **paces_s):
        for _ in range(seconds):
            self.now_s += 1
            self.receivers.note(SITE, {name: 2 for name, pace in paces_s.items() if self.now_s % pace == 0}, self.now_s)
        asyncio.run(self.receivers.swap_notes(SITE))
        return self.receivers.offline


@pytest.fixture
def board(monkeypatch):
    class Clock:
        time = staticmethod(lambda: made.now_s if made else Board.now_s)

    made = None
    monkeypatch.setattr(receivers, "time", Clock)
    monkeypatch.setattr(listening, "time", Clock)
    made = Board()
    return made


def test_a_receiver_is_offline_once_it_is_silent_far_beyond_its_own_pace(board):
    assert board.run(240, steady=1, fast=1, slow=60) == set()
    assert board.receivers.rates["fast"] == pytest.approx(2)
    assert board.run(20, steady=1) == set()
    assert board.run(20, steady=1) == {"fast"}
    assert board.run(300, steady=1) == {"fast", "slow"}
    assert board.run(1, fast=1) == {"slow"}


def test_when_all_were_silent_the_first_to_return_makes_none_offline(board):
    board.run(60, one=1, other=1)
    assert board.run(600) == set()
    assert board.run(2, one=1) == set()


def test_a_will_counts_at_once_and_until_the_receiver_is_heard(board):
    board.run(5, one=1, other=1)
    board.receivers.note_will(SITE, "other", board.now_s)
    assert board.receivers.offline == board.run(1, one=1) == {"other"}
    assert board.run(1, other=1) == set()


def test_invented_receivers_are_bounded_and_forgotten(board):
    board.receivers.note(SITE, {f"r{n}": 1 for n in range(10_000)}, board.now_s)
    assert len(board.receivers.signs) == receivers.MAX_UNLISTED
    board.now_s += 90_000
    board.run(0)
    assert board.receivers.is_empty


def test_listening_holds_a_few_addresses_and_forgets_them_after_a_minute(board):
    listener = board.receivers.listener
    asyncio.run(listener.start("hall"))
    listener.note([(f"a{n}", -30 - n / 100) for n in range(5_000)], 0)
    assert list(listener.session().levels) == [f"a{n}" for n in range(listening.LISTED)]
    board.run(listening.DURATION_S)
    assert listener.session() is None
    assert "a0" not in repr(list(vars(listener).values())[3:])


def test_a_packet_under_two_ids_counts_once_in_a_receivers_rate(board):
    heard = Heard()
    for _ in range(700):
        espresense.read(["devices", "x", "hall"], b'{"id": "x", "mac": "c20000000001", "rssi": -60}', None, heard)
    assert len(heard.sightings) == 1_400
    service = SimpleNamespace(receivers_of=lambda _: board.receivers)
    asyncio.run(receiver_messages.take(service, SITE, "key", "espresense", heard))
    board.run(1)
    assert board.receivers.rates == {"hall": 700}
