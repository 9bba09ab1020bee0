"""Positions from listed equipment, and when to leave the answer to the survey."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Floats
from app.positioning.blending import softmax
from app.positioning.equipment.radio_map import RadioMap
from app.positioning.equipment.readings import Readings
from app.positioning.footprint import OUTSIDE_RADIUS_M
from app.positioning.observation import Observation, TransmitterId

# A usual transmitter is this loud a metre away, or louder, and fades by so much for each tenfold distance.
WIFI_AT_1_M_DBM, BLE_AT_1_M_DBM, FADING_DB = -50.0, -68.0, 30.0
# Whatever a scan hears loudest is about this far away. A listed radio that is fainter than that is further.
NEAREST_M = 6.0
# A scan that fits its likeliest cell badly is off by about this much for each nat.
MISFIT_M = 12.0
# The survey's say grows from nothing to all as this much of a scan's probability lies on well surveyed ground,
SURVEYED_SHARES = 0.25, 0.8
# or as the survey's answer fits the equipment this well, beside the equipment's own.
PLAUSIBLE_SHARES = 0.1, 0.4


class Located(NamedTuple):
    """For each scan."""

    probabilities: Floats  # scans × cells
    used: Floats  # readings
    doubt_m: Floats  # what its radius needs beyond the spread of its cells
    survey_say: Floats  # from 0 to 1
    off_list: Floats  # from 0 to 1: it is from a part of the site that the list leaves out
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

    def locate(self, scans: Sequence[Observation], by_survey: Floats) -> Located:
        """`by_survey` is scans × cells: the probabilities that fingerprints give."""
        scores, read = np.tile(self.priors, (len(scans), 1)), []
        for radio_map, levels, at_1_m_dbm in (
            (self.wifi, [scan.wifi for scan in scans], WIFI_AT_1_M_DBM),
            (self.ble, [scan.ble for scan in scans], BLE_AT_1_M_DBM),
        ):
            if any(levels):
                readings = radio_map.radios.readings(levels)
                read.append((radio_map, readings, _remote_m(radio_map, readings, levels, at_1_m_dbm)))
                scores += radio_map.scores(readings)
                for row in (row for row, scan in enumerate(scans) if scan.offline and levels[row]):
                    scores[row] += radio_map.for_silence_of(scans[row].offline, readings.take(slice(row, row + 1)))

        probabilities, best = softmax(scores), scores.argmax(axis=1)
        used, misfit, off_list, remote_m, excess_db = np.array(
            [[0, 0, 1, OUTSIDE_RADIUS_M, np.nan]] * len(scans), np.float32
        ).T
        for radio_map, readings, own_remote_m in read:
            used += readings.heard.sum(axis=1)
            misfit += radio_map.misfits(readings, best)
            off_list = np.minimum(off_list, radio_map.radios.off_list(readings))
            remote_m = np.minimum(remote_m, own_remote_m)
            excess_db = np.fmax(excess_db, radio_map.excess_db(readings, best))
        doubt_m, say = np.hypot(MISFIT_M * misfit, remote_m), self._survey_say(probabilities, by_survey)
        return Located(probabilities, used, doubt_m, say, off_list, excess_db)

    def _survey_say(self, probabilities: Floats, by_survey: Floats) -> Floats:
        if not self._has_survey:
            return np.zeros(len(probabilities))
        ours, theirs = (np.interp(each @ self.surveyed, SURVEYED_SHARES, (0, 1)) for each in (probabilities, by_survey))
        # A few listed radios leave so much ground open that little of it is surveyed. That must not overrule a survey.
        likelihoods = probabilities * self._inverse_priors
        fit = np.vecdot(likelihoods, by_survey) / np.vecdot(likelihoods, probabilities)
        return np.asarray(np.maximum(ours, theirs * np.interp(fit, PLAUSIBLE_SHARES, (0, 1))))

    @cached_property
    def _has_survey(self) -> bool:
        return bool(self.surveyed.any())

    @cached_property
    def _inverse_priors(self) -> Floats:
        return np.exp(-self.priors)


def _remote_m(
    radio_map: RadioMap, readings: Readings, levels: Sequence[Mapping[str, float]], at_1_m_dbm: float
) -> Floats:
    """How far the nearest listed radio is at least, in any direction."""
    loudest_dbm = np.array([max(each.values(), default=0.0) for each in levels])
    listed_dbm = radio_map.radios.loudest_listed_dbm(readings).astype(float)
    by_itself_m, beside_others = (
        10 ** ((at_1_m_dbm - listed_dbm) / FADING_DB),
        10 ** ((loudest_dbm - listed_dbm) / FADING_DB),
    )
    return np.asarray(np.maximum(by_itself_m, NEAREST_M * (beside_others - 1)))
