"""What a method learns from: a `Dataset` of reports, and a `TrainingSet` of their features by one encoder."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.cells import Cells
from app.positioning.methods.parts import Classifier, FeatureEncoder
from app.positioning.survey import NONE, Survey
from workers.training.gridding import Spreading, Targets, lay_out, numbered, square_numbers

SEED = 0
MIN_REVISITS = 3
_DAY_S = 86_400


def without_labels(survey: Survey, hidden: Bools) -> Survey:
    places, zone = np.where(hidden[:, None], np.nan, survey.places), np.where(hidden, NONE, survey.zone)
    return replace(survey, places=places, zone=zone)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Screened reports, labelled or not, and the cells to be told apart."""

    survey: Survey  # in order of time, with the levels as they would read today
    measured: csr_array  # the levels as they were reported
    cells: Cells
    cell_size_m: float
    spot_size_m: float  # less than that on a large site, whose cells are wider than the places that can be told apart
    cell: Ints  # `NONE` for an unlabelled report
    weight: Floats  # by accuracy and age, at most 1
    new: Bools  # the target domain: the latest stretch of reports. All are false in a first survey.
    visit: Ints  # equal for near copies, such as the scans of one stop or one walk
    renewed: Bools  # for each transmitter: it came, or moved, after most of the old reports
    gone: Bools  # for each transmitter
    resolution_m: float  # roughly how far apart two places must be for signal strength to tell them apart
    effort: float = 1.0  # the share of its usual training that an iterative method should spend

    def __len__(self) -> int:
        return len(self.cell)

    @property
    def labelled(self) -> Bools:
        return np.asarray(self.cell != NONE)

    @cached_property
    def revisited(self) -> bool:
        """Whether held-out reports are from other occasions than the rest. If not, they flatter whatever learns."""
        if not self.widened:
            return self._mostly_repeated(self.cell, self.visit)
        # One pass of a surveyor stops several times in a wide cell, so there it takes other days or sources.
        survey = self.survey
        occasion = numbered(np.column_stack([survey.source, survey.time_s // _DAY_S]).astype(np.int64))[1]
        spot = square_numbers(survey, self.spot_size_m)
        return self._mostly_repeated(spot, self.visit) or self._mostly_repeated(self.cell, occasion)

    def _mostly_repeated(self, place: Ints, occasion: Ints) -> bool:
        place = place[self.labelled]
        counts = np.bincount(numbered(np.column_stack([place, occasion[self.labelled]]))[0][:, 0])
        return bool(np.median(counts[place]) >= MIN_REVISITS)

    def take(self, rows: Ints | Bools) -> Self:
        columns = {name: getattr(self, name)[rows] for name in ("cell", "weight", "new", "visit")}
        measured = self.measured[np.arange(len(self))[rows]]
        return replace(self, survey=self.survey.take(rows), measured=measured, **columns)

    @property
    def widened(self) -> bool:
        return self.spot_size_m < self.cell_size_m

    def in_spots(self) -> Self:
        """The same reports in cells of `spot_size_m`, for methods to learn places by. They still answer in `cells`."""
        if not self.widened:
            return self
        cells, cell, size_m = lay_out(self.survey, self.weight, self.spot_size_m, np.inf)
        return replace(self, cells=cells, cell=cell, cell_size_m=size_m)

    def as_measured(self) -> Survey:
        return replace(self.survey, levels=self.measured)

    def hiding(self, hidden: Bools) -> Self:
        """The same reports, of which the `hidden` ones no longer say where they were."""
        return replace(self, survey=without_labels(self.survey, hidden), cell=np.where(hidden, NONE, self.cell))

    def targets(self, rows: Ints, blur_cells: float) -> Targets:
        """Where the labelled `rows` were, blurred by so many cell widths."""
        return Spreading(self.cells).of(self.cell[rows], self.survey.places[rows], blur_cells * self.cell_size_m)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The reports that `encoder` can read. Features come by row numbers, as a large site's do not fit at once."""

    encoder: FeatureEncoder
    dataset: Dataset
    features: Callable[[Ints], Floats]  # as `encoder` would encode the scan if it were taken today
    original: Callable[[Ints], Floats]  # in the old reports' own space, where transmitters that are gone still count
    noisy: Callable[[Ints, np.random.Generator], Floats]  # `features`, as another phone or moment might give them
    blur_cells: float  # how far from its place a scan still looks alike, in cell widths
    # For each feature: the old reports' values were filled in, not measured.
    filled: Bools | None = field(default=None, kw_only=True)
    # features × bands: 1 where a feature is a level on that band. Bluetooth counts as one.
    bands: Floats | None = field(default=None, kw_only=True)
    # `features` of all rows, where most of them are 0.
    sparse: csr_array | None = field(default=None, kw_only=True)
    # (rows, other rows, shares, rng): `noisy` for a place that lies each share of the way to the other row's.
    crossed: Callable[[Ints, Ints, Floats, np.random.Generator], csr_array] | None = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class WarmStart:
    """An earlier fit of the same recipe, which a method may continue from."""

    encoder: FeatureEncoder
    classifier: Classifier
    cells: Cells


@dataclass(frozen=True)
class Recipe:
    """One candidate: a way to fit a classifier, applied to each training set of one kind."""

    name: str
    method: str  # the name that asks for it. Several recipes may answer to one name, and are then blended.
    sets: Callable[[Dataset], list[TrainingSet]]  # none, where the site has no measurements of that kind
    fit: Callable[[TrainingSet, WarmStart | None], Classifier]
    hurried: bool = False  # its trial is cut short by `Dataset.effort`, and so understates it
    calibrated: bool = False  # it sets its own temperature, which held-out reports then leave alone
    favoured: bool = False  # it reads all that the others read, and more. The first such one leads the blend.
    frugal: bool = False  # it learns next to nothing from the site, and so leads until the site has been revisited
    # Why it cannot beat another of its kind on this set, if that is plain beforehand. It is then not tried.
    obstacle: Callable[[TrainingSet], str | None] = lambda _: None
