import numpy as np

from app.positioning.zones import Zones
from hereabouts.wire.sites import Zone


def test_places_that_are_asked_together_get_the_zones_that_each_gets_alone():
    rng = np.random.default_rng(0)
    zones = Zones(Zone(name=str(n), floor=n % 2, polygon=rng.uniform(0, 9, (3, 2)).tolist()) for n in range(20))
    places = rng.uniform(0, 9, (200, 2)).tolist()
    for floor in (0, 1, 2):
        assert zones.at_each(places, floor) == [zones.at(x, y, floor) for x, y in places]
    assert len(set(zones.at_each(places, 0))) > 5
