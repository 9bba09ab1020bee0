"""The error's distribution, and its course over time, as PNG files."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from app.positioning.arrays import Floats
from workers.training.evaluation.plain_knn import PLAIN_KNN
from workers.training.evaluation.replay import BASELINE
from workers.training.evaluation.results import Results

# A line needs this many points. A history too short for so many months is shown by a finer unit.
MIN_POINTS = 3
# The far tail would squeeze the rest of the curve into a corner.
SHOWN_PERCENTILE = 99
_UNITS = {"month": "M", "day": "D", "hour": "h", "minute": "m"}
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = {"auto": "#D55E00", "mkmmd": "#0072B2", "htlcd": "#009E73", "jda": "#CC79A7", "knn": "#E69F00"}


def draw(results: dict[str, Results], folder: Path, calibrated_s: list[float]) -> list[Path]:
    """Writes the plots that these results allow, and returns their files. Folds have no `calibrated_s`."""
    some = next(iter(results.values()))
    figures = {"error-distribution": _distribution(results)} if some.placed.any() else {}
    units = [unit for unit in _UNITS if calibrated_s and len(np.unique(_periods(some.time_s, unit))) >= MIN_POINTS]
    if units:
        figures[f"error-by-{units[0]}"] = _course(results, units[0], calibrated_s)
    paths = [folder / f"{name}.png" for name in figures]
    for path, figure in zip(paths, figures.values(), strict=True):
        folder.mkdir(parents=True, exist_ok=True)
        figure.legend(loc="outside lower center", ncols=len(results), frameon=False)
        figure.savefig(path, dpi=130)
    return paths


def _distribution(results: dict[str, Results]) -> Figure:
    figure, axes = _blank("Distribution of the error")
    errors = {name: result.error_m[result.placed] for name, result in results.items()}
    for name, values in errors.items():
        axes.ecdf(values, **_style(name))
    widest_m = max(float(np.percentile(values, SHOWN_PERCENTILE)) for values in errors.values())
    axes.set(xlabel="error (m)", ylabel="answers within that error", xlim=(0, widest_m or 1), ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _course(results: dict[str, Results], unit: str, calibrated_s: list[float]) -> Figure:
    figure, axes = _blank(f"Error by {unit} (UTC), with a dotted line at each calibration")
    axes.xaxis.grid(False)
    for moment in np.array(calibrated_s).astype("datetime64[s]"):
        axes.axvline(moment, color="grey", linestyle=":", linewidth=1)
    for name, result in results.items():
        if result.placed.any():
            label, time_s, values = "mean error (m)", result.time_s[result.placed], result.error_m[result.placed]
        else:
            label, time_s, values = "answers in a wrong zone (%)", result.time_s, 100.0 * ~result.right
        which = np.unique(_periods(time_s, unit), return_inverse=True)[1]
        middles, means = (np.bincount(which, column) / np.bincount(which) for column in (time_s, values))
        axes.plot(middles.astype("datetime64[s]"), means, marker="o", markersize=3, clip_on=False, **_style(name))
        axes.set_ylabel(label)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
    return figure


def _periods(time_s: Floats, unit: str) -> np.ndarray:
    return time_s.astype("datetime64[s]").astype(f"datetime64[{_UNITS[unit]}]")


def _blank(title: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.add_subplot(title=title)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _style(name: str) -> dict[str, Any]:
    if name in (BASELINE, PLAIN_KNN):
        return {"label": name, "color": "dimgrey", "linestyle": "--"}
    return {"label": name, "color": _COLOURS.get(name), "zorder": 3 if name == "auto" else 2}
