"""The public data sets, read by the same code as `hereabouts import`. docs/accuracy.md credits them."""

import csv
import math
import tarfile
from bisect import bisect
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from app.formats.importing import ImportOptions, read_path
from app.formats.notes import Notes
from app.positioning.freshness import observe
from app.positioning.observation import Channel
from app.positioning.sightings.logs import reports_of
from app.positioning.survey import Entry
from hereabouts.errors import NotFoundError
from hereabouts.wire.equipment import Equipment
from hereabouts.wire.reports import Location
from hereabouts.wire.sightings import Sighting
from hereabouts.wire.sites import Frame
from workers.training.evaluation.history import entries

# In metres, from the set's drawing of its two squares.
OFFICE_POINTS = ((0.1, 0.1), (0.1, 0.3), (0.3, 0.3), (0.3, 0.1), (0.35, 1.45), (0.15, 1.45), (0.15, 1.65), (0.35, 1.65))
OFFICE_SCANS_PER_FILE, OFFICE_PACKETS_PER_SCAN = 3, 10
_OFFICE_OPENS_HOUR, _MINUTES_PER_POINT = 9, 3

Session = list[list[Entry]]  # the scans of each point


class PublicSets:
    """`folder` holds each set as NAME/ or NAME.tar.xz. Archives are unpacked into `scratch`."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder, self._scratch = folder, scratch
        self._library_files: dict[Path, list[Entry]] = {}

    def library(self, month: int, kind: str, numbers: Iterable[int] = range(1, 6)) -> list[Entry]:
        """Some of a month's files. `kind` is "trn" or "tst"."""
        paths = [self.unpacked("library") / f"{month:02}" / f"{kind}{number:02}rss.csv" for number in numbers]
        for path in set(paths) - self._library_files.keys():
            self._library_files[path] = _read(path, ImportOptions())
        return [entry for path in paths for entry in self._library_files[path]]

    def buildings(self) -> list[str]:
        return sorted(path.parent.name for path in self.unpacked("buildings").glob("*/survey.csv"))

    def building(self, name: str, collection: str = "buildings") -> tuple[list[Entry], list[Entry]]:
        """Its survey, and its own test scans."""
        folder = self.unpacked(collection) / name
        return self._on_whole_floors(folder / "survey.csv"), self._on_whole_floors(folder / "test.csv")

    def equipment(self, collection: str, name: str = "") -> tuple[Equipment, ...]:
        with (self.unpacked(collection) / name / "equipment.csv").open() as file:
            return tuple(msgspec.convert(list(csv.DictReader(file)), list[Equipment], strict=False))

    def receivers(self) -> tuple[list[Entry], list[list[Entry]]]:
        """A tag's scans at the surveyed points, and along each track."""
        root = self.unpacked("receivers")
        return _sighted(root / "survey.csv"), [_sighted(path) for path in sorted(root.glob("tracks/*.csv"))]

    def mall(self) -> list[list[Entry]]:
        """The scans of each walk, placed between its waypoints."""
        paths = sorted((self.unpacked("mall") / "path_data_files").glob("*.txt"))
        return [_read(path, ImportOptions(survey=True)) for path in paths]

    def office(self) -> list[list[Session]]:
        """The sessions of each day."""
        root, days = self.unpacked("office"), []
        with (root / "datasetSummary.csv").open() as summary:
            dated = [(date, root / day) for date, _, day, *_ in csv.reader(summary) if day[1:].isdigit()]
        for date, folder in dated:
            opening = datetime.strptime(date, "%Y/%m/%d").replace(hour=_OFFICE_OPENS_HOUR, tzinfo=UTC)
            sessions: dict[int, Session] = {}
            for path in sorted(folder.glob("*.dat")):
                _, session, point = (int(part[1:]) for part in path.stem.split("_"))
                # The files carry no clock time, so the sessions are put an hour apart.
                moment = opening + timedelta(hours=session, minutes=_MINUTES_PER_POINT * point)
                sessions.setdefault(session, []).append(_office_scans(path, OFFICE_POINTS[point - 1], moment))
            days.append(list(sessions.values()))
        return days

    def unpacked(self, name: str) -> Path:
        for root in (self._folder, self._scratch):
            if (root / name).is_dir():
                return root / name
        if not (path := self._folder / f"{name}.tar.xz").is_file():
            raise NotFoundError(f"{self._folder} has neither {name}/ nor {name}.tar.xz: see docs/accuracy.md")
        with tarfile.open(path) as archive:
            archive.extractall(self._scratch, filter="data")
        return self._scratch / name

    def _on_whole_floors(self, path: Path) -> list[Entry]:
        """One set puts its landings on floors such as 0.5, which an import skips. Here they join the floor below."""
        with path.open(newline="") as given, (copy := self._scratch / path.name).open("w", newline="") as rounded:
            rows = csv.DictReader(given)
            writer = csv.DictWriter(rounded, rows.fieldnames or ())
            writer.writeheader()
            writer.writerows(row | {"floor": math.floor(float(row["floor"]))} for row in rows)
        return _read(copy, ImportOptions())


def _read(path: Path, options: ImportOptions) -> list[Entry]:
    imported = read_path(path, options)
    return list(entries(imported.items, Frame(), imported.notes))


def _sighted(path: Path) -> list[Entry]:
    """A scan for each second, at the place of its last sighting."""
    with path.open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: float(row["time"]))
    times = [float(row["time"]) for row in rows]
    sightings = [
        Sighting(row["receiver"], "tag", float(row["rssi"]), datetime.fromtimestamp(time_s, UTC))
        for row, time_s in zip(rows, times, strict=True)
    ]
    found = []
    for entry in entries(reports_of(sightings), Frame(), Notes()):
        last = rows[bisect(times, entry.time_s + 1e-4) - 1]
        found.append(entry._replace(x=float(last["x"]), y=float(last["y"])))
    return found


def _office_scans(path: Path, point: tuple[float, float], moment: datetime) -> list[Entry]:
    """The file's first packets with two streams, a few to a scan."""
    [whole] = _read(path, ImportOptions(at=Location(x=point[0], y=point[1])))
    channel = max(whole.observation.channels, key=lambda each: each.values.shape[1])
    scans = []
    for number in range(OFFICE_SCANS_PER_FILE):
        packets = slice(number * OFFICE_PACKETS_PER_SCAN, (number + 1) * OFFICE_PACKETS_PER_SCAN)
        rssi = None if channel.rssi is None else channel.rssi[packets]
        observation = observe([], [], [Channel(channel.transmitter, channel.values[packets], rssi)])
        scans.append(whole._replace(observation=observation, time_s=moment.timestamp() + number))
    return scans
