"""The site as it was before a change of hardware that too few have seen.

Scans that lack the usual transmitters and have others may come from a renovated building, or from another building
altogether, sent to the wrong site. Nothing in them tells which. So until others confirm the change, the model keeps
experts for the old hardware too, and each scan goes to those that it fits.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from app.positioning.observation import TransmitterId
from app.positioning.sparse import heard, masked, row_numbers
from app.positioning.survey import Standing, Survey
from workers.training.dataset import Dataset
from workers.training.transmitters.lifespans import Lifespans
from workers.training.transmitters.states import find_states

# Training drops readings at random, so a mistake about less than this share of them costs little.
MIN_CHANGED_SHARE, MAX_MOVED_SHARE = 0.1, 0.15
# A scan says something about the old hardware if this share of its readings is of that.
KEPT_SHARE = 0.3
# A change is confirmed by so many keys, or by so many named devices over more than one period.
CONFIRMING_KEYS, CONFIRMING_DEVICES = 2, 3
PAUSE_S = 3_600


def before_unconfirmed_change(dataset: Dataset, life: Lifespans) -> Dataset | None:
    former = _before_loss(dataset, life) or _without_additions(dataset)
    return former if former and len(np.unique(former.cell[former.labelled])) > 1 else None


def confirmed_moves(dataset: Dataset, life: Lifespans) -> frozenset[TransmitterId]:
    """The transmitters that have moved, unless one source says that of many, as a table with shifted columns would."""
    if not life.moved.any():
        return frozenset()
    since = dataset.survey.take(np.arange(int(np.median(life.start[life.moved])), len(dataset)))
    believed = len(np.unique(since.source)) > 1 or (since.standing == Standing.ACCEPTED).any()
    few = life.moved[dataset.measured.indices].mean() < MAX_MOVED_SHARE
    return frozenset(compress(dataset.survey.transmitters, life.moved & (believed or few)))


def _before_loss(dataset: Dataset, life: Lifespans) -> Dataset | None:
    survey = dataset.as_measured()
    hearings = dataset.labelled @ heard(survey.levels)
    lost = np.flatnonzero(life.gone & ~life.travelling)
    lost = lost[np.argsort(-life.end[lost], kind="stable")]
    # The latest moment since which that much has been lost. It lies a little before some pause or period.
    earlier = np.append(0, np.cumsum(np.diff(survey.levels.indptr) * dataset.labelled))[life.end[lost]]
    enough = lost[hearings[lost].cumsum() >= MIN_CHANGED_SHARE * earlier.clip(1)]
    if not len(enough):
        return None
    breaks = np.flatnonzero((np.diff(survey.period) != 0) | (np.diff(survey.time_s) > PAUSE_S)) + 1
    earlier_rows = np.arange(len(survey)) < next(iter(breaks[breaks >= life.end[enough[0]]]), life.end[enough[0]])
    if _confirmed(survey.take(~earlier_rows)) or not dataset.labelled[earlier_rows].any():
        return None
    before, then = dataset.take(earlier_rows), survey.take(earlier_rows)
    states = find_states(then, before.visit, dataset.cell_size_m)
    return _timeless(replace(before, survey=replace(then, levels=states.levels)))


def _without_additions(dataset: Dataset) -> Dataset | None:
    """A radio with one more band hears many transmitters, in surveyed places, that other phones never will."""
    survey, rows = dataset.survey, row_numbers(dataset.measured)
    since = np.full(len(survey.transmitters), survey.period.max() + 1)
    np.minimum.at(since, dataset.measured.indices, survey.period[rows])
    surveyed = np.full(len(dataset.cells) + 1, survey.period.max() + 1)
    np.minimum.at(surveyed, dataset.cell[dataset.labelled], survey.period[dataset.labelled])
    late = since[survey.levels.indices] > surveyed[dataset.cell[row_numbers(survey.levels)]]
    hearings = np.bincount(survey.levels.indices, minlength=len(since))
    added = (np.bincount(survey.levels.indices[late], minlength=len(since)) > hearings / 4) & ~dataset.gone
    located = dataset.labelled[row_numbers(survey.levels)]
    hearers = np.unique(rows[added[dataset.measured.indices]])
    if (
        not added.any()
        or added[survey.levels.indices[located]].mean() < MIN_CHANGED_SHARE
        or _confirmed(survey.take(hearers))
    ):
        return None
    levels = masked(survey.levels, ~added[survey.levels.indices])
    kept = heard(dataset.measured) @ ~added >= KEPT_SHARE * np.diff(dataset.measured.indptr)
    return _timeless(replace(dataset, survey=replace(survey, levels=levels)).take(kept))


def _timeless(dataset: Dataset) -> Dataset:
    return replace(dataset, new=np.zeros(len(dataset), bool), renewed=np.zeros_like(dataset.renewed))


def _confirmed(since: Survey) -> bool:
    sources = [since.sources[number] for number in np.unique(since.source)]
    devices = {source.device for source in sources} - {None}
    by_devices = len(devices) >= CONFIRMING_DEVICES and len(np.unique(since.period)) > 1
    return by_devices or len({source.key for source in sources}) >= CONFIRMING_KEYS
