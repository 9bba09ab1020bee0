"""Following a tag that listed receivers hear, in a simulated venue."""

from dataclasses import replace

import numpy as np
import pytest

from app.positioning.geometry import Geometry
from app.positioning.observation import Observation
from app.positioning.tracking.tracker import Step, follow_all
from hereabouts.wire.equipment import Equipment
from tests.equipment.hall import ASKED, equipped, mean_error
from tests.methods.venue import VENUE
from tests.walks.walker import Walker

WALKER = Walker([3 + 3j, 44 + 3j, 44 + 13j, 4 + 13j])


@pytest.fixture(scope="module")
def model():
    return equipped(VENUE.reports(900, seed=2)).model


@pytest.mark.parametrize("gain_db", [-9, 0, 9])
def test_a_tags_gain_is_learned_within_a_walk(model, gain_db):
    rng, track = np.random.default_rng(0), None
    for second, place in enumerate(WALKER.at(np.arange(WALKER.end_s))):
        scan = VENUE.scan(place.real, place.imag, 0, rng, gain_db)
        [(track, *_)], _ = follow_all(model, [Step(track, [scan], second)], Geometry(1.2), 1, 1)

    assert track.gain.applied_db == pytest.approx(gain_db, abs=1.5)


def test_a_receiver_that_is_offline_is_not_one_that_heard_nothing(model):
    gone = frozenset({"ap2", "ap4", "ap5"})
    near = [entry for entry in ASKED if entry.floor == 0 and 8 < entry.x < 24]

    def without(offline):
        levels = [{name: dbm for name, dbm in each.observation.wifi.items() if name not in gone} for each in near]
        return [
            e._replace(observation=replace(e.observation, wifi=own, offline=offline))
            for e, own in zip(near, levels, strict=True)
        ]

    assert mean_error(model, without(gone)) < 0.85 * mean_error(model, without(frozenset()))


@pytest.mark.parametrize("heard", [{"a": -50.0}, {"a": -50.0, "b": -75.0}])
def test_the_room_of_an_offline_receiver_does_not_win(heard):
    placed = [Equipment(id=name, x=x, y=y) for name, x, y in (("a", 0, 0), ("b", 8, 0), ("c", 0, 8))]
    model = equipped((), [*placed, Equipment(id="d", zone="Attic")]).model

    [found] = model.positions(model.beliefs([[Observation(ble=heard, offline=frozenset("cd"))]]), 1, 1)

    assert found.zone is None
    assert np.hypot(found.x, found.y) < 4
