"""Scans as the levels of numbered radios."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.equipment.radios import Siblings

# Of the listed radios, and again of the others, a scan's loudest so many tell nearly all.
MAX_READINGS = 20
UNHEARD_DBM = -999.0
# It takes this many to fix a place.
ENOUGH_RADIOS = 3
# The listed radios are no guide to a scan as an unlisted one comes to be this much louder.
UNLISTED_LEAD_DB = 8.0, 18.0


class Readings(NamedTuple):
    """scans × a few. A scan with fewer is filled up with radio 0 at `UNHEARD_DBM`."""

    radios: Ints
    dbm: Floats

    @property
    def heard(self) -> Floats:
        return (self.dbm > UNHEARD_DBM).astype(np.float32)

    def take(self, rows: Ints | slice) -> "Readings":
        return Readings(self.radios[rows], self.dbm[rows])


@dataclass(frozen=True, eq=False)
class Radios:
    """The first `listed` radios are equipment."""

    addresses: tuple[str, ...]
    numbers: Ints  # each address's radio
    listed: int
    with_siblings: tuple[str, ...]  # those that stand for their unknown siblings too

    def readings(self, scans: Sequence[Mapping[str, float]]) -> Readings:
        rows = list(map(self._loudest, scans))
        width = max([1, *map(len, rows)])
        filled = [row + [(0, UNHEARD_DBM)] * (width - len(row)) for row in rows]
        table = np.array(filled, np.float32).reshape(-1, width, 2)
        return Readings(table[..., 0].astype(np.intp), table[..., 1])

    def loudest_listed_dbm(self, readings: Readings) -> Floats:
        return np.asarray(readings.dbm.max(axis=1, initial=UNHEARD_DBM, where=readings.radios < self.listed))

    def off_list(self, readings: Readings) -> Floats:
        """From 0 to 1 for each scan: how plainly it is from a part of the site that the list leaves out."""
        heard, unlisted = readings.heard.sum(axis=1), (readings.radios >= self.listed).sum(axis=1)
        outnumbered = (heard == unlisted) | ((heard - unlisted < ENOUGH_RADIOS) & (unlisted >= ENOUGH_RADIOS))
        lead_db = readings.dbm.max(axis=1) - self.loudest_listed_dbm(readings)
        return np.asarray(np.maximum(np.interp(lead_db, UNLISTED_LEAD_DB, (0, 1)), outnumbered))

    def listed_among(self, addresses: Iterable[str]) -> list[int]:
        return [number for each in addresses if (number := self._numbers.get(each, self.listed)) < self.listed]

    def _loudest(self, scan: Mapping[str, float]) -> list[tuple[int, float]]:
        """A radio that is heard under several addresses counts once."""
        known, found = self._numbers, (dict[int, float](), dict[int, float]())
        for address, dbm in sorted(scan.items(), key=itemgetter(1), reverse=True):
            if name := address if address in known else self._siblings.of(address):
                found[known[name] >= self.listed].setdefault(known[name], dbm)
        return [reading for each in found for reading in islice(each.items(), MAX_READINGS)]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.addresses, self.numbers.tolist(), strict=True))

    @cached_property
    def _siblings(self) -> Siblings:
        return Siblings(self.with_siblings)
