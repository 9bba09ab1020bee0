"""Simulated tags in the same building, on a site of their own whose map rests on the receivers' places alone."""

import numpy as np

from app.demo import sites
from app.simulation.office import ROOMS
from app.simulation.receivers import Receivers
from app.simulation.walker import Walker
from hereabouts import Client
from hereabouts.wire.sites import SiteChanges
from hereabouts.wire.tags import NamedTag

_SPEEDS_M_PER_S = {"sim-badge": 1.0, "sim-keys": 0.0, "sim-trolley": 0.5, "sim-watch": 1.0, "sim-wheelchair": 0.7}


def _address(number: int) -> str:
    """From the range that is set aside for documentation."""
    return f"00:00:5e:00:53:{number:02x}"


class Tags:
    """A few are enrolled. One more lies in each room, for the operator to find by listening."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._receivers = Receivers(rng)
        walkers = [Walker(ROOMS, speed, rng) for speed in _SPEEDS_M_PER_S.values()]
        walkers += (Walker([room], 0.0, rng) for room in ROOMS)
        self._carriers = {_address(number): walker for number, walker in enumerate(walkers)}

    def put_to_work(self, client: Client) -> None:
        """On the site that `sites.create` has laid out. It does not wait for the model."""
        client.change_site(sites.TAG_SITE, SiteChanges(auto_calibrate=True))
        client.replace_equipment(sites.TAG_SITE, self._receivers.equipment)
        enrolled = [NamedTag(device=name, addresses=[_address(number)]) for number, name in enumerate(_SPEEDS_M_PER_S)]
        client.put_tags(sites.TAG_SITE, enrolled)

    def step(self, client: Client, seconds: float) -> None:
        heard = (self._receivers.hear(address, each.advance(seconds)) for address, each in self._carriers.items())
        client.send_sightings(sites.TAG_SITE, [sighting for sightings in heard for sighting in sightings])
