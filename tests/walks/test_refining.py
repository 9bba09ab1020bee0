import numpy as np
import pytest
from scipy.sparse import csr_array

from app.positioning.methods.levels import SILENCE_DBM
from app.positioning.observation import Channel
from app.positioning.sparse import directions
from app.positioning.survey import NONE
from app.positioning.walks.placing import place_walk
from app.positioning.walks.refining import refine_walks
from app.positioning.walks.similarity import LEAF_SIZE, NEIGHBOURS, most_alike
from tests.methods.venue import VENUE, Venue, calibrated
from tests.walks.walker import Walker, survey_of

ACROSS = [3 + 4j, 44 + 4j, 44 + 12j, 20 + 12j]


def crowd(count, declination_deg=0.0, floor=0):
    rng = np.random.default_rng(1)
    routes = (rng.uniform((1, 1), (47, 15), (count, 4, 2)) @ (1, 1j)).tolist()
    faults = rng.normal((1, declination_deg), (0.1, 8), (count, 2))
    return [Walker(route, *faults[n], floor=floor, seed=n) for n, route in enumerate(routes)]


def anchored(walkers, **walk):
    return [walker.recording(anchors=[walker.anchor()], **walk) for walker in walkers]


def refined(recordings, reports=(), earlier=None):
    evidence = {walk: place_walk(recording, None, None).evidence for walk, recording in enumerate(recordings)}
    return list(refine_walks(evidence, survey_of(recordings, reports, earlier)).values())


def mean_miss(walkers, placements):
    return np.mean([walker.misses(each.track).mean() for walker, each in zip(walkers, placements, strict=False)])


def test_the_more_people_walk_the_better_their_tracks():
    walkers = crowd(40)
    recordings = anchored(walkers)
    alone = mean_miss(walkers[:8], [place_walk(recording, None, None) for recording in recordings[:8]])
    few, many = (mean_miss(walkers[:8], refined(recordings[:count])) for count in (8, 40))
    assert many < few < alone
    assert many < 0.6 * alone


def test_a_turn_that_all_compasses_share_is_found():
    walkers = crowd(25, declination_deg=18)
    assert mean_miss(walkers, refined(anchored(walkers))) < 2.2


def test_earlier_placements_have_no_say():
    recordings = anchored(crowd(6))
    first = refined(recordings)
    assert refined(recordings, earlier=first) == first


def test_a_walk_never_confirms_itself():
    [recording] = anchored([Walker(ACROSS * 3, stride=1.1)])
    assert refined([recording]) == [place_walk(recording, None, None)]


def test_walks_with_no_anchor_do_not_place_each_other():
    assert [each.track for each in refined([walker.recording() for walker in crowd(4)])] == [[]] * 4


def test_an_anchored_walk_gains_no_certainty_from_walks_that_hang_on_it():
    walkers = [Walker(ACROSS, seed=seed) for seed in range(6)]
    recordings = anchored(walkers[:1]) + [walker.recording() for walker in walkers[1:]]
    [alone], (first, *hung) = refined(recordings[:1]), refined(recordings)
    assert first.track[30].accuracy_m >= 0.95 * alone.track[30].accuracy_m
    assert all(each.track[30].accuracy_m >= 0.6 * alone.track[30].accuracy_m for each in hung)


def test_a_walk_with_no_anchor_is_placed_where_it_crosses_others_and_on_their_floor():
    stranger = Walker(ACROSS, floor=1, seed=99)
    placement = refined([stranger.recording(), *anchored(crowd(12, floor=1), floor=1)])[0]
    assert stranger.misses(placement.track).mean() < 2.5
    assert {point.floor for point in placement.track} == {1}


def test_a_walk_among_other_transmitters_stays_unplaced():
    elsewhere = Venue({f"other-{name}": spot for name, spot in VENUE.hung.items()})
    assert refined([Walker(ACROSS).recording(elsewhere), *anchored(crowd(6))])[0].track == []


def test_located_reports_are_landmarks_for_place_and_floor():
    walker = Walker(ACROSS, stride=1.15, compass_deg=12, floor=1)
    [placement] = refined(anchored([walker]), VENUE.reports(500))
    assert walker.misses(placement.track).mean() < 1.8
    assert {point.floor for point in placement.track} == {1}


def test_a_phone_that_pointed_sideways_is_turned_and_spoils_nobody():
    sideways, others = Walker(ACROSS, compass_deg=90, seed=99), crowd(12)
    first, *rest = refined(anchored([sideways, *others]))
    assert sideways.misses(first.track).mean() < 3
    assert mean_miss(others, rest) < 1.15 * mean_miss(others, refined(anchored(others)))


def test_walks_on_different_floors_do_not_pull_each_other():
    below, above = anchored(crowd(1), floor=0), anchored([Walker(ACROSS)], floor=5)
    assert [each.track for each in refined(below + above)] == [refined(one)[0].track for one in (below, above)]


def test_a_walk_whose_scans_were_pruned_keeps_its_track():
    recordings = anchored(crowd(2))
    alone = [place_walk(recording, None, None) for recording in recordings]
    survey = survey_of(recordings)
    result = refine_walks(dict(enumerate(each.evidence for each in alone)), survey.take(np.arange(3, len(survey))))
    assert result[0].track == alone[0].track


@pytest.mark.parametrize("with_csi", [False, True])
def test_a_walk_that_only_the_model_could_place_keeps_its_track(with_csi):
    walker = Walker(ACROSS, stride=1.15, compass_deg=12)
    recording = walker.recording()
    if with_csi:
        recording.observations[0].channels = [Channel("ap0", np.ones((1, 1, 30)))]
    first = place_walk(recording, None, calibrated(VENUE.reports(400)).model)
    elsewhere = Venue({f"other-{name}": spot for name, spot in VENUE.hung.items()})
    recordings = [recording, *anchored(crowd(4), venue=elsewhere)]
    evidence = [first.evidence, *(place_walk(each, None, None).evidence for each in recordings[1:])]
    again = refine_walks(dict(enumerate(evidence)), survey_of(recordings))[0]
    assert walker.misses(again.track) == pytest.approx(walker.misses(first.track), abs=0.3)


def test_no_walks_give_no_placements():
    assert refined([], VENUE.reports(30)) == []


@pytest.mark.parametrize(("count", "recall"), [(300, 1.0), (4 * LEAF_SIZE, 0.9)])
def test_the_search_finds_the_likest_scans_of_other_walks(count, recall):
    levels = survey_of([], VENUE.reports(count)).levels
    walks, asked = np.arange(count) % 7, np.arange(200)
    found, _ = most_alike(directions(csr_array(levels)), walks, asked, np.arange(count))

    dense = np.where(levels.toarray() < 0, levels.toarray() - SILENCE_DBM, 0) ** 2
    dense /= np.linalg.norm(dense, axis=1, keepdims=True)
    likest = np.argsort(np.where(walks[asked, None] == walks, 1, -dense[asked] @ dense.T), axis=1)[:, :NEIGHBOURS]
    assert NONE not in found
    assert np.mean([len(set(a) & set(b)) for a, b in zip(found, likest, strict=True)]) >= recall * NEIGHBOURS
