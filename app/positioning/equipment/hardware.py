"""What equipment and ranges add to the beliefs that fingerprints give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot, isnan

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.beliefs import Beliefs, Fix, Radius
from app.positioning.cells import Cells
from app.positioning.equipment.equipment_map import EquipmentMap, Located
from app.positioning.equipment.range_map import RangeMap
from app.positioning.equipment.readings import ENOUGH_RADIOS
from app.positioning.observation import Observation, TransmitterId

# accuracy_m = hypot(base, gain · spread, …): these hold about 68% of the errors in most buildings.
EQUIPMENT_BASE_M, EQUIPMENT_GAIN = 1.0, 0.75
RANGING_BASE_M, RANGING_GAIN, MISFIT_GAIN = 0.03, 1.1, 3.0
# CSI has recognised a spot if that has cut the radius's base to this share.
RECOGNISED_SHARE = 0.7
# Beside n ranges, fingerprints count for 1 / n, as they share the walls' errors. Equipment gets this much of that.
EQUIPMENT_SAY = 0.5
# Neither can make any cell less likely than this share of an even guess.
DOUBT = 0.005


@dataclass(frozen=True, eq=False)
class Hardware:
    cells: Cells  # the surveyed ones, and those around the equipment
    surveyed: Ints  # the number here of each cell that the experts score
    equipment: EquipmentMap | None
    ranging: RangeMap | None

    @property
    def transmitters(self) -> list[TransmitterId]:
        return self.equipment.transmitters if self.equipment else []

    def refine(self, beliefs: Beliefs, scans: Sequence[Observation], radius: Radius) -> Beliefs:
        """`beliefs` are the experts', over their own cells, and `radius` is theirs too."""
        if len(self.surveyed) < len(self.cells):
            widened = np.zeros((len(scans), len(self.cells)), np.float32)
            widened[:, self.surveyed] = beliefs.probabilities
            beliefs = replace(beliefs, probabilities=widened)
        survey_say = (beliefs.trust > 0).astype(np.float32)
        if self.equipment:
            beliefs, survey_say = self._with_equipment(self.equipment, beliefs, scans, radius, survey_say)
        if self.ranging and any(scan.ranges for scan in scans):
            beliefs = self._with_ranges(self.ranging, beliefs, scans, survey_say)
        return beliefs

    def _with_equipment(
        self, equipment: EquipmentMap, beliefs: Beliefs, scans: Sequence[Observation], radius: Radius, say: Floats
    ) -> tuple[Beliefs, Floats]:
        """A mixture: the survey answers on its own ground, and the equipment beyond it."""
        located = equipment.locate(scans, beliefs.probabilities)
        beliefs = replace(beliefs, excess_db=[None if isnan(each) else each for each in located.excess_db.tolist()])
        say = np.where(located.used > 0, say * self._survey_say(beliefs, scans, radius, located), say).astype(
            np.float32
        )
        helped = (located.used > 0) & (say < 1)
        if not helped.any():
            return beliefs, say
        probabilities = located.probabilities + say[:, None] * (beliefs.probabilities - located.probabilities)
        _, _, places, spreads = self.cells.estimate(probabilities)
        fixes, outside = list(beliefs.fixes), list(beliefs.outside)
        for row in np.flatnonzero(helped).tolist():
            spread_m, share = float(spreads[row]), float(say[row])
            alone_m = hypot(EQUIPMENT_BASE_M, EQUIPMENT_GAIN * spread_m, located.doubt_m[row])
            accuracy_m = alone_m + share * (hypot(beliefs.base_m[row], radius.gain * spread_m) - alone_m)
            fixes[row], outside[row] = Fix(float(places[row, 0]), float(places[row, 1]), accuracy_m), False
        # Beyond the survey, it is no wonder that the loudest transmitters belong to none of its cells.
        contradicted = [each and not helped[row] for row, each in enumerate(beliefs.contradicted)]
        mixed = replace(
            beliefs,
            probabilities=probabilities,
            known=np.maximum(beliefs.known, located.used),
            trust=np.where(helped, 1 + say * (beliefs.trust - 1), beliefs.trust),
            outside=outside,
            fixes=fixes,
            contradicted=contradicted,
        )
        return mixed, say

    def _survey_say(self, beliefs: Beliefs, scans: Sequence[Observation], radius: Radius, located: Located) -> Floats:
        say, placed = located.survey_say, self.cells.placed
        if not placed[-1]:
            # Nothing says where a room lies that is known only by name, so no place can contradict it.
            say = np.maximum(
                say, ~placed[beliefs.probabilities.argmax(axis=1)] & (located.probabilities @ placed > 0.5)
            )
        # Fingerprints take a receiver that is offline for one that is far.
        mapped = [not (outside or scan.offline) for outside, scan in zip(beliefs.outside, scans, strict=True)]
        # And they have never seen a scan as thin as that of a faint tag, which only its own room's receiver hears.
        usual = located.used >= np.minimum(beliefs.expected - 0.5, ENOUGH_RADIOS)
        recognised = np.less(beliefs.base_m, RECOGNISED_SHARE * radius.base_m)
        return np.asarray(np.maximum(say * (mapped & usual), np.maximum(located.off_list, recognised)))

    def _with_ranges(self, ranging: RangeMap, beliefs: Beliefs, scans: Sequence[Observation], say: Floats) -> Beliefs:
        """A product: ranges are evidence of their own."""
        usable = {row: found for row, scan in enumerate(scans) if (found := ranging.usable(scan))}
        if not usable:
            return beliefs
        rows = np.array(list(usable))
        counts = np.array([len(found) for found in usable.values()], np.float32)
        weight = np.sign(beliefs.trust[rows]) * (EQUIPMENT_SAY + (1 - EQUIPMENT_SAY) * say[rows]) / counts
        evidence = weight[:, None] * np.log(beliefs.probabilities[rows] + np.float32(DOUBT / len(self.cells)))
        if ranging.heard:
            evidence += ranging.by_levels([scans[row] for row in usable])
        ranged = ranging.locate(ranging.ranges(list(usable.values())), evidence)
        beliefs.probabilities[rows] = ranged.probabilities
        fixes, outside = list(beliefs.fixes), list(beliefs.outside)
        for row, place, spread_m, misfit_m in zip(usable, *(each.tolist() for each in ranged[1:]), strict=True):
            accuracy_m = hypot(RANGING_BASE_M, RANGING_GAIN * spread_m, MISFIT_GAIN * misfit_m)
            fixes[row], outside[row], beliefs.trust[row] = Fix(place.real, place.imag, accuracy_m), False, 1
            if not beliefs.heard[row]:  # a tag that only ranges misses nothing
                beliefs.heard[row] = beliefs.known[row] = beliefs.expected[row] = len(usable[row])
        return replace(beliefs, outside=outside, fixes=fixes)
