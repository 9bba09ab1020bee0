"""From a site's reports to a dataset: screened, weighed, laid out in cells, and in terms of today's transmitters."""

from dataclasses import dataclass, replace

import numpy as np

from app.positioning.arrays import Bools
from app.positioning.geometry import Geometry
from app.positioning.sparse import heard
from app.positioning.survey import Survey
from hereabouts.errors import ConflictError
from hereabouts.wire.records import IgnoredDevice, Transmitter
from workers.training.dataset import SEED, Dataset, without_labels
from workers.training.gridding import lay_out
from workers.training.prepare.screening import cross_check, vague_fixes
from workers.training.prepare.visits import find_visits
from workers.training.prepare.weights import age_s, report_weights, sample
from workers.training.transmitters.states import find_states

# Every locate scores every cell. Beyond this many, wider cells cost signal strength next to nothing in accuracy.
MAX_SQUARES = 6_000
MAX_TRANSMITTERS = 8_000
# With no model to compare with, reports this recent are the new ones.
NEW_S = 30 * 86_400
# Reports that spread over less than this share of a cell's width are in one place.
ONE_PLACE_CELLS = 0.25


@dataclass(frozen=True)
class Preparation:
    dataset: Dataset
    trusted: Bools  # for each of the site's reports
    transmitters: list[Transmitter]
    ignored_devices: list[IgnoredDevice]
    notes: list[str]
    common_share: float  # of the readings, those of the transmitters that the dataset lists


def prepare(site: Survey, geometry: Geometry, seen_period: int | None) -> Preparation:
    """`seen_period` is the last one that the active model learned from."""
    cell_size_m = geometry.cell_size_m
    _require_places(site, cell_size_m)
    vague = vague_fixes(site)
    located = without_labels(site, vague)
    rows = sample(located, cell_size_m, np.random.default_rng(SEED))
    survey, common_share = _common(located.take(rows))
    visit = find_visits(survey, cell_size_m)
    states = find_states(survey, visit, cell_size_m)

    verdict = cross_check(survey, states.levels, visit, cell_size_m)
    lying = np.isin(site.device, list(verdict.liars))
    trusted = ~vague & ~lying
    trusted[rows[verdict.slips]] = False
    if verdict.liars or verdict.slips.any():
        # A slip's scan is still a real scan. A liar's may not be.
        survey, visit = without_labels(survey, verdict.slips).take(~lying[rows]), visit[~lying[rows]]
        states = find_states(survey, visit, cell_size_m)

    weight = report_weights(survey)
    cells, cell, size_m = lay_out(survey, weight, cell_size_m, MAX_SQUARES)
    new = _new(survey, seen_period)
    renewed = states.lifespans.start > np.median(np.flatnonzero(survey.labelled & ~new))
    today = replace(survey, levels=states.levels)
    dataset = Dataset(
        today,
        survey.levels,
        cells,
        size_m,
        cell,
        weight,
        new,
        visit,
        renewed,
        states.lifespans.gone,
        verdict.error_m or size_m,
    )

    left_out = np.count_nonzero(site.labelled & trusted) - np.count_nonzero(survey.labelled)
    notes = {
        f"{vague.sum():,} vague locations were left out where sharper reports exist.": vague.any(),
        f"{verdict.slips.sum():,} locations were left out: their scans match another place.": verdict.slips.any(),
        f"The model learned from a sample of {survey.labelled.sum():,} located reports.": left_out > 0,
        f"The site is so large that the model's cells are {size_m:g} m wide.": size_m > cell_size_m,
    }
    devices = [IgnoredDevice(site.devices[device], reason) for device, reason in verdict.liars.items()]
    return Preparation(
        dataset, trusted, states.describe(survey), devices, [note for note in notes if notes[note]], common_share
    )


def _require_places(survey: Survey, cell_size_m: float) -> None:
    if not survey.labelled.any():
        raise ConflictError("no report says where it was taken: send reports with a location from at least two places")
    placed = survey.placed
    kinds = len(np.unique(survey.zone[survey.labelled & ~placed])) + len(np.unique(survey.floor[placed]))
    if kinds < 2 and (not placed.any() or np.ptp(survey.places[placed], axis=0).max() < ONE_PLACE_CELLS * cell_size_m):
        raise ConflictError("all located reports come from one place: send reports from at least one other place")


def _common(survey: Survey) -> tuple[Survey, float]:
    """Keeps the transmitters that are heard most. Phones' random addresses would otherwise run into the millions."""
    if len(survey.transmitters) <= MAX_TRANSMITTERS:
        return survey, 1.0
    hearings = report_weights(survey) @ heard(survey.levels)
    columns = np.sort(np.argsort(-hearings, kind="stable")[:MAX_TRANSMITTERS])
    names = tuple(survey.transmitters[column] for column in columns)
    share = float(hearings[columns].sum() / hearings.sum())
    return replace(survey, transmitters=names, levels=survey.levels[:, columns]), share


def _new(survey: Survey, seen_period: int | None) -> Bools:
    """What the active model has not seen, or else the last month. Nothing is new unless a located report is older."""
    recent = age_s(survey) < NEW_S
    for new in (recent,) if seen_period is None else (survey.period > seen_period, recent):
        if new.any() and (survey.labelled & ~new).any():
            return np.asarray(new)
    return np.zeros(len(survey), bool)
