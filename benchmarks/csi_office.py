"""What one packet, one antenna or no phase costs on the office set: `python -m benchmarks.csi_office FOLDER`."""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from app.positioning.freshness import observe
from app.positioning.observation import Channel
from app.positioning.survey import Entry
from benchmarks.accuracy import Benchmark
from benchmarks.public_sets import OFFICE_POINTS, PublicSets, Session
from workers.training.evaluation.results import table

Cut = Callable[[Channel], Channel]
CUTS: dict[str, Cut] = {
    "One packet a scan": lambda c: replace(c, values=c.values[:1], rssi=None if c.rssi is None else c.rssi[:1]),
    "Amplitudes only": lambda c: replace(c, values=np.abs(c.values)),
    "One link": lambda c: replace(c, values=c.values[:, :1]),
    "One link, no RSSI": lambda c: replace(c, values=c.values[:, :1], rssi=None),
}


class CutSets(PublicSets):
    def __init__(self, folder: Path, scratch: Path, cut: Cut) -> None:
        super().__init__(folder, scratch)
        self._cut = cut

    def office(self) -> list[list[Session]]:
        return [[[list(map(self._lesser, scans)) for scans in session] for session in day] for day in super().office()]

    def _lesser(self, scan: Entry) -> Entry:
        return scan._replace(observation=observe([], [], list(map(self._cut, scan.observation.channels))))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for name, cut in CUTS.items():
            results = Benchmark(CutSets(Path(sys.argv[1]), Path(scratch), cut), seed=0, methods=["auto"]).office()
            headings, (row,) = table({name: results["auto"]})
            print(dict(zip(headings, row, strict=True)), flush=True)
    print(f"Guessing the centre: {np.linalg.norm(OFFICE_POINTS - np.mean(OFFICE_POINTS, axis=0), axis=1).mean():.2f} m")


if __name__ == "__main__":
    main()
