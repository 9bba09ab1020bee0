"""Which radios a site's scans hear, and their readings."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.equipment.radios import radio_of, same_radio
from app.positioning.equipment.readings import Radios, Readings
from app.positioning.methods.levels import loudness
from app.positioning.observation import Technology
from app.positioning.sparse import unit_rows, with_data
from app.positioning.survey import Survey
from workers.training.equipment.mounts import Mounts

MIN_HEARINGS = 5
MAX_UNLISTED = 1_000
# The addresses of one radio rise and fall together. With a smaller cosine over the scans, they hang apart.
LEAST_COSINE = 0.8


@dataclass(frozen=True, eq=False)
class Listening:
    """Of one technology."""

    radios: Radios
    mounts: Ints  # the number in the list of each listed radio
    siblings: dict[str, str]  # the listed address of each that was heard
    rows: Ints  # the reports that hear any of the radios
    readings: Readings

    @classmethod
    def of(cls, technology: Technology, mounts: Mounts, survey: Survey) -> Self:
        hearings = np.bincount(survey.levels.indices, minlength=len(survey.transmitters))
        most_heard = np.argsort(-hearings, kind="stable")[: np.count_nonzero(hearings)].tolist()
        heard = {survey.transmitters[column]: column for column in most_heard}
        columns = {address: column for (kind, address), column in heard.items() if kind == technology}
        # Once scans of this technology hear some of the list, what they hear only in other ways is of another kind.
        other = {address for _, address in heard}.union(survey.anchors).difference(columns)
        sorted_out = not columns.keys().isdisjoint(mounts.ids)
        listed = [number for number, name in enumerate(mounts.ids) if not (sorted_out and name in other)]
        numbers = {mounts.ids[mount]: number for number, mount in enumerate(listed)}
        # Beacons of one batch have neighbouring addresses, and hang apart.
        has_siblings = technology == "wifi"
        with_siblings = tuple(name for name in mounts.with_siblings if has_siblings and name in numbers)
        series, siblings, count = {radio_of(name): name for name in with_siblings}, {}, len(listed)
        profiles = unit_rows(with_data(survey.levels, loudness(survey.levels.data) ** 2).T.tocsr())

        def apart(a: str, b: str) -> bool:
            judged = b in columns and min(hearings[columns[a]], hearings[columns[b]]) >= 2 * MIN_HEARINGS
            return bool(judged and (profiles[[columns[a]]] * profiles[[columns[b]]]).sum() < LEAST_COSINE)

        for address in (each for each in columns if each not in numbers):
            first = series.get(radio_of(address))
            if first and same_radio(first, address) and not apart(address, first):
                numbers[address] = numbers[first]
                if numbers[first] < len(listed):
                    siblings[address] = first
            elif hearings[columns[address]] >= MIN_HEARINGS and count < len(listed) + MAX_UNLISTED:
                numbers[address], count = count, count + 1
                if has_siblings:
                    series.setdefault(radio_of(address), address)
        radios = Radios(tuple(numbers), np.array(list(numbers.values()), np.int32), len(listed), with_siblings)
        scans = map(survey.observation, range(len(survey)))
        readings = radios.readings([scan.wifi if technology == "wifi" else scan.ble for scan in scans])
        rows = np.flatnonzero(readings.heard.any(axis=1))
        return cls(radios, np.array(listed), siblings, rows, readings.take(rows))

    @property
    def count(self) -> int:
        return int(self.radios.numbers.max()) + 1

    def flat(self, listed: Bools | None = None) -> tuple[Ints, Ints, Floats]:
        """Each reading's scan, radio and level: of all radios, or only of some `listed` ones."""
        wanted = True if listed is None else np.isin(self.readings.radios, np.flatnonzero(listed))
        scan, slot = np.nonzero(self.readings.heard * wanted)
        return scan, self.readings.radios[scan, slot], self.readings.dbm[scan, slot]
