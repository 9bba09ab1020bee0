"""Positions from listed equipment, and when to leave the answer to the survey."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Floats
from app.positioning.blending import softmax
from app.positioning.equipment.radio_map import RadioMap
from app.positioning.equipment.readings import UNHEARD_DBM
from app.positioning.observation import Observation, TransmitterId

# A usual transmitter is this loud a metre away, or louder, and fades by so much for each tenfold distance.
WIFI_AT_1_M_DBM, BLE_AT_1_M_DBM, FADING_DB = -50.0, -68.0, 30.0
# A scan that fits its likeliest cell badly is off by about this much for each nat.
MISFIT_M = 12.0
# The survey's say grows from nothing to all as this much of a scan's probability lies on well surveyed ground.
SURVEYED_FROM, SURVEYED_TO = 0.25, 0.8


class Located(NamedTuple):
    """For each scan."""

    probabilities: Floats  # scans × cells
    used: Floats  # readings
    doubt_m: Floats  # what its radius needs beyond the spread of its cells
    survey_say: Floats  # from 0 to 1
    excess_db: Floats  # over the map's levels, or NaN


@dataclass(frozen=True, eq=False)
class EquipmentMap:
    wifi: RadioMap
    ble: RadioMap
    priors: Floats  # for each cell: the log of how likely someone is to be there
    surveyed: Floats  # for each cell, from 0 to 1: whether the survey is dense enough there to do better

    @property
    def transmitters(self) -> list[TransmitterId]:
        wifi, ble = self.wifi.radios.addresses, self.ble.radios.addresses
        return [TransmitterId("wifi", address) for address in wifi] + [TransmitterId("ble", address) for address in ble]

    def locate(self, scans: Sequence[Observation]) -> Located:
        scores, read = np.tile(self.priors, (len(scans), 1)), []
        used, loudest_db = np.zeros(len(scans), np.float32), np.full(len(scans), UNHEARD_DBM, np.float32)
        for radio_map, levels, at_1_m_dbm in (
            (self.wifi, [scan.wifi for scan in scans], WIFI_AT_1_M_DBM),
            (self.ble, [scan.ble for scan in scans], BLE_AT_1_M_DBM),
        ):
            if any(levels):
                readings = radio_map.radios.readings(levels)
                read.append((radio_map, readings))
                scores += radio_map.scores(readings)
                for row in (row for row, scan in enumerate(scans) if scan.offline and levels[row]):
                    scores[row] += radio_map.for_silence_of(scans[row].offline)
                used += readings.heard.sum(axis=1)
                loudest_db = np.maximum(loudest_db, readings.dbm.max(axis=1) - at_1_m_dbm)
        probabilities = softmax(scores)
        say = (probabilities @ self.surveyed - SURVEYED_FROM) / (SURVEYED_TO - SURVEYED_FROM)
        best, misfit, excess_db = scores.argmax(axis=1), 0 * used, np.full(len(scans), np.nan)
        for radio_map, readings in read:
            misfit += radio_map.misfits(readings, best)
            excess_db = np.fmax(excess_db, radio_map.excess_db(readings, best))
        # A scan whose loudest transmitter is faint is far from all of them, in any direction.
        remote_m = 10 ** (-loudest_db * (used > 0) / FADING_DB)
        return Located(probabilities, used, np.hypot(MISFIT_M * misfit, remote_m), say.clip(0, 1), excess_db)
