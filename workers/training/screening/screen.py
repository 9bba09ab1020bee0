"""Which located reports are held back, and why."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from app.positioning.arrays import Bools, Ints
from app.positioning.model import Model
from app.positioning.sparse import directions, masked
from app.positioning.survey import Standing, Survey
from workers.training.dataset import without_labels
from workers.training.prepare.visits import witnesses
from workers.training.screening.by_model import contradicted_by
from workers.training.screening.peers import MIN_VOTERS, cross_check
from workers.training.screening.vague import vague_fixes
from workers.training.screening.vetting import vet
from workers.training.transmitters.states import TransmitterStates, find_states

# Where nothing is established yet, those who sent this first share of the reports are the founders.
FOUNDING_SHARE = 0.2
# A source is confirmed if established reports agree with this share of its new ones.
CONFIRMED_SHARE = 0.7


class Doubt(IntEnum):
    """Each name, but for the first two, is stored with the reports that it holds back."""

    NONE = 0
    AS_BEFORE = 1
    CONTRADICTED = 2
    DISPLACED = 3
    OUTVOTED = 4
    SLIP = 5
    HARMFUL = 6


class Screening(NamedTuple):
    """For each report."""

    doubt: Ints
    vague: Bools
    unconfirmed: Bools  # it is new, and established reports neither contradict its source nor mostly agree with it
    judged: bool  # enough was established to judge by
    states: TransmitterStates  # of the reports that are not held back
    resolution_m: float | None


def screen(
    survey: Survey, visit: Ints, arrival: Ints, cell_size_m: float, active: Model | None, briefly: bool
) -> Screening:
    """`survey` is in order of time, and `arrival` ranks its reports by when they came.

    `briefly` lets the verdicts on established reports stand, unless newer ones cast doubt on them.
    """
    doubt, confirmed, judged = vet_newer(survey, visit, cell_size_m)
    if active:
        doubt[contradicted_by(active, survey, visit, survey.standing == Standing.UNJUDGED)] = Doubt.CONTRADICTED
    vague = vague_fixes(without_labels(survey, doubt != Doubt.NONE))
    located = without_labels(survey, vague)
    # A crowd can outvote its founders. Between two sources, the first is believed.
    crowd = len(np.unique(witnesses(located, located.labelled)[located.labelled])) >= MIN_VOTERS
    if not (judged or crowd):
        _vet_by_founders(located, visit, arrival, doubt, cell_size_m)
    rows = np.flatnonzero(doubt == Doubt.NONE)
    believed = located.take(rows)
    states = find_states(believed, visit[rows], cell_size_m)
    pending = ~_settled(believed) | (not briefly)
    review = cross_check(believed, states.levels, visit[rows], states.coarse_map, pending)
    doubt[rows[review.slips]], doubt[rows[review.outvoted]] = Doubt.SLIP, Doubt.OUTVOTED
    if crowd and not judged:
        _vet_by_founders(located, visit, arrival, doubt, cell_size_m)
    doubt[survey.standing == Standing.ACCEPTED] = Doubt.NONE
    if np.count_nonzero(kept := doubt == Doubt.NONE) < len(rows):
        states = find_states(located.take(kept), visit[kept], cell_size_m)
    return Screening(doubt, vague, _unconfirmed(located, doubt, confirmed), judged, states, review.error_m)


def vet_newer(survey: Survey, visit: Ints, cell_size_m: float) -> tuple[Ints, Bools, bool]:
    """The doubts that established reports raise, which reports they confirm, and whether they could judge at all.

    A report that is held back stays so until they confirm it: that they no longer recognise its scan is not enough.
    """
    held, settled = survey.standing == Standing.HELD, _settled(survey)
    established = settled & survey.labelled & ~vague_fixes(without_labels(survey, ~settled))
    newer = survey.labelled & ~settled & ~vague_fixes(survey)
    doubt, confirmed = np.where(held & established.any(), Doubt.AS_BEFORE, Doubt.NONE), np.zeros(len(survey), bool)
    if not (established.any() and newer.any()):
        return doubt, confirmed, bool(established.any())
    scans = _in_established_terms(without_labels(survey, ~established), visit, settled, cell_size_m)
    verdict = vet(survey, scans, visit, established, newer, cell_size_m)
    if verdict is None:
        return doubt, confirmed, False
    doubt[verdict.agrees] = Doubt.NONE
    doubt[verdict.wrong], doubt[verdict.displaced] = Doubt.CONTRADICTED, Doubt.DISPLACED
    return doubt, verdict.agrees, True


def _settled(survey: Survey) -> Bools:
    return np.isin(survey.standing, (Standing.ESTABLISHED, Standing.ACCEPTED))


def _unconfirmed(survey: Survey, doubt: Ints, confirmed: Bools) -> Bools:
    new = survey.labelled & (survey.standing == Standing.UNJUDGED) & (doubt == Doubt.NONE)
    witness = witnesses(survey, new)
    return np.asarray(
        new & (np.bincount(witness, new & confirmed) < CONFIRMED_SHARE * np.bincount(witness, new))[witness]
    )


def _in_established_terms(survey: Survey, visit: Ints, settled: Bools, cell_size_m: float) -> csr_array:
    """Only the `settled` reports say which transmitters have changed, so that no claim can rewrite its own judges."""
    states = find_states(survey.take(settled), visit[settled], cell_size_m)
    others = survey.levels[np.flatnonzero(~settled)]
    others = masked(others, ~states.lifespans.travelling[others.indices])
    stacked = csr_array(vstack([states.levels, others], format="csr"))
    return directions(stacked[np.argsort(np.argsort(~settled, kind="stable"))])


def _vet_by_founders(survey: Survey, visit: Ints, arrival: Ints, doubt: Ints, cell_size_m: float) -> None:
    """Adds to `doubt` what contradicts the sources that came first, which stand in for established reports."""
    believed = survey.labelled & (doubt == Doubt.NONE)
    rows, witness = np.flatnonzero(believed), witnesses(survey, believed)
    earliest = rows[np.argsort(arrival[rows])][: int(FOUNDING_SHARE * len(rows)) + 1]
    founders = believed & np.isin(witness, witness[earliest])
    if (later := believed & ~founders).any() and (
        verdict := vet(survey, directions(survey.levels), visit, founders, later, cell_size_m)
    ):
        doubt[verdict.wrong] = Doubt.CONTRADICTED
