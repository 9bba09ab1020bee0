"""A site's reports as columns: what calibration learns from."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from itertools import starmap
from typing import NamedTuple, Self, TypeVar

import numpy as np
import scipy  # it loads `sparse` on first use, which spares 15 MB in a process that only locates

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.observation import Channel, Observation, Technology, TransmitterId, WifiBand, wifi_band

NONE = -1
# Zero means "not heard" in a sparse matrix, so no reading may be zero.
_LOUDEST_DBM, _SHORTEST_M = -1.0, 1e-3

_Name = TypeVar("_Name")


class Source(NamedTuple):
    """Who sent a report. However much one source sends, it is one witness."""

    key: str
    device: str | None


class Standing(IntEnum):
    """What calibrations have made of a report so far."""

    UNJUDGED = 0
    ESTABLISHED = 1
    HELD = 2
    ACCEPTED = 3  # by an admin, and so beyond doubt


class Entry(NamedTuple):
    """One report. It has a place (`x`, `y`, `floor`), or only a `zone`, or neither."""

    observation: Observation
    time_s: float
    x: float | None = None
    y: float | None = None
    floor: int = 0
    accuracy_m: float | None = None
    zone: str | None = None
    device: str | None = None
    walk: int | None = None
    period: int = 0
    key: str = ""
    standing: Standing = Standing.UNJUDGED
    received_s: float | None = None  # None where the time is part of an imported file, and owes nothing to a live clock


@dataclass(frozen=True)
class Survey:
    """One row for each report, in order of arrival. NaN and `NONE` stand for what a report did not say."""

    transmitters: tuple[TransmitterId, ...]
    bands: Mapping[TransmitterId, WifiBand]  # of those whose readings gave a frequency
    zones: tuple[str, ...]
    sources: tuple[Source, ...]
    levels: "scipy.sparse.csr_array"  # reports × transmitters, in dBm
    channels: list[Sequence[Channel]]
    anchors: tuple[str, ...]
    ranges: "scipy.sparse.csr_array"  # reports × anchors, in metres
    time_s: Floats
    places: Floats  # reports × (x, y)
    floor: Ints
    accuracy_m: Floats
    zone: Ints  # into `zones`, for a report that gave a name and no place
    source: Ints  # into `sources`
    walk: Ints  # equal for the scans of one walk
    period: Ints  # how many calibrations had begun when the report arrived
    standing: Ints
    received_s: Floats

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Self:
        """Reads `entries` once and keeps only the columns, so a large site never stands in memory as objects."""
        transmitters: list[TransmitterId] = []
        wifi, ble = _Columns("wifi", transmitters), _Columns("ble", transmitters)
        zones, sources, frequencies = _Numbering[str](), _Numbering[tuple[str, str | None]](), dict[str, int]()
        columns, readings, row_ends = array("i"), array("f"), array("q", [0])
        measures, labels = array("d"), array("i")
        anchors, anchor_columns, distances, range_ends = _Numbering[str](), array("i"), array("f"), array("i", [0])
        channels = []
        for (
            observation,
            time_s,
            x,
            y,
            floor,
            accuracy_m,
            zone,
            device,
            walk,
            period,
            key,
            standing,
            received_s,
        ) in entries:
            columns.fromlist([*map(wifi.__getitem__, observation.wifi), *map(ble.__getitem__, observation.ble)])
            readings.fromlist([*observation.dbm()])
            frequencies.update(observation.frequency_mhz)
            row_ends.append(len(columns))
            channels.append(observation.channels)
            if observation.ranges:
                anchor_columns.extend(map(anchors.__getitem__, observation.ranges))
                distances.extend(distance_m or _SHORTEST_M for distance_m in observation.ranges.values())
            range_ends.append(len(distances))
            measures.fromlist([np.nan if value is None else value for value in (time_s, x, y, accuracy_m, received_s)])
            zone_number = NONE if zone is None or x is not None else zones[zone]
            labels.extend((floor, zone_number, sources[key, device], NONE if walk is None else walk, period, standing))

        dbm = np.minimum(np.asarray(readings), np.float32(_LOUDEST_DBM))
        layout = np.asarray(columns), np.asarray(row_ends, dtype=np.int32)
        measured, labelled = np.asarray(measures).reshape(-1, 5), np.asarray(labels).reshape(-1, 6)
        return cls(
            transmitters=tuple(transmitters),
            bands={TransmitterId("wifi", address): wifi_band(mhz) for address, mhz in frequencies.items()},
            zones=tuple(zones),
            sources=tuple(starmap(Source, sources)),
            levels=scipy.sparse.csr_array((dbm, *layout), shape=(len(channels), len(transmitters))),
            channels=channels,
            anchors=tuple(anchors),
            ranges=scipy.sparse.csr_array(
                tuple(map(np.asarray, (distances, anchor_columns, range_ends))), shape=(len(channels), len(anchors))
            ),
            time_s=measured[:, 0],
            places=measured[:, 1:3],
            accuracy_m=measured[:, 3],
            floor=labelled[:, 0],
            zone=labelled[:, 1],
            source=labelled[:, 2],
            walk=labelled[:, 3],
            period=labelled[:, 4],
            standing=labelled[:, 5],
            received_s=measured[:, 4],
        )

    def __len__(self) -> int:
        return len(self.time_s)

    @property
    def placed(self) -> Bools:
        return ~np.isnan(self.places[:, 0])

    @property
    def labelled(self) -> Bools:
        return self.placed | np.not_equal(self.zone, NONE)

    @property
    def fingerprinted(self) -> Bools:
        """Whether each report has levels or CSI."""
        return np.asarray((np.diff(self.levels.indptr) > 0) | np.array([bool(each) for each in self.channels], bool))

    @property
    def ranged(self) -> Bools:
        return np.asarray(np.diff(self.ranges.indptr) > 0)

    def take(self, rows: Ints | Bools) -> Self:
        """Some of the reports. Transmitters, zones and sources keep their numbers."""
        chosen = np.arange(len(self))[rows]
        arrays = {
            field.name: column[chosen]
            for field in fields(self)
            if isinstance(column := getattr(self, field.name), np.ndarray | scipy.sparse.csr_array)
        }
        return replace(self, channels=[self.channels[row] for row in chosen.tolist()], **arrays)  # type: ignore[arg-type]

    def observation(self, row: int) -> Observation:
        scan = Observation(channels=self.channels[row])
        for column, dbm in _stored(self.levels, row):
            technology, address = self.transmitters[column]
            (scan.wifi if technology == "wifi" else scan.ble)[address] = dbm
        if self.anchors:
            scan.ranges = {self.anchors[column]: distance_m for column, distance_m in _stored(self.ranges, row)}
        return scan


def _stored(matrix: "scipy.sparse.csr_array", row: int) -> Iterable[tuple[int, float]]:
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return zip(matrix.indices[span].tolist(), matrix.data[span].tolist(), strict=True)


class _Numbering(dict[_Name, int]):
    def __missing__(self, name: _Name) -> int:
        self[name] = len(self)
        return self[name]


class _Columns(dict[str, int]):
    """The columns of one technology's addresses, among all `transmitters`."""

    def __init__(self, technology: Technology, transmitters: list[TransmitterId]) -> None:
        self._technology, self._transmitters = technology, transmitters

    def __missing__(self, address: str) -> int:
        self[address] = len(self._transmitters)
        self._transmitters.append(TransmitterId(self._technology, address))
        return self[address]
