"""From a site's reports to a dataset: screened, weighed, laid out in cells, and in terms of today's transmitters."""

from dataclasses import dataclass, replace

import numpy as np

from app.positioning.arrays import Bools, Ints
from app.positioning.geometry import Geometry
from app.positioning.model import Model
from app.positioning.observation import TransmitterId
from app.positioning.sparse import heard
from app.positioning.survey import Standing, Survey
from hereabouts.errors import ConflictError
from hereabouts.wire.records import Transmitter
from workers.training.dataset import SEED, Dataset, without_labels
from workers.training.gridding import lay_out, numbered, spot_size_m
from workers.training.prepare.clocks import true_times
from workers.training.prepare.visits import find_visits
from workers.training.prepare.weights import age_s, report_weights, sample
from workers.training.screening.screen import Doubt, screen, vet_newer
from workers.training.transmitters.former import before_unconfirmed_change, confirmed_moves

# Every locate scores every cell, so beyond this many they are widened. Places are still learned by narrower spots.
MAX_SQUARES = 6_000
MAX_TRANSMITTERS = 8_000
# With no model to compare with, reports this recent are the new ones.
NEW_S = 30 * 86_400
# Reports that spread over less than this share of a cell's width are in one place.
ONE_PLACE_CELLS = 0.25
# A device that never moves would outweigh a survey. It keeps this many reports, or so many times the usual number.
MIN_FLOOD, FLOOD_TIMES = 30, 4


@dataclass(frozen=True)
class Preparation:
    dataset: Dataset
    former: Dataset | None  # the site before a change of hardware that too few have seen
    doubt: Ints  # for each of the site's reports: why it is held back
    vague: Bools
    unconfirmed: Bools
    established: bool  # enough is, to hold a new model to it
    moved: frozenset[TransmitterId]  # beyond doubt
    transmitters: list[Transmitter]
    notes: list[str]
    common_share: float  # of the readings, those of the transmitters that the dataset lists


def prepare(site: Survey, geometry: Geometry, active: Model | None, briefly: bool = False) -> Preparation:
    """`briefly` is enough for a refit: it screens what is new, against the verdicts that stand."""
    cell_size_m = geometry.cell_size_m
    _require_places(site, cell_size_m)
    rows, survey, common_share = _in_order_of_time(site, cell_size_m)
    if not survey.labelled.any():
        raise ConflictError(
            "no located report has signal strengths, CSI or ranges: send such reports from at least two places"
        )
    visit = find_visits(survey, cell_size_m)
    screening = screen(survey, visit, rows, cell_size_m, active, briefly)
    kept, states = screening.doubt == Doubt.NONE, screening.states
    survey, visit = without_labels(survey, screening.vague).take(kept), visit[kept]
    _require_places(survey, cell_size_m)

    weight = report_weights(survey)
    cells, cell, size_m = lay_out(survey, weight, cell_size_m, MAX_SQUARES)
    new, life = _new(survey, active.period if active else None), states.lifespans
    dataset = Dataset(
        survey=replace(survey, levels=states.levels),
        measured=survey.levels,
        cells=cells,
        cell_size_m=size_m,
        spot_size_m=spot_size_m(survey, cell_size_m, size_m),
        cell=cell,
        weight=weight,
        new=new,
        visit=visit,
        renewed=life.start > np.median(np.flatnonzero(survey.labelled & ~new)),
        gone=life.gone,
        resolution_m=screening.resolution_m or size_m,
    )
    former = before_unconfirmed_change(dataset, life)
    doubt, vague = _for_all(site, rows, screening.doubt), np.isin(np.arange(len(site)), rows[screening.vague])
    held, left_out = np.count_nonzero(doubt), np.count_nonzero(site.labelled) - np.count_nonzero(site.labelled[rows])
    notes = {
        f"{vague.sum():,} vague locations were left out where sharper reports exist.": vague.any(),
        f"{held:,} reports were held back: the site's health says whose, and why.": held,
        f"The model learned from a sample of {survey.labelled.sum():,} located reports.": left_out,
        f"The site is so large that the model's cells are {size_m:g} m wide. "
        f"It learned places in squares of {dataset.spot_size_m:g} m.": size_m > cell_size_m,
    }
    return Preparation(
        dataset=_without_floods(dataset),
        former=former and _without_floods(former),
        doubt=doubt,
        vague=vague,
        unconfirmed=np.isin(np.arange(len(site)), rows[screening.unconfirmed]),
        established=screening.judged,
        moved=confirmed_moves(dataset, life),
        transmitters=states.describe(survey),
        notes=[note for note in notes if notes[note]],
        common_share=common_share,
    )


