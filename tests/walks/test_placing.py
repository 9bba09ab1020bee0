import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.positioning.origin import Origin
from app.positioning.walks import gnss
from app.positioning.walks.evidence_file import dump_evidence, load_evidence
from app.positioning.walks.placing import ScannedWalk, place_walk
from hereabouts.errors import InvalidInputError
from hereabouts.wire.walks import Anchor, Imu, Walk
from tests.methods.venue import VENUE, calibrated
from tests.walks.walker import ORIGIN, SENSORS, Walker, fix

ROUTE = [3 + 3j, 44 + 3j, 44 + 13j, 10 + 13j]
WALKER = Walker(ROUTE, stride=1.12, compass_deg=8)
SECONDS = np.arange(0, WALKER.end_s)


@pytest.fixture(scope="module")
def model():
    return calibrated(VENUE.reports(600)).model


def placed(walker=WALKER, origin=ORIGIN, model=None, **walk):
    return place_walk(walker.recording(**walk), origin, model)


def test_the_radius_grows_with_the_way_from_an_anchor():
    track = placed(anchors=[WALKER.anchor()]).track
    assert (track[0].x, track[0].y, track[0].accuracy_m) == (3, 3, 0.5)
    assert track[0].accuracy_m < track[10].accuracy_m < track[30].accuracy_m


def test_an_anchor_at_the_end_corrects_the_whole_way():
    one, two = (placed(anchors=[WALKER.anchor(t) for t in times]).track for times in ([0], [0, WALKER.corner_s[2]]))
    assert WALKER.misses(two).mean() < 0.3 * WALKER.misses(one).mean()


def test_the_radius_holds_about_68_percent_of_many_walkers():
    rng, inside = np.random.default_rng(0), []
    for stride, compass_deg in rng.normal((1, 0), (0.12, 8), (60, 2)):
        walker = Walker([0, 40], stride=stride, compass_deg=compass_deg)
        last = placed(walker, anchors=[walker.anchor()]).scan_places[-1]
        inside.append(walker.misses([last]).item() <= last.accuracy_m)
    assert 0.55 < np.mean(inside) < 0.8


@pytest.mark.parametrize("origin", [ORIGIN, Origin(-33.9, 151.2, rotation_deg=70)])
def test_steps_and_fixes_together_beat_the_fixes(origin):
    imu = Walker(ROUTE, compass_deg=-origin.rotation_deg).imu()
    placement = placed(origin=origin, imu=imu, gnss=WALKER.fixes(SECONDS, origin=origin))
    assert WALKER.misses(placement.track).mean() < 1  # the fixes alone are 2.5 m off
    assert placement.gnss_accepted + sum(placement.gnss_rejections.values()) == len(SECONDS)


@pytest.mark.parametrize("sensors", [SENSORS, ()])
@pytest.mark.parametrize("t", [0.0, 30.5, SECONDS[-1] + 0.3])
@pytest.mark.parametrize("others", ["fixes", "an anchor"])
def test_one_fix_400_m_away_that_claims_3_m_does_not_move_the_track(t, others, sensors):
    good = WALKER.fixes(SECONDS[1:]) if others == "fixes" else []
    walk = {"imu": WALKER.imu(sensors), "anchors": [] if good else [WALKER.anchor()]}
    clean, spoiled = placed(gnss=good, **walk), placed(gnss=[*good, fix(t, 400j)], **walk)
    shifts = [np.hypot(a.x - b.x, a.y - b.y) for a, b in zip(clean.scan_places, spoiled.scan_places, strict=True) if a]
    assert max(shifts) < 0.3
    assert spoiled.gnss_accepted == clean.gnss_accepted
    assert spoiled.gnss_rejections[gnss.CONTRADICTED if good else gnss.LONE] >= 1


def test_a_run_of_false_fixes_does_not_outvote_an_anchor():
    placement = placed(anchors=[WALKER.anchor()], gnss=[fix(t, 300 + t) for t in range(20, 40)])
    assert placement.gnss_rejections == {gnss.CONTRADICTED: 20}
    assert WALKER.misses(placement.track).max() < 10


@pytest.mark.parametrize(("sensors", "compass_deg"), [(SENSORS, 100), (SENSORS, 180), (SENSORS[:2], 0)])
def test_early_fixes_orient_a_phone_that_points_anywhere(sensors, compass_deg):
    walker = Walker(ROUTE, compass_deg=compass_deg)
    track = placed(walker, imu=walker.imu(sensors), gnss=walker.fixes(SECONDS[:30])).track
    assert walker.misses(track).max() < 5


def test_a_phone_may_go_into_a_pocket_halfway():
    walker = Walker([0, 80, 80 + 60j])
    held, pocketed = walker.imu(), Walker(walker.route, compass_deg=120).imu()
    imu = Imu(held.accelerometer, rotation_vector=held.rotation_vector[:1500] + pocketed.rotation_vector[1500:])
    track = placed(walker, imu=imu, gnss=walker.fixes(np.arange(90))).track
    assert walker.misses(track).max() < 6


