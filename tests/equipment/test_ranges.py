"""Positions from ranges, in a simulated venue."""

import numpy as np
import pytest

from app.positioning.equipment.range_map import RTT_BIAS_M, RTT_SCALE
from app.positioning.geometry import Geometry
from app.positioning.observation import Observation
from app.positioning.survey import Entry
from app.positioning.tracking.tracker import Step, follow_all
from hereabouts.errors import ConflictError
from hereabouts.wire.equipment import Equipment
from tests.equipment.hall import ASKED, equipped, listed, mean_error, misplaced, ranged, share_inside
from tests.methods.venue import VENUE, Venue, answers, errors, unlabelled
from workers.training.equipment.anchors import UWB, Anchor, found_anchor

SURVEY = VENUE.reports(400, seed=2)


@pytest.fixture(scope="module")
def first():
    return equipped().model


@pytest.mark.parametrize("cell_size_m", [1.2, 5.0])
def test_the_answer_is_finer_than_a_cell(cell_size_m):
    model = equipped(cell_size_m=cell_size_m).model

    assert np.median(errors(model, ranged(ASKED))) < 0.25
    assert share_inside(model, ranged(ASKED)) > 0.6


def test_wild_and_negative_ranges_hardly_move_the_answer(first):
    assert np.median(errors(first, ranged(ASKED, wild_share=0.12))) < 0.2


def test_ranges_that_fit_nowhere_get_a_wide_radius(first):
    assert np.median([each.accuracy_m for each in answers(first, ranged(ASKED, wild_share=1))]) > 5


def test_a_range_that_admits_to_being_vague_counts_for_less(first):
    entries = ranged(ASKED, nearest=4)
    for entry in entries:
        name = next(iter(entry.observation.ranges))
        entry.observation.ranges[name] += 1.5
    believed = mean_error(first, entries)
    for entry in entries:
        entry.observation.range_accuracy_m = {next(iter(entry.observation.ranges)): 3.0}

    assert mean_error(first, entries) < 0.9 * believed


def test_a_scan_is_answered_alike_alone_and_in_a_batch(first):
    entries = [*ranged(ASKED[:5], nearest=3), *ASKED[5:10], *ranged(ASKED[10:15], levels=True)]
    entries.append(ASKED[0]._replace(observation=Observation(ranges={"stranger": 3.0})))

    alone = [errors(first, [entry])[0] for entry in entries]

    assert errors(first, entries) == pytest.approx(alone, abs=0.002)
    assert answers(first, entries)[-1] is None


def test_a_burst_outvotes_a_wild_scan(first):
    [entry] = ranged(ASKED[:1])
    wild = Observation(ranges={name: distance_m + 9 for name, distance_m in entry.observation.ranges.items()})

    [found] = first.positions(first.beliefs([[entry.observation, wild, entry.observation]]), 0, 1)

    assert np.hypot(found.x - entry.x, found.y - entry.y) < 0.5


def test_the_height_of_an_anchor_is_allowed_for():
    corners = {"a": (0, 0), "b": (6, 0), "c": (0, 6), "d": (6, 6)}
    model = equipped((), [Equipment(id=name, x=x, y=y, height_m=5.2) for name, (x, y) in corners.items()]).model
    scan = Observation(ranges={name: np.linalg.norm([x - 1, y - 1, 4]) for name, (x, y) in corners.items()})

    assert errors(model, [Entry(scan, 0, 1, 1)])[0] < 0.15


def test_a_survey_of_ranges_alone_needs_no_equipment():
    result = equipped(ranged(SURVEY, bias_m=0.6), equipment=())
    found = {each.id: each for each in result.record.equipment}

    assert np.median(errors(result.model, ranged(ASKED, bias_m=0.6))) < 0.2
    assert result.record.method == "ranges"
    assert result.record.held_out.median_m < 0.2
    for name, (x, y, floor) in VENUE.hung.items():
        assert (found[name].x, found[name].y, found[name].floor) == pytest.approx((x, y, floor), abs=0.5)


