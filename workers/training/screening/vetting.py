"""Newer reports against established ones. Trust is earned by agreeing with those, and numbers earn none.

A scan counts against its claim only if it is recognised as being from somewhere else. One from a new wing, or after
a change of hardware, is recognised nowhere, and so gets in.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.sparse import masked, unit_rows
from app.positioning.survey import Survey
from workers.training.dataset import SEED
from workers.training.gridding import numbered, square_numbers
from workers.training.prepare.visits import witnesses, worth
from workers.training.screening.references import Matches, References, layers
from workers.training.screening.stretches import AGREES, CONTRADICTS, MUTE, NEW_GROUND, STRAYS, wrong_stretches
from workers.training.screening.vague import within_earshot
from workers.training.selection.metrics import WRONG_LAYER_M
from workers.training.transmitters.hearing import full_scans
from workers.training.transmitters.lifespans import MISSED_HEARINGS

MIN_REFERENCES = 12
# They must place each other with at most this share of the error of guessing.
SKILL_SHARE = 0.7
BASELINE_SCANS = 1_500
# Of more than this many reports a sample is matched, and the rest go with their neighbours in time.
MAX_MATCHED = 20_000

# Transmitters are left out of the comparison if the newer reports miss this share of their readings by them.
MISSED_SHARE = 0.25

# A scan is recognised if it matches as well as all but this share of the established ones match each other.
RECOGNISED_QUANTILE = 0.1
# A phone of another make, or a month later, matches a little less well. A fair match is this share of a recognised one.
ANOTHER_DAY, FAIR_SHARE = 0.97, 0.85
# Of a scan of length 1, the transmitters that are known must make up so much to be judged alone.
MIN_KNOWN_LENGTH = 0.6
# A fair match contradicts a claim if the cosine there is lower by this much.
CLEAR_LOSS = 0.15
# Beyond so many usual errors, places no longer sound the same. Within so many, they support each other.
FAR_ERRORS, NEAR_ERRORS = 4.0, 1.0
# Claims of unmapped ground are doubted only where this share of their scans is recognised.
FAMILIAR_SHARE = 0.6
# Nor where this share has a transmitter louder than any established report has it.
LOUDER_SHARE = 0.15
# A claim strays if it is further from its scan than this share of the established ones are from theirs.
STRAY_QUANTILE = 0.9

# Claims over at least so many places are displaced if they share an offset of this many usual errors.
MIN_DISPLACED_PLACES, DISPLACED_ERRORS = 15, 0.7


class Verdict(NamedTuple):
    """For each report of the survey."""

    wrong: Bools
    displaced: Bools
    agrees: Bools


@dataclass(frozen=True)
class _Baseline:
    """How the established reports fare against each other."""

    has_skill: bool  # signal strength tells places apart here, which one transmitter's or one place's cannot
    recognised: float
    usual_m: float
    stray_m: float
    wrong_layer_share: float
    least_cohesion: float  # all but a few scans of a named zone are this much like the zone's mean

    @classmethod
    def of(cls, references: References) -> Self:
        survey, established = references.survey, references.believed
        rows = np.sort(np.random.default_rng(SEED).permutation(established)[:BASELINE_SCANS])
        own = references.match(rows, 0.0, own=True)
        same_layer = own.layer == layers(survey)[rows]
        errors_m = np.linalg.norm(own.places - survey.places[rows], axis=1)[same_layer & survey.placed[rows]]
        usual_m, stray_m = np.quantile(errors_m, (0.5, STRAY_QUANTILE)) if len(errors_m) else (0, 0)
        named = established[~survey.placed[established]]
        guessed = np.random.default_rng(SEED).permutation(rows)
        return cls(
            has_skill=_cost_m(survey, rows, own.layer, own.places)
            < SKILL_SHARE * _cost_m(survey, rows, layers(survey)[guessed], survey.places[guessed]),
            recognised=ANOTHER_DAY * float(np.quantile(own.best, RECOGNISED_QUANTILE)),
            usual_m=max(float(usual_m), references.cell_size_m / 2),
            stray_m=max(float(stray_m), references.cell_size_m),
            wrong_layer_share=1 - float(same_layer.mean()),
            least_cohesion=float(np.quantile(_cohesion(references, named), RECOGNISED_QUANTILE)) if len(named) else 0,
        )


def _cost_m(survey: Survey, rows: Ints, layer: Ints, places: Floats) -> float:
    error_m = np.nan_to_num(np.linalg.norm(places - survey.places[rows], axis=1))
    return float(np.mean(error_m + WRONG_LAYER_M * (layer != layers(survey)[rows])))


def vet(
    survey: Survey, scans: csr_array, visit: Ints, established: Bools, newer: Bools, cell_size_m: float
) -> Verdict | None:
    """Both kinds of report are located, and the survey is in order of time. None if too little is established."""
    # One or two readings cannot be placed well enough to judge, or to be judged.
    heard = full_scans(survey) & (np.diff(scans.indptr) > 0)
    known = np.flatnonzero(established & heard)
    if len(known) < MIN_REFERENCES:
        return None
    rows = np.sort(np.random.default_rng(SEED).permutation(np.flatnonzero(newer & heard))[:MAX_MATCHED])
    references = _as_heard_by(rows, References.of(survey, scans, visit, known, cell_size_m))
    if len(references) < MIN_REFERENCES or not (baseline := _Baseline.of(references)).has_skill:
        return None
    matches = references.match(rows, NEAR_ERRORS * baseline.usual_m)
    sign, evidence = np.full(len(survey), MUTE), np.zeros(len(survey))
    sitting = numbered(np.column_stack([witnesses(survey, newer), survey.period]))[1]
    sign[rows] = _signs(references, baseline, rows, matches, sitting[rows])
    # Scans of one visit that match different places are no copies of each other.
    likest = references.rows[matches.likest]
    seen_at = np.where(survey.placed[likest], square_numbers(survey, cell_size_m)[likest], -1 - likest)
    evidence[rows] = worth(visit[rows], seen_at)
    wrong = wrong_stretches(survey, newer, sign, evidence)
    # A location that is stuck is right now and then, by chance.
    claim = numbered(np.column_stack([sitting, square_numbers(survey, cell_size_m)]))[1]
    wrong |= newer & (_share(wrong, claim, newer) > 0.5)
    # A source that is mostly wrong loses the benefit of the doubt.
    wrong |= newer & ~np.isin(sign, (AGREES, NEW_GROUND)) & (_share(wrong, sitting, newer) > 0.5)
    displaced = newer & survey.placed & np.isin(sitting, _displaced(references, baseline, rows, matches, sitting[rows]))
    displaced &= ~wrong
    return Verdict(wrong, displaced, (sign == AGREES) & ~wrong & ~displaced)


def _as_heard_by(rows: Ints, references: References) -> References:
    """Without transmitters that those scans never hear where they should, as they are off or on another band."""
    scans, some = references.scans, rows[:: len(rows) // BASELINE_SCANS + 1]
    due = (references.means[:, (scans[some] @ references.means).argmax(axis=1)] > 0).sum(axis=1)
    due[scans[rows].indices] = 0
    if due[missed := due >= MISSED_HEARINGS].sum() <= MISSED_SHARE * scans[some].nnz:
        return references
    scans = unit_rows(masked(scans, ~missed[scans.indices]))
    return References.of(references.survey, scans, references.visit, references.believed, references.cell_size_m)


def _signs(references: References, baseline: _Baseline, rows: Ints, matches: Matches, sitting: Ints) -> Ints:
    survey = references.survey
    allowance_m, placed = np.nan_to_num(survey.accuracy_m[rows]), survey.placed[rows]
    error_m = np.nan_to_num(np.linalg.norm(matches.places - survey.places[rows], axis=1)) - allowance_m
    other_layer, in_named_zone = matches.layer != layers(survey)[rows], matches.layer % 2 == 1
    mapped = matches.gap_m <= baseline.usual_m + allowance_m
    # Unknown transmitters are a sign of new ground. On old ground they are new hardware, and the rest still tell.
    known_length = np.sqrt(references.scans[rows].power(2) @ np.sign(references.means.sum(axis=1)))
    scale = np.where(mapped & (known_length >= MIN_KNOWN_LENGTH), known_length, 1)
    best, support = matches.best / scale, matches.support / scale
    recognised, fair = best >= baseline.recognised, best >= FAIR_SHARE * baseline.recognised

    contradicts = np.where(placed, fair, recognised) & (best - support > CLEAR_LOSS)
    # Nothing is known of the place that it claims, but the scan is known from somewhere else altogether.
    far = other_layer | (error_m > FAR_ERRORS * baseline.usual_m)
    contradicts |= recognised & ~mapped & far & ~in_named_zone
    # A new room may well sound like the next one. It cannot sound like all of them.
    contradicts |= recognised & ~mapped & in_named_zone & (_cohesion(references, rows) < baseline.least_cohesion)
    # The way into a new wing sounds like the old one, but most of the wing does not.
    ground = numbered(np.column_stack([sitting, layers(survey)[rows]]))[1]
    louder = ~within_earshot(survey.levels[rows], survey.levels[references.believed])
    pioneering = (_share(recognised, ground, ~mapped) < FAMILIAR_SHARE) | (
        _share(louder, ground, ~mapped) > LOUDER_SHARE
    )
    contradicts &= mapped | ~pioneering
    # Whatever is there, it cannot sound this much like a place so far away.
    apart_m = np.linalg.norm(survey.places[rows] - survey.places[references.rows[matches.likest]], axis=1)
    off_map = ~mapped & (matches.gap_m < np.inf)
    contradicts[off_map] |= matches.best[off_map] > references.greatest_cosine(apart_m[off_map])
    reliable_layers = baseline.wrong_layer_share < 1 - STRAY_QUANTILE
    strays = recognised & mapped & np.where(other_layer, reliable_layers & placed, error_m > baseline.stray_m)
    agrees = mapped & ~other_layer & (error_m <= baseline.stray_m)
    return np.select([contradicts, strays, agrees, ~mapped & ~fair], [CONTRADICTS, STRAYS, AGREES, NEW_GROUND], MUTE)


def _share(chosen: Bools, group: Ints, among: Bools) -> Floats:
    """For each row, how many of its group's rows `among` these are `chosen`."""
    return np.asarray(np.bincount(group, chosen & among) / np.bincount(group, among).clip(1))[group]


