"""Positions from a list of equipment, in a simulated venue."""

from dataclasses import replace

import numpy as np
import pytest

from app.positioning.geometry import Geometry
from app.positioning.observation import Channel, Observation
from app.positioning.survey import Entry, Survey
from app.positioning.zones import Zones
from hereabouts.errors import ConflictError
from hereabouts.wire.equipment import Equipment
from hereabouts.wire.sites import Zone
from tests.equipment.hall import ASKED, equipped, listed, mean_error, misplaced, ranged, share_inside
from tests.methods.venue import VENUE, Venue, answers, as_beacons, calibrated, errors, unlabelled
from workers.training.calibration import calibrate
from workers.training.selection.promotion import objection

UNLABELLED = unlabelled(VENUE.reports(600, seed=1))
SURVEY = VENUE.reports(900, seed=2)


@pytest.fixture(scope="module")
def first():
    return equipped()


def answer(model, **scan):
    return model.positions(model.beliefs([[Observation(**scan)]]), 5, 1)[0]


def test_a_list_alone_gives_positions_on_every_floor(first):
    floors = [each.floor for each in answers(first.model, ASKED)]

    assert mean_error(first.model) < 3
    assert np.mean(np.equal(floors, [entry.floor for entry in ASKED])) > 0.97
    assert share_inside(first.model) > 0.68
    assert np.median([each.accuracy_m for each in answers(first.model, ASKED)]) < 6
    assert (first.record.method, first.record.held_out) == ("equipment", None)


def test_it_needs_no_powers_and_serves_beacons_alike(first):
    quieter = [
        e._replace(observation=Observation({a: dbm - 12 for a, dbm in e.observation.wifi.items()})) for e in ASKED
    ]

    assert errors(first.model, as_beacons(quieter)) == pytest.approx(errors(first.model, ASKED), abs=0.01)


def test_a_scan_of_nothing_listed_has_no_answer(first):
    assert answer(first.model, wifi={"stranger": -40}) is None


def test_one_faint_reading_gets_a_radius_that_covers_its_range(first):
    assert answer(first.model, wifi={"ap4": -86}).accuracy_m > 15


def test_there_is_no_step_backwards_on_the_way_to_a_full_survey(first):
    stages = [mean_error(equipped(UNLABELLED + SURVEY[:count]).model) for count in (0, 1, 10, 60, 900)]

    assert stages[0] < 0.95 * mean_error(first.model)
    # The simulated fading is just what the model assumes, so here the first reports can only add noise.
    assert all(later < 1.1 * min(stages[: n + 1]) for n, later in enumerate(stages[1:]))
    assert stages[-1] < 1.03 * mean_error(equipped(SURVEY, equipment=()).model)


def test_it_carries_the_map_beyond_a_partial_survey():
    west, east = VENUE.reports(400, east_m=20), [entry for entry in ASKED if entry.x > 30]
    model = equipped(west).model

    assert mean_error(model, east) < 3.5 < 10 < mean_error(equipped(west, equipment=()).model, east)
    assert max(each.accuracy_m for each in answers(model, east)) < 20


def test_a_device_that_never_moves_does_not_bend_the_map(first):
    rng = np.random.default_rng(0)
    still = [Entry(VENUE.scan(9, 3, 0, rng), 60.0 * number) for number in range(800)]

    assert mean_error(equipped(still).model) < 1.05 * mean_error(first.model)


def test_unlisted_transmitters_are_learned_from_unlabelled_scans():
    few = [each for number, each in enumerate(listed()) if number % 4 in (0, 3)]

    assert mean_error(equipped(UNLABELLED, few).model) < 0.85 * mean_error(equipped((), few).model)


def test_a_survey_shows_where_unlisted_transmitters_hang():
    found = {each.id: each for each in calibrated(SURVEY).record.equipment}

    assert {each.how for each in found.values()} == {"inferred"}
    for name, (x, y, floor) in VENUE.hung.items():
        assert found[name].floor == floor
        assert np.hypot(found[name].x - x, found[name].y - y) < 3


@pytest.mark.parametrize("wrong", [(44, 14, 0), (911, 1, 0), (11, 1, 1)], ids=["far", "typo", "floor"])
@pytest.mark.parametrize("reports", [UNLABELLED, SURVEY], ids=["unlabelled", "located"])
def test_a_wrong_place_is_noticed_and_mended(first, wrong, reports):
    result = equipped(reports, listed(ap2=wrong))

    [found] = misplaced(result.record).values()
    assert (found.id, found.floor) == ("ap2", 0)
    assert np.hypot(found.x - 11, found.y - 1) < 6
    assert mean_error(result.model) < mean_error(first.model)