def unscreened(site: Survey, cell_size_m: float) -> Survey:
    """The reports to learn from where too few are located to check each other. What is held back stays so."""
    site = site.take(site.standing != Standing.HELD)
    return _in_order_of_time(site, cell_size_m)[1] if len(site) else site


def doubted(site: Survey, geometry: Geometry) -> Bools:
    """The reports that established ones contradict, for work that comes before the calibration proper."""
    rows, survey, _ = _in_order_of_time(site, geometry.cell_size_m)
    doubt, _, _ = vet_newer(survey, find_visits(survey, geometry.cell_size_m), geometry.cell_size_m)
    return np.asarray(_for_all(site, rows, doubt) != Doubt.NONE)


def _in_order_of_time(site: Survey, cell_size_m: float) -> tuple[Ints, Survey, float]:
    """The rows to learn from, those reports with their true times, and the share of the readings that they keep."""
    dated = replace(site, time_s=true_times(site))
    rows = sample(dated, cell_size_m, np.random.default_rng(SEED))
    return rows, *_common(dated.take(rows))


def _for_all(site: Survey, rows: Ints, sampled: Ints) -> Ints:
    """The doubt about each report. A new one outside the sample goes with the one that its source sent before."""
    doubt = np.where(site.standing == Standing.HELD, Doubt.AS_BEFORE, Doubt.NONE)
    doubt[rows] = sampled
    judged = np.isin(np.arange(len(site)), rows) | (site.standing != Standing.UNJUDGED)
    order = np.flatnonzero(site.labelled)[np.argsort(site.source[site.labelled], kind="stable")]
    last = order[np.maximum.accumulate(np.where(judged[order], np.arange(len(order)), 0))]
    shares = (
        ~judged[order]
        & (site.source[last] == site.source[order])
        & ~np.isin(doubt[last], (Doubt.SLIP, Doubt.AS_BEFORE))
    )
    doubt[order[shares]] = doubt[last[shares]]
    return doubt


def _without_floods(dataset: Dataset) -> Dataset:
    """Keeps a spread of what one source sent from one cell, where that is far more than is usual on the site."""
    rows = np.flatnonzero(dataset.labelled)
    group = numbered(np.column_stack([dataset.survey.source, dataset.cell])[rows])[1]
    sizes = np.bincount(group)
    limit = max(MIN_FLOOD, FLOOD_TIMES * np.median(sizes))
    dropped = np.zeros(len(dataset), bool)
    dropped[rows] = np.random.default_rng(SEED).random(len(rows)) * sizes[group] > limit
    return dataset.take(~dropped) if dropped.any() else dataset


def _require_places(survey: Survey, cell_size_m: float) -> None:
    if not survey.labelled.any():
        raise ConflictError(
            "no report says where it was taken: "
            "list the site's equipment, or send reports with a location from at least two places"
        )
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
    wifi = np.array([each.technology == "wifi" for each in survey.transmitters])
    # Unknown Bluetooth addresses are never counted against a scan.
    share = float(hearings[columns].sum() / (hearings[columns].sum() + np.delete(hearings * wifi, columns).sum()))
    return replace(survey, transmitters=names, levels=survey.levels[:, columns]), share


def _new(survey: Survey, seen_period: int | None) -> Bools:
    """What the active model has not seen, or else the last month. Nothing is new unless a located report is older."""
    recent = age_s(survey) < NEW_S
    for new in (recent,) if seen_period is None else (survey.period > seen_period, recent):
        if new.any() and (survey.labelled & ~new).any():
            return np.asarray(new)
    return np.zeros(len(survey), bool)
