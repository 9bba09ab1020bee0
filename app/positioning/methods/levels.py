"""Signal strength as features: one column for each transmitter."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat

import numpy as np

from app.positioning.arrays import Floats
from app.positioning.methods.parts import Features
from app.positioning.observation import Observation, TransmitterColumns, TransmitterId

# About the faintest signal that phones report, so that "barely heard" lies next to "not heard".
SILENCE_DBM = -98.0
# A loud transmitter is this far above silence. It keeps features near 1.
SPAN_DB = 33.0
# Whatever is heard at all still counts for this much.
LEAST_DB = 1.0


def loudness(dbm: Floats, silence_dbm: float = SILENCE_DBM) -> Floats:
    return np.asarray(np.maximum(dbm - silence_dbm, LEAST_DB) / SPAN_DB)


@dataclass(frozen=True, eq=False)
class LevelEncoder:
    transmitters: tuple[TransmitterId, ...]
    silence_dbm: float = SILENCE_DBM

    @cached_property
    def columns(self) -> TransmitterColumns:
        return TransmitterColumns(self.transmitters)

    def is_like(self, other: object) -> bool:
        return type(other) is LevelEncoder and (other.transmitters, other.silence_dbm) == (
            self.transmitters,
            self.silence_dbm,
        )

    def encode(self, scans: Sequence[Observation]) -> Features:
        width = len(self.transmitters)
        # Unknown transmitters all fall on one more number after the last row.
        flat, known = np.zeros(len(scans) * width + 1, np.float32), self.columns
        for levels, columns in ([scan.wifi for scan in scans], known.wifi), ([scan.ble for scan in scans], known.ble):
            if columns and (total := sum(counts := list(map(len, levels)))):
                places = np.fromiter(map(columns.get, chain.from_iterable(levels), repeat(flat.size)), np.intp, total)
                places += np.arange(0, flat.size - 1, width).repeat(counts)
                dbm = np.fromiter(chain.from_iterable(map(dict.values, levels)), np.float32, total)
                flat.put(places, loudness(dbm, self.silence_dbm), mode="clip")
        values = flat[:-1].reshape(len(scans), width)
        return Features(values, np.vecdot(values, values) > 0)
