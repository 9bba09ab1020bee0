"""Where a transmitter probably hangs, going by where it is loudest."""

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.equipment.radios import radio_of, same_radio
from app.positioning.sparse import row_numbers
from app.positioning.survey import Survey
from hereabouts.wire.records import BEACON_MARK, TransmitterPlace

# A reading this much below a transmitter's loudest has a tenth of the say in its place.
TENFOLD_DB = 10.0
# One that is never this loud hangs outside the surveyed ground, in a direction that is hard to tell.
NEAR_DBM = -75.0
MIN_HEARINGS, MAX_SHOWN = 3, 1_000


def peaks_dbm(transmitter: Ints, dbm: Floats, count: int) -> Floats:
    peaks = np.full(count, -np.inf, dbm.dtype)  # `at` is many times slower between two types
    np.maximum.at(peaks, transmitter, dbm)
    return peaks


def loudest_places(transmitter: Ints, dbm: Floats, places: Floats, floor: Ints, count: int) -> tuple[Floats, Ints]:
    """From readings and where each was taken: the power-weighted mean on the loudest one's floor, or NaN."""
    below_db = peaks_dbm(transmitter, dbm, count)[transmitter] - dbm
    found_floor = np.zeros(count, np.int64)
    found_floor[transmitter[below_db == 0]] = floor[below_db == 0]
    weight = 10 ** (-below_db / TENFOLD_DB) * (floor == found_floor[transmitter])
    totals = np.bincount(transmitter, weight, count)[:, None]
    sums = np.column_stack([np.bincount(transmitter, weight * axis, count) for axis in places.T])
    return np.divide(sums, totals, out=np.full((count, 2), np.nan), where=totals > 0), found_floor


def inferred_places(survey: Survey, known: set[str]) -> list[TransmitterPlace]:
    """Of the loudest transmitters in the located reports, but for the `known` addresses."""
    located, count = survey.take(survey.placed), len(survey.transmitters)
    row, column, dbm = row_numbers(located.levels), located.levels.indices, located.levels.data
    places, floor = loudest_places(column, dbm, located.places[row], located.floor[row], count)
    peaks = np.where(np.bincount(column, minlength=count) >= MIN_HEARINGS, peaks_dbm(column, dbm, count), -np.inf)
    found, shown = [], dict[str, str]()
    for number in np.argsort(-peaks, kind="stable")[: np.count_nonzero(peaks >= NEAR_DBM)]:
        technology, address = survey.transmitters[number]
        # An access point's loudest address stands for its siblings.
        first = shown.setdefault(radio_of(address), address) if technology == "wifi" else address
        if address not in known and (first == address or not same_radio(first, address)):
            (x, y), name = places[number].round(1).tolist(), BEACON_MARK * (technology == "ble") + address
            found.append(TransmitterPlace(id=name, how="inferred", x=x, y=y, floor=int(floor[number])))
    return found[:MAX_SHOWN]
