from datetime import UTC, datetime
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist

from app.positioning.geometry import Geometry
from app.positioning.survey_advice import unsurveyed_spots
from hereabouts.wire.cells import Cell
from hereabouts.wire.equipment import Equipment

# Two floors in the shape of an L.
PLACES = [(x, y) for x, y in product(range(0, 81, 10), repeat=2) if min(x, y) <= 10]
LISTED = tuple(Equipment(id=f"{x} {y} {floor}", x=x, y=y, floor=floor) for x, y in PLACES for floor in (0, 1))
GEOMETRY = Geometry(1.2, equipment=LISTED)


def cells(places, floor):
    return [Cell(x=x, y=y, floor=floor, reports=5, updated=datetime.now(UTC)) for x, y in places]


def test_ten_spots_lie_in_the_building_and_spread_over_every_floor():
    spots = unsurveyed_spots(GEOMETRY, [], 10)
    assert (len(spots), max(min(spot.x, spot.y) for spot in spots) <= 15) == (10, True)
    for floor in (0, 1):
        assert cdist(PLACES, [(spot.x, spot.y) for spot in spots if spot.floor == floor]).min(axis=1).max() < 25


def test_they_keep_away_from_what_is_surveyed_and_run_out():
    surveyed = cells(product(range(0, 81, 3), repeat=2), 0)
    assert {spot.floor for spot in unsurveyed_spots(GEOMETRY, surveyed, 10)} == {1}
    surveyed += cells(product(range(0, 81, 3), range(0, 30, 3)), 1)
    assert np.min([spot.y for spot in unsurveyed_spots(GEOMETRY, surveyed, 10)]) > 30
    surveyed += cells(product(range(0, 30, 3), range(0, 81, 3)), 1)
    assert unsurveyed_spots(GEOMETRY, surveyed, 10) == unsurveyed_spots(Geometry(1.2), [], 10) == []
