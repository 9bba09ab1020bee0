from dataclasses import replace

import numpy as np
import pytest

from app.positioning.freshness import observe
from app.positioning.observation import Channel, Observation
from app.positioning.survey import Entry
from tests.csi.building import DAY_S, Hall, located, mean_error, trained


@pytest.fixture(scope="module")
def hall():
    return Hall(phase=True)


@pytest.fixture(scope="module", params=["auto", "mkmmd", "knn"])
def model(request, hall):
    return trained(hall.survey(visits=2), request.param)


def changed(scan: Observation, change) -> Observation:
    return Observation(scan.wifi, [replace(channel, values=change(channel.values)) for channel in scan.channels])


def guessing_the_centre(places: np.ndarray) -> float:
    return float(np.linalg.norm(places - places.mean(0), axis=1).mean())


def test_junk_in_guard_and_dc_positions_does_not_move_the_position(model, hall):
    scans = [hall.scan(place) for place in hall.between(10)]
    is_junk = np.isin(np.arange(64), [0, *range(28, 36)])
    without, with_junk = ([changed(s, lambda v, j=j: np.where(is_junk, j, v)) for s in scans] for j in (0, 14_000))

    np.testing.assert_array_equal(located(model, with_junk), located(model, without))


def test_a_random_phase_and_gain_on_every_packet_does_not_move_the_position(model, hall):
    rng, scans = np.random.default_rng(0), [hall.scan(place) for place in hall.between(10)]

    def turned(values: np.ndarray) -> np.ndarray:
        return (values * np.exp(rng.normal(size=(len(values), 1, 1)) + 7j * rng.random((len(values), 1, 1)))).astype(
            "F"
        )

    moved = located(model, [changed(scan, turned) for scan in scans])

    np.testing.assert_allclose(moved, located(model, scans), atol=0.002)


def test_surveyed_spots_are_recognised_on_another_day(model, hall):
    # Nearest neighbours average over several spots, and so are never exact.
    share = 0.6 if "knn" in model.experts[0].name else 0.3

    assert mean_error(model, hall, hall.spots) < share * guessing_the_centre(hall.spots)


def test_amplitudes_alone_are_located_on_a_survey_that_had_phase(model, hall):
    found = located(model, [changed(hall.scan(spot), np.abs) for spot in hall.spots])

    assert np.linalg.norm(found - hall.spots, axis=1).mean() < 0.5 * guessing_the_centre(hall.spots)


def test_an_unknown_shape_falls_back_on_its_rssi(model, hall):
    scans = [hall.scan(place) for place in hall.between(10)]

    found = located(model, [changed(scan, lambda values: values[..., :30]) for scan in scans])

    assert np.isfinite(found).all()
    np.testing.assert_array_equal(found, located(model, [Observation(scan.wifi) for scan in scans]))


@pytest.mark.parametrize("values", [np.ones((2, 3, 30), np.float32), np.zeros((2, 1, 64), np.float32)])
def test_an_unknown_shape_or_empty_packets_without_rssi_are_told_why_there_is_no_answer(model, values):
    scan = Observation({}, [Channel("ap1", values)])

    assert np.isnan(located(model, [scan])).all()
    assert "shape" in model.explain_miss([scan])


@pytest.mark.parametrize(
    ("method", "rssi", "visits", "share"), [("auto", True, 3, 0.65), ("auto", False, 1, 0.65), ("mkmmd", False, 2, 0.8)]
)
def test_a_scan_between_surveyed_spots_lands_between_them(method, rssi, visits, share):
    hall = Hall(rssi=rssi)
    model, places = trained(hall.survey(visits), method), hall.between()

    found = located(model, [hall.scan(place) for place in places])

    assert np.linalg.norm(found - places, axis=1).mean() < share * guessing_the_centre(places)
    assert np.median(np.linalg.norm(found[:, None] - hall.spots, axis=2).min(1)) > 0.2


def test_chips_of_different_shapes_share_a_site():
    hall = Hall(6, 3, rssi=False)

    def other_chip(scan: Observation) -> Observation:
        return changed(scan, lambda values: np.fft.fftshift(values, axes=2)[..., 4:60:2])

    second = [e._replace(observation=other_chip(e.observation), time_s=e.time_s + DAY_S) for e in hall.survey()]
    model, scans = trained(hall.survey() + second), [hall.scan(spot) for spot in hall.spots]

    for asked in (scans, [other_chip(scan) for scan in scans]):
        assert np.median(np.linalg.norm(located(model, asked) - hall.spots, axis=1)) < 0.1


def test_new_access_points_do_not_draw_scans_to_the_corner_that_has_reported_them():
    hall = Hall(16, 6, rssi=False)

    def today(place: np.ndarray) -> Observation:
        renamed = {f"ap{number}": f"new{number}" for number in range(4)}
        channels = hall.scan(place).channels
        return Observation({}, [replace(c, transmitter=renamed.get(c.transmitter, c.transmitter)) for c in channels])

    corner = [Entry(today(spot), 9 * DAY_S + 60 * n, *spot, period=1) for n, spot in enumerate(hall.spots[:24])]
    model, far = trained(hall.survey() + corner), hall.spots[50:]

    assert np.linalg.norm(located(model, [today(spot) for spot in far]) - far, axis=1).mean() < 2.5


def beacons(place: np.ndarray) -> dict[str, float]:
    return {f"beacon{x}": -40 - 30 * float(np.log10(1 + abs(place[0] - x))) for x in range(0, 13, 3)}


def test_signal_strengths_place_a_scan_where_nobody_has_surveyed_csi():
    hall = Hall(12, 2, rssi=False)

    def scan(place: np.ndarray, with_csi: bool) -> Observation:
        heard = hall.multipath.channel("ap", (0, 0), place, hall.rng)
        return Observation(beacons(place), [Channel("ap", heard.values)] if with_csi else ())

    model = trained(
        Entry(scan(spot, with_csi=spot[0] < 3), visit * DAY_S + 60 * number, *spot)
        for visit in range(2)
        for number, spot in enumerate(hall.spots)
    )
    far, near = hall.spots[hall.spots[:, 0] > 6], hall.spots[hall.spots[:, 0] < 3]

    assert np.abs(located(model, [scan(spot, True) for spot in far]) - far)[:, 0].mean() < 1
    # The beacons stand in a row, so only the CSI can tell y.
    assert np.abs(located(model, [scan(spot, True) for spot in near]) - near)[:, 1].mean() < 0.2


@pytest.mark.parametrize("method", ["auto", "mkmmd", "knn"])
@pytest.mark.parametrize("labels", [({"x": 0, "y": 0}, {"x": 3, "y": 0}), ({"zone": "desk"}, {"zone": "door"})])
def test_one_packet_at_each_of_two_places_is_enough(hall, method, labels):
    def scan(place: tuple[float, float]) -> Observation:
        return observe([], [], [replace(hall.multipath.channel("ap", (5, 5), place, hall.rng, packets=1), rssi=None)])

    places = (0, 0), (3, 0)
    model = trained([Entry(scan(p), 600 * p[0], **label) for p, label in zip(places, labels, strict=True)], method)

    beliefs = model.beliefs([[scan(place)] for place in places])

    for position, label in zip(model.positions(beliefs, top=1, version=1), labels, strict=True):
        assert position.zone == label.get("zone")
        assert position.x == pytest.approx(label.get("x"), abs=1)
