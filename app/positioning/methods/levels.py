"""Signal strength as features: one column for each transmitter."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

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
        counts = [len(scan.wifi) + len(scan.ble) for scan in scans]
        total, unknown = sum(counts), self.columns.unknown
        columns = np.fromiter(chain.from_iterable(map(self.columns.of, scans)), np.intp, total)
        dbm = np.fromiter(chain.from_iterable(map(Observation.dbm, scans)), np.float32, total)
        padded = np.zeros((len(scans), unknown + 1), np.float32)
        padded[np.arange(len(scans)).repeat(counts), columns] = loudness(dbm, self.silence_dbm)
        values = np.ascontiguousarray(padded[:, :unknown])
        return Features(values, np.vecdot(values, values) > 0)