@pytest.mark.parametrize(
    "reports", [UNLABELLED, SURVEY, VENUE.reports(300, east_m=15)], ids=["unlabelled", "all", "part"]
)
def test_a_right_list_raises_no_alarm(reports):
    assert not misplaced(equipped(reports).record)


@pytest.mark.parametrize("wrong", [(44, 14, 0), (911, 1, 0)])
def test_a_wrong_place_does_not_spoil_the_rest_before_any_scan(first, wrong):
    assert mean_error(equipped((), listed(ap2=wrong)).model) < 1.25 * mean_error(first.model)


def test_listed_hardware_that_is_switched_off_leaves_no_hole():
    dead = listed(**{f"dead{n}": (20, 8, 0) for n in range(4)})

    assert mean_error(equipped(UNLABELLED, dead).model) < 1.08 * mean_error(equipped(UNLABELLED).model)


def address(number, band):
    return f"00:00:5e:00:{number:02x}:{band:02x}"


def on_band(band, venue=VENUE):
    return Venue({address(number, band): spot for number, spot in enumerate(venue.hung.values())})


def test_placing_one_address_places_its_siblings(first):
    model = equipped((), listed(on_band(0))).model

    assert errors(model, on_band(1).reports(300, seed=99)) == pytest.approx(errors(first.model, ASKED), abs=0.01)
    assert answer(model, ble={address(3, 1): -50}) is None


def test_scans_tell_a_sibling_from_a_neighbour_in_the_series():
    both = Venue(on_band(0).hung | on_band(1).hung | {address(0, 4): (40, 8, 0)})

    record = equipped(unlabelled(both.reports(400)), listed(on_band(0))).record

    siblings = {each.id: each.of for each in record.equipment if each.how == "sibling"}
    assert siblings == {address(number, 1): address(number, 0) for number in range(len(VENUE.hung))}


ROOMS = [Equipment(id=f"{room}-node", zone=room) for room in ("Kitchen", "Bedroom", "Study")]


def test_a_home_needs_only_the_room_of_each_node():
    model = equipped((), ROOMS).model

    assert answer(model, ble={"Kitchen-node": -80, "Bedroom-node": -62, "Study-node": -75}).zone == "Bedroom"
    assert answer(model, wifi={"Study-node": -60}).zone == "Study"


def test_a_surveyed_room_joins_those_that_have_a_node():
    rng = np.random.default_rng(0)
    heard = {"Kitchen": (-55, -80, -82), "Hall": (-70, -70, -88), "Study": (-82, -80, -55)}

    def scan(levels):
        return {each.id: float(dbm) for each, dbm in zip(ROOMS, rng.normal(levels, 2).round(), strict=True)}

    reports = [Entry(Observation(ble=scan(heard[room])), 900.0 * n, zone=room) for n in range(20) for room in heard]
    model = equipped(reports, ROOMS).model

    for room, levels in (heard | {"Bedroom": (-80, -52, -78)}).items():
        assert answer(model, ble=scan(levels)).zone == room


def test_a_node_in_a_drawn_zone_hangs_in_its_middle():
    zones = Zones(
        Zone(name=each.zone, polygon=[(6 * n, 0), (6 * n + 6, 0), (6 * n + 6, 4), (6 * n, 4)])
        for n, each in enumerate(ROOMS)
    )

    found = answer(
        equipped((), ROOMS, zones=zones).model, ble={"Kitchen-node": -85, "Bedroom-node": -74, "Study-node": -58}
    )

    assert zones.at(found.x, found.y, found.floor) == "Study"


@pytest.mark.parametrize("count", [1, 2])
def test_one_or_two_transmitters_are_enough_for_an_answer(count):
    found = answer(equipped(UNLABELLED[:50], listed()[:count]).model, wifi={"ap0": -45, "ap1": -80})

    assert np.hypot(found.x - 2, found.y - 1) < found.accuracy_m < 15


def test_map_coordinates_lose_no_precision(first):
    east, north = 500_000.4, 5_400_000.0
    far = Venue({name: (x + east, y + north, floor) for name, (x, y, floor) in VENUE.hung.items()})
    asked = [entry._replace(x=entry.x + east, y=entry.y + north) for entry in ASKED]

    assert mean_error(equipped((), listed(far)).model, asked) == pytest.approx(mean_error(first.model), rel=0.03)