def test_without_sensors_scans_lie_between_anchors_and_far_from_one_stay_unlabelled():
    walker = Walker([0, 30, 300])
    points = placed(walker, imu=Imu(), anchors=[walker.anchor(), walker.anchor(25)]).scan_places
    assert walker.misses(points[:12]).max() < 0.5
    assert points[6].accuracy_m > 5
    assert points[-1] is None


@pytest.mark.parametrize("floor", [0, 1])
def test_the_radio_map_places_a_walk_with_no_anchor_and_finds_its_floor(model, floor):
    walker = Walker(ROUTE, stride=1.12, compass_deg=8, floor=floor)
    points = placed(walker, model=model).scan_places
    assert walker.misses(points).mean() < 1.5
    assert {point.floor for point in points} == {floor}


def test_the_radio_map_does_not_hold_back_a_walk_that_leaves_it(model):
    walker = Walker([20 + 8j, 48 + 8j, 110 + 8j])
    assert walker.misses(placed(walker, model=model, anchors=[walker.anchor()]).track).max() < 10


def test_a_scan_repeated_from_an_earlier_place_stays_unlabelled():
    recording = WALKER.recording(anchors=[WALKER.anchor()])
    recording.observations[3:8] = [recording.observations[2]] * 5
    points = place_walk(recording, None, None).scan_places
    assert [number for number, point in enumerate(points) if point is None] == [4, 5, 6, 7]


def test_scans_between_anchors_on_two_floors_stay_unlabelled():
    points = placed(floor=-1, anchors=[WALKER.anchor(10, floor=-1), WALKER.anchor(20, floor=2)]).scan_places
    assert [point and point.floor for point in points[:12]] == [-1] * 5 + [None] * 5 + [2] * 2


def test_a_walk_that_nothing_places_says_so():
    placement = placed(origin=None, gnss=WALKER.fixes(SECONDS[:5]))
    assert (placement.track, set(placement.scan_places)) == ([], {None})
    assert placement.gnss_rejections == {gnss.NO_ORIGIN: 5}
    assert "origin" in placement.detail


def test_an_anchor_needs_a_place_that_the_site_can_use():
    lat, lon = ORIGIN.to_earth(3, 3)
    assert placed(anchors=[Anchor(t=0, lat=lat, lon=lon)]).track[0].x == pytest.approx(3, abs=0.01)
    for anchor, cure in ((Anchor(t=0, lat=lat, lon=lon), "origin"), (Anchor(t=0, x=1), "x and y")):
        with pytest.raises(InvalidInputError, match=cure):
            placed(origin=None, anchors=[anchor])


def test_the_same_walk_always_gives_the_same_track(model):
    first, second = (placed(model=model, gnss=WALKER.fixes(SECONDS, noise_m=6)) for _ in range(2))
    assert first == second


def test_map_coordinates_lose_no_precision():
    near, far = (placed(anchors=[Anchor(t=0, x=x, y=x)]).track[-1] for x in (0, 9e6))
    assert (far.x - 9e6, far.accuracy_m) == pytest.approx((near.x, near.accuracy_m), abs=0.002)


def test_evidence_is_small_and_a_later_format_is_refused():
    recording = WALKER.recording(anchors=[WALKER.anchor()])
    evidence = place_walk(recording, None, None).evidence
    assert len(evidence) < len(msgspec.msgpack.encode(recording.walk.imu)) / 20
    assert dump_evidence(load_evidence(evidence)) == evidence
    assert [load_evidence(bad) for bad in (msgspec.msgpack.encode([99, {}]), evidence[:-9], b"")] == [None] * 3


MOMENTS = st.sampled_from([-86_400, -1, 0, 1e-9, 0.5, 7, 7.001, 60, 86_400])
ANCHORS = st.builds(
    Anchor,
    t=MOMENTS,
    x=st.sampled_from([-2e7, 0, 5, 2e7]),
    y=st.just(0),
    floor=st.sampled_from([None, -1, 3]),
    accuracy_m=st.sampled_from([0, 1, 1e6]),
)
FIXES = st.builds(fix, MOMENTS, st.sampled_from([0j, 3j, 9e4 + 0j]))
BRIEF = Walker([0, 10]).imu()


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.lists(ANCHORS, max_size=4), st.lists(FIXES, max_size=6), st.lists(MOMENTS, max_size=4), st.booleans())
def test_any_anchors_and_fixes_give_a_finite_track_in_order(anchors, fixes, scan_times, moving):
    scans = [VENUE.scan(1, 1, 0, np.random.default_rng(0))] * len(scan_times)
    walk = Walk(imu=BRIEF if moving else Imu(), anchors=anchors, gnss=fixes)
    placement = place_walk(ScannedWalk(walk, scan_times, scans), ORIGIN, None)
    assert placement.track or not anchors
    assert np.isfinite([(point.x, point.y, point.accuracy_m) for point in placement.track]).all()
    assert (np.diff([point.t for point in placement.track]) > 0).all()
    assert len(placement.scan_places) == len(scan_times)
    assert placement.gnss_accepted + sum(placement.gnss_rejections.values()) == len(fixes)
