"""CSI between surveyed spots, on the CRISLoc set: `python -m benchmarks.csi_grid FOLDER`."""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from app.positioning.freshness import observe
from app.positioning.geometry import Geometry
from app.positioning.observation import Channel
from app.positioning.survey import Entry, Survey
from benchmarks.public_sets import PublicSets
from workers.training.evaluation.plan import ReplayPlan, Step
from workers.training.evaluation.replay import replay
from workers.training.evaluation.results import table

METHODS = ["auto", "mkmmd", "knn"]
CELL_M = 1.2
FORMS = ("As published", "Gain control, with RSSI", "Gain control, no RSSI")
# The set's amplitudes have no unit. This puts the loudest near -35 dBm.
GAIN_AT_0_DBM = 120
CONTROLLED_AMPLITUDES = (100, 800)


def entries(path: Path, form: str, rng: np.random.Generator) -> Iterator[Entry]:
    """The file has `amplitude` (scans × transmitters × subcarriers, NaN where unheard), `places` and `visit`."""
    stored = np.load(path)
    for row, (heard, place, visit) in enumerate(
        zip(stored["amplitude"], stored["places"], stored["visit"], strict=True)
    ):
        channels = [Channel(f"ap{n}", values[None, None]) for n, values in enumerate(heard) if not np.isnan(values[0])]
        if form != FORMS[0]:
            channels = [_controlled(channel, rng, with_rssi=form == FORMS[1]) for channel in channels]
        yield Entry(observe([], [], channels), 60 * visit + row / 1000, *place)


def _controlled(channel: Channel, rng: np.random.Generator, with_rssi: bool) -> Channel:
    level = np.sqrt(np.mean(channel.values**2))
    rssi = np.round([20 * np.log10(level) - GAIN_AT_0_DBM]) if with_rssi else None
    return replace(channel, values=channel.values / level * rng.uniform(*CONTROLLED_AMPLITUDES), rssi=rssi)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        folder = PublicSets(Path(sys.argv[1]), Path(scratch)).unpacked("csi-grid")
        for form in FORMS:
            rng = np.random.default_rng(0)
            learned, asked = (list(entries(folder / f"{part}.npz", form, rng)) for part in ("survey", "test"))
            rows = np.arange(len(learned) + len(asked))
            plan = ReplayPlan([Step(rows < len(learned), rows[len(learned) :])], forward=False)
            headings, lines = table(replay(Survey.of(learned + asked), Geometry(CELL_M), plan, METHODS))
            for line in lines:
                print(form, dict(zip(headings, line, strict=True)), flush=True)
    centre = np.unique([(entry.x, entry.y) for entry in learned], axis=0).mean(0)
    print(f"Guessing the centre: {np.mean([np.hypot(*(centre - (each.x, each.y))) for each in asked]):.2f} m")


if __name__ == "__main__":
    main()
