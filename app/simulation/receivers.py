"""What fixed Bluetooth receivers hear in the simulated office. It backs no claim of accuracy."""

import numpy as np

from app.simulation.office import ROOMS, Spot
from app.simulation.radio import AccessPoint, measure
from hereabouts.wire.equipment import Equipment
from hereabouts.wire.sightings import Sighting

# A tag sends this much more quietly than an access point. The way to a receiver loses the same in both directions.
_TAG_GAIN_DB = -14.0
_RECEIVER_SPREAD_DB = 2.0


class Receivers:
    """One in the middle of each room, each with a gain of its own."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._radios = {
            f"sim-{room.name.lower().replace(' ', '-')}": AccessPoint(
                number, room.centre, gain_db=rng.normal(_TAG_GAIN_DB, _RECEIVER_SPREAD_DB)
            )
            for number, room in enumerate(ROOMS)
        }

    @property
    def equipment(self) -> list[Equipment]:
        return [Equipment(id=name, **radio.spot._asdict()) for name, radio in self._radios.items()]

    def hear(self, address: str, spot: Spot) -> list[Sighting]:
        levels = {name: measure(radio.level_at(spot), self._rng) for name, radio in self._radios.items()}
        return [Sighting(name, address, dbm) for name, dbm in levels.items() if dbm is not None]