def test_a_first_survey_follows_the_model_of_the_list(first):
    result = equipped([entry._replace(period=1) for entry in SURVEY], active=first.model)

    assert result.comparison.better
    assert result.record.method == "match+equipment"
    assert result.record.held_out.mean_m == pytest.approx(mean_error(result.model), rel=0.25)


def test_reports_of_one_kind_do_not_cost_the_answers_to_another(first):
    model = equipped(unlabelled(ranged(SURVEY[:100]))).model

    assert errors(model, ASKED) == pytest.approx(errors(first.model, ASKED))


def test_a_calibration_with_no_news_forgets_nothing():
    active = equipped(SURVEY[:200]).model

    assert not equipped(SURVEY[:200], active=active).comparison.forgets


@pytest.mark.parametrize("count", [1, 3])
def test_a_list_of_a_few_does_not_spoil_a_survey(count):
    reports = UNLABELLED + SURVEY[:150]

    assert mean_error(equipped(reports, listed()[:count]).model) < 1.05 * mean_error(equipped(reports, ()).model)


def test_scans_from_where_the_list_has_nothing_get_a_radius_that_says_so():
    assert share_inside(equipped(UNLABELLED, listed()[:4]).model, [e for e in ASKED if e.floor == 0 and e.x > 25]) > 0.6


def test_a_named_room_among_placed_equipment_is_no_obstacle(first):
    mixed = (*listed(), Equipment(id="fridge", zone="Kitchen"))

    assert mean_error(equipped(UNLABELLED, mixed).model) < mean_error(first.model)


def test_csi_that_recognises_nothing_does_not_switch_the_equipment_off():
    model, link = equipped(VENUE.reports(200, east_m=12)).model, [Channel("ap4", np.ones((1, 1, 64), np.float32))]
    with_csi = [entry._replace(observation=replace(entry.observation, channels=link)) for entry in ASKED]

    assert mean_error(model, with_csi) < 1.2 * mean_error(model)


@pytest.mark.parametrize(
    "wrong", [lambda x, y: (100 * x, 100 * y), lambda x, y: (y, x)], ids=["centimetres", "swapped"]
)
def test_a_list_that_the_survey_contradicts_is_left_out(wrong):
    reports, venue = VENUE.reports(40), Venue({name: (*wrong(x, y), z) for name, (x, y, z) in VENUE.hung.items()})

    result = equipped(reports, listed(venue))

    assert mean_error(result.model) == pytest.approx(mean_error(equipped(reports, ()).model))
    assert "check its unit, axes and origin" in result.record.notes[-1]
    assert len(misplaced(result.record)) > len(VENUE.hung) / 2


def test_a_placed_list_leaves_named_rooms_their_answers():
    def room(entry):
        return f"{entry.floor}-{entry.x // 12}"

    model = equipped([Entry(entry.observation, entry.time_s, zone=room(entry)) for entry in SURVEY]).model

    assert (
        np.mean([found.zone == room(entry) for found, entry in zip(answers(model, ASKED), ASKED, strict=True)]) > 0.85
    )


def test_beacons_in_the_list_do_not_push_wifi_scans_away(first):
    rng = np.random.default_rng(0)
    spots = [(rng.uniform(0, 20), rng.uniform(0, 16), 0) for _ in range(40)]
    named = listed(**{f"beacon{number}": spot for number, spot in enumerate(spots)})
    by_address = listed(**{address(number, 0): spot for number, spot in enumerate(spots)})

    for reports, equipment in (((), by_address), (UNLABELLED, named)):
        assert mean_error(equipped(reports, equipment).model) < 1.3 * mean_error(first.model)


def test_a_rollback_holds_on_a_site_with_only_a_list(first):
    comparison = equipped(UNLABELLED, active=first.model).comparison

    assert objection("auto", comparison, rolled_back=True, chosen_meanwhile=False)
    assert not objection("auto", comparison, rolled_back=False, chosen_meanwhile=False)


def test_a_named_method_says_that_only_auto_uses_the_list():
    with pytest.raises(ConflictError, match="only `auto`"):
        calibrate(Survey.of([]), Geometry(1.2, equipment=listed()), "knn", None, lambda *_: None)
