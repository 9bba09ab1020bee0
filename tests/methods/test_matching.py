"""`match`, and scans from beyond the survey, in a simulated venue."""

import numpy as np
import pytest

from app.positioning.geometry import Geometry
from app.positioning.model_file import dump_model, load_model
from app.positioning.observation import Observation
from app.positioning.survey import Survey
from tests.methods.venue import CELL_M, DAY_S, VENUE, answers, calibrated, errors, hearing_also, matched
from workers.training.methods import pooling
from workers.training.methods.knn import votes
from workers.training.prepare.preparation import prepare

SURVEY, LATER = VENUE.reports(300), VENUE.reports(200, seed=1)


@pytest.fixture(scope="module")
def model():
    return matched(SURVEY).model


def east_of(x_m, entries):
    return [entry for entry in entries if entry.x > x_m]


def test_it_beats_nearest_neighbours_and_its_radius_holds_most_errors(model):
    own = errors(model, LATER)
    assert own.mean() < 0.9 * errors(calibrated(SURVEY).model, LATER).mean()
    assert 0.55 < np.mean(own <= [answer.accuracy_m for answer in answers(model, LATER)]) < 0.82


@pytest.mark.parametrize("gain_db", [-6, 6])
def test_another_phones_gain_costs_little(model, gain_db):
    other = VENUE.reports(200, seed=1, gain_db=gain_db)
    assert errors(model, other).mean() < 1.25 * errors(model, LATER).mean()
    assert max(answer.accuracy_m for answer in answers(model, other)) < 20


def test_a_scan_gets_the_same_answer_alone_in_a_batch_and_from_the_stored_model(model):
    stored = load_model(dump_model(model))
    for entry, together in zip(LATER[:40], answers(model, LATER[:40]), strict=True):
        (alone,) = answers(stored, [entry])
        assert (alone.x, alone.y, alone.floor) == pytest.approx((together.x, together.y, together.floor), abs=0.01)


@pytest.mark.parametrize("learn", [matched, calibrated])
def test_a_radio_without_wifi_is_not_drawn_to_where_wifi_is_faint(learn):
    def with_beacons(entry, wifi):
        levels = entry.observation.wifi
        beacons = {name: dbm for name, dbm in levels.items() if int(name[2:]) % 3 == 0}
        others = {name: dbm for name, dbm in levels.items() if name not in beacons and wifi}
        return entry._replace(observation=Observation(others, ble=beacons))

    tags = [with_beacons(entry, wifi=False) for entry in LATER]
    mixed, own = (learn([with_beacons(entry, wifi) for entry in SURVEY]).model for wifi in (True, False))
    assert errors(mixed, tags).mean() < 1.15 * errors(own, tags).mean()


def test_it_serves_a_first_survey_alone_and_the_network_is_tried_once_places_are_revisited():
    def network(record):
        return next(each for each in record.candidates if each.name == "mkmmd")

    first = calibrated(SURVEY, "auto").record
    assert (first.method, network(first).score) == ("match", None)
    assert "three visits" in network(first).note
    rng = np.random.default_rng(0)
    rounds = [
        entry._replace(observation=VENUE.scan(entry.x, entry.y, entry.floor, rng), time_s=entry.time_s + day * DAY_S)
        for day in range(3)
        for entry in SURVEY[:40]
    ]
    assert network(calibrated(rounds, "auto").record).score


def test_the_many_addresses_of_one_radio_share_one_say(model):
    def with_copies(entries):
        return [
            hearing_also(e, **{f"copy{n}": e.observation.wifi["ap4"] for n in range(12) if "ap4" in e.observation.wifi})
            for e in entries
        ]

    assert errors(matched(with_copies(SURVEY)).model, with_copies(LATER)).mean() < 1.02 * errors(model, LATER).mean()


def test_a_site_that_hears_far_below_the_usual_silence_loses_nothing(model):
    def fainter(entries):
        return [
            e._replace(observation=Observation(ble={name: dbm - 20 for name, dbm in e.observation.wifi.items()}))
            for e in entries
        ]

    assert errors(matched(fainter(SURVEY)).model, fainter(LATER)).mean() < 1.1 * errors(model, LATER).mean()


def test_a_vote_is_centred_on_the_place_of_its_scan():
    dataset = prepare(Survey.of(SURVEY), Geometry(CELL_M), None).dataset
    cells, shares = votes(dataset, dataset.cell, dataset.survey.places)
    centres = (dataset.cells.places[cells] * shares[..., None]).sum(axis=1)
    assert np.linalg.norm(centres - dataset.survey.places, axis=1).mean() < 0.1 * CELL_M


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_a_scan_from_beyond_the_survey_gets_a_radius_that_holds_it(method):
    half = calibrated(VENUE.reports(200, east_m=20), method).model
    beyond, within = east_of(32, LATER), [entry for entry in LATER if entry.x < 20]
    assert np.mean(errors(half, beyond) <= [answer.accuracy_m for answer in answers(half, beyond)]) > 0.9
    assert max(answer.accuracy_m for answer in answers(half, within)) < 15


def test_a_site_of_named_rooms_says_none_of_these():
    def named(entry):
        return entry._replace(x=None, y=None, floor=0, zone=f"room {entry.floor}.{entry.x // 10:.0f}")

    rooms = matched([named(entry) for entry in VENUE.reports(200, east_m=20)]).model
    within, beyond = [entry for entry in LATER if entry.x < 20], east_of(32, LATER)
    right = [answer.zone == named(entry).zone for entry, answer in zip(within, answers(rooms, within), strict=True)]
    assert np.mean(right) > 0.85
    refused = [entry for entry, answer in zip(beyond, answers(rooms, beyond), strict=True) if answer is None]
    assert len(refused) > 0.9 * len(beyond)
    assert "none of the surveyed places" in rooms.explain_miss([refused[0].observation])


def with_twelve_networks(entries):
    """Each radio has twelve addresses, which differ by a decibel, and a phone lists nearly all."""
    rng = np.random.default_rng(0)

    def heard(levels):
        copies = [(f"{name}-{n}", dbm + rng.integers(-1, 2)) for name, dbm in levels.items() for n in range(12)]
        return Observation({name: float(dbm) for name, dbm in copies if rng.random() < 0.99})

    return [entry._replace(observation=heard(entry.observation.wifi)) for entry in entries]


def pools_in(model):
    (pipeline,) = model.experts[0].pipelines
    return pipeline.classifier.pools, [address for _, address in pipeline.encoder.transmitters]


def test_long_scans_pool_each_radios_addresses_and_lose_nothing_by_it(monkeypatch):
    survey, later = with_twelve_networks(SURVEY), with_twelve_networks(LATER)
    pooled = load_model(dump_model(matched(survey).model))
    pools, addresses = pools_in(pooled)
    assert len(set(pools)) < 0.8 * len(addresses)
    assert len({(pool, address.split("-")[0]) for pool, address in zip(pools, addresses, strict=True)}) == len(
        set(pools)
    )

    monkeypatch.setattr(pooling, "ENOUGH_READINGS", 1_000)
    unpooled = matched(survey).model
    assert pools_in(unpooled)[0] is None
    assert errors(pooled, later).mean() < 1.02 * errors(unpooled, later).mean()


def test_a_thin_survey_pools_nothing_since_its_correlations_may_be_chance():
    survey = with_twelve_networks(SURVEY[:40])
    assert np.mean([len(entry.observation.wifi) for entry in survey]) > pooling.ENOUGH_READINGS
    assert pools_in(matched(survey).model)[0] is None
