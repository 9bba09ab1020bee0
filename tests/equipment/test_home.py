"""A simulated home whose three nodes are listed by room, along a line."""

import numpy as np
import pytest

from app.positioning.geometry import Geometry
from app.positioning.observation import Observation
from app.positioning.survey import Entry
from app.positioning.tracking.tracker import Step, follow_all
from hereabouts.wire.equipment import Equipment
from tests.equipment.hall import equipped

NODES = {"Kitchen": 0, "Hall": 5, "Bedroom": 10}
ROOMS = NODES | {"Office": 15}
LISTED = [Equipment(id=room.lower(), zone=room) for room in NODES]


def scan(x, rng):
    levels = {room.lower(): -59 - 28 * np.log10(np.hypot(x - at, 1.5)) for room, at in NODES.items()}
    return Observation(ble={node: float(round(dbm + rng.normal(0, 3))) for node, dbm in levels.items()})


def survey(rooms):
    rng = np.random.default_rng(0)
    return [Entry(scan(ROOMS[room], rng), 1000.0 * n + s, zone=room) for n, room in enumerate(rooms) for s in range(60)]


def rooms_of(model, scans):
    return [each.zone for each in model.positions(model.beliefs([[each] for each in scans]), 0, 1)]


@pytest.mark.parametrize("surveyed", [[], [*NODES], [*ROOMS]], ids=["no room", "the nodes' rooms", "all"])
@pytest.mark.parametrize("dbm", [-60.0, -88.0])
def test_a_tag_that_one_node_alone_hears_is_in_its_room(surveyed, dbm):
    model = equipped(survey(surveyed), LISTED).model

    assert rooms_of(model, [Observation(ble={room.lower(): dbm}) for room in ("Kitchen", "Hall")]) == [
        "Kitchen",
        "Hall",
    ]


def test_surveying_only_the_room_that_has_no_node_adds_it():
    model, rng = equipped(survey(["Office"]), LISTED).model, np.random.default_rng(1)

    # The office lies behind the bedroom, which only a survey of both tells well from it.
    for room, x in ROOMS.items():
        assert rooms_of(model, [scan(x, rng) for _ in range(40)]).count(room) > (20 if room == "Bedroom" else 35)


@pytest.mark.parametrize("pace_s", [5, 30])
@pytest.mark.parametrize("seed", range(3))
def test_wavering_between_two_rooms_does_not_delay_entering_a_third(pace_s, seed):
    model, rng, track, rooms = equipped((), LISTED).model, np.random.default_rng(seed), None, []
    for number, x in enumerate([7.5] * 60 + [0] * 3):
        [(track, found, *_)], _ = follow_all(model, [Step(track, [scan(x, rng)], pace_s * number)], Geometry(1), 1, 1)
        rooms.append(found.zone)

    assert rooms[-1] == "Kitchen"
