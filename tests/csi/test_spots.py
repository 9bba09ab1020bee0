import numpy as np
import pytest

from app.positioning.geometry import Geometry
from app.positioning.observation import Observation
from app.positioning.survey import Survey
from tests.csi.building import Hall, trained
from workers.training.calibration import calibrate


@pytest.fixture(scope="module")
def hall():
    return Hall(8, 4, phase=True)


@pytest.fixture(scope="module", params=["auto", "mkmmd"])
def model(request, hall):
    return trained(hall.survey(visits=3), request.param)


def answers(model, bursts, places):
    """The errors and the radii."""
    positions = model.positions(model.beliefs(bursts), top=1, version=1)
    found = np.array([(each.x, each.y, each.accuracy_m) for each in positions])
    return np.linalg.norm(found[:, :2] - places, axis=1), found[:, 2]


@pytest.mark.parametrize("scans", [1, 2])
def test_a_recognised_spot_gets_a_small_radius_that_holds(model, hall, scans):
    bursts = [[hall.scan(spot, drift=0.1) for _ in range(scans)] for spot in hall.spots]

    error_m, radius_m = answers(model, bursts, hall.spots)

    assert np.median(radius_m) < 0.15
    assert np.mean(error_m <= radius_m) > 0.68


def test_a_scan_between_spots_keeps_a_wide_radius_but_no_wider_than_it_needs(model, hall):
    places = hall.between(100)

    error_m, radius_m = answers(model, [[hall.scan(place)] for place in places], places)

    assert np.median(radius_m) > 0.7
    assert 0.55 <= np.mean(error_m <= radius_m) <= 0.82


def test_a_scan_without_csi_keeps_a_wide_radius_beside_one_that_is_recognised(model, hall):
    scan = hall.scan(hall.spots[5])

    _, (with_csi, without) = answers(model, [[scan], [Observation(scan.wifi)]], hall.spots[[5, 5]])

    assert without >= round(model.radius.base_m, 2) > 2 * with_csi


def test_spots_that_share_a_cell_get_a_radius_that_reaches_them(hall):
    model = calibrate(Survey.of(hall.survey(visits=2)), Geometry(2.0), "auto", None, lambda *_: None).model

    error_m, radius_m = answers(model, [[hall.scan(spot)] for spot in hall.spots], hall.spots)

    assert np.median(error_m) > 0.5
    assert np.mean(error_m <= radius_m) > 0.68