def test_too_few_ranged_spots_are_refused_with_the_cause():
    with pytest.raises(ConflictError, match="with ranges from four"):
        equipped(ranged(SURVEY[:3]), equipment=())


def test_two_ranges_sharpen_a_fingerprint():
    model = equipped(ranged(SURVEY, noise_m=0.3, levels=True), equipment=()).model

    assert mean_error(model, ranged(ASKED, noise_m=0.3, levels=True, nearest=2)) < 0.7 * mean_error(model)


def test_named_rooms_are_told_apart_by_ranges():
    rng, rooms = np.random.default_rng(0), {"Kitchen": (2, 9), "Hall": (6, 5), "Study": (11, 2)}

    def scan(room):
        return Observation(ranges=dict(zip("ab", rng.normal(rooms[room], 0.7), strict=True)))

    model = equipped([Entry(scan(room), 900.0 * n, zone=room) for n in range(10) for room in rooms], ()).model

    assert [each.zone for each in model.positions(model.beliefs([[scan(room)] for room in rooms]), 0, 1)] == [*rooms]


@pytest.mark.parametrize("located", [False, True])
def test_a_misplaced_anchor_is_noticed(located):
    reports = ranged(SURVEY) if located else unlabelled(ranged(SURVEY))

    [found] = misplaced(equipped(reports, listed(ap4=(24, 4, 0))).record).values()

    assert (found.id, found.x, found.y, found.off_m) == pytest.approx(("ap4", 20, 1, 5), abs=0.6)


def test_unlabelled_scans_show_that_ranges_to_mac_addresses_are_exact():
    venue = Venue({f"00:00:5e:00:{number:02x}:00": spot for number, spot in enumerate(VENUE.hung.values())})
    asked = ranged(ASKED, venue=venue)

    before, after = (equipped(each, listed(venue)).model for each in ((), unlabelled(ranged(SURVEY, venue=venue))))

    assert mean_error(after, asked) < 0.6 * mean_error(before, asked)


@pytest.mark.parametrize("wifi", [{}, {"stranger": -50.0}], ids=["alone", "beside unlisted Wi-Fi"])
def test_a_track_keeps_the_fineness_of_its_ranges(wifi):
    model, geometry, track, missed_m = equipped(cell_size_m=3.0).model, Geometry(3.0), None, []
    for second, entry in enumerate(ranged([ASKED[0]._replace(x=5 + 0.8 * n, y=7.0, floor=0) for n in range(40)])):
        entry.observation.wifi = wifi
        [(track, found, *_)], _ = follow_all(model, [Step(track, [entry.observation], second)], geometry, 1, 1)
        missed_m.append(np.hypot(found.x - entry.x, found.y - entry.y))

    assert np.mean(missed_m) < 0.25


@pytest.mark.parametrize("seed", range(8))
def test_multilateration_finds_an_anchor_anywhere(seed):
    rng = np.random.default_rng(seed)
    points = np.column_stack([rng.uniform(0, 20, (30, 2)), np.zeros(30)])
    true = Anchor(np.array([*rng.uniform(-5, 25, 2), 0]), UWB._replace(bias_m=rng.uniform(-0.2, 0.2)))
    ranges_m = true.ranges_m(points) + rng.normal(0, 0.05, 30)
    ranges_m[:3] += rng.uniform(3, 20, 3)

    assert found_anchor(points, ranges_m, UWB).point[:2] == pytest.approx(true.point[:2], abs=0.35)


def test_a_named_anchor_that_is_also_heard_as_wifi_is_taken_for_an_access_point(first):
    entries = ranged(ASKED, levels=True)
    for entry in entries:
        entry.observation.ranges = {
            name: RTT_BIAS_M + RTT_SCALE * each for name, each in entry.observation.ranges.items()
        }

    assert np.median(errors(first, entries)) < 0.25


def test_a_list_in_feet_is_not_mended_by_ranges_that_it_placed_itself():
    feet = Venue({name: (3.28 * x, 3.28 * y, floor) for name, (x, y, floor) in VENUE.hung.items()})

    assert not misplaced(equipped(unlabelled(ranged(SURVEY)), listed(feet)).record)