def _cohesion(references: References, rows: Ints) -> Floats:
    """The cosine between each scan and the mean of those among `rows` that claim the same cell."""
    scans, cell = references.scans[rows], square_numbers(references.survey.take(rows), references.cell_size_m)
    members = csr_array((np.ones(len(rows), np.float32), (cell, np.arange(len(rows)))), (len(rows), len(rows)))
    sums = members @ scans
    return np.asarray(scans.multiply(sums[cell]).sum(axis=1) / np.sqrt(sums.multiply(sums).sum(axis=1))[cell])


def _displaced(references: References, baseline: _Baseline, rows: Ints, matches: Matches, sitting: Ints) -> list[int]:
    """Reports of a source and period whose claims are all off the same way, by too little for any one to show it."""
    survey = references.survey
    usable = (matches.best >= baseline.recognised) & (matches.gap_m <= baseline.usual_m) & survey.placed[rows]
    usable &= matches.layer == layers(survey)[rows]
    usable &= _share(usable, sitting, survey.placed[rows]) >= 0.5
    rows, sitting, offsets = rows[usable], sitting[usable], (survey.places[rows] - matches.places)[usable]
    square, displaced = square_numbers(survey, references.cell_size_m), []
    for suspect in np.flatnonzero(np.bincount(sitting) >= MIN_DISPLACED_PLACES):
        own = sitting == suspect
        place = np.unique(square[rows[own]], return_inverse=True)[1]
        by_place = np.column_stack([np.bincount(place, axis) / np.bincount(place) for axis in offsets[own].T])
        offset_m = np.linalg.norm(np.median(by_place, axis=0))
        doubt_m = 2 * np.linalg.norm(by_place.std(axis=0)) / np.sqrt(len(by_place))
        allowance_m = np.median(np.nan_to_num(survey.accuracy_m[rows[own]]))
        if (
            len(by_place) >= MIN_DISPLACED_PLACES
            and offset_m > max(DISPLACED_ERRORS * baseline.usual_m, doubt_m) + allowance_m
        ):
            displaced.append(int(suspect))
    return displaced
