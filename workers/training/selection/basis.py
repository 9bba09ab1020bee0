"""Whether the active model's choice of methods still stands, so that a calibration need only refit them."""

import numpy as np
from scipy.spatial import KDTree

from app.positioning.arrays import Bools
from app.positioning.drift import ASSESSED_REPORTS, judge, signs_in_reports
from app.positioning.model import Model
from app.positioning.sparse import heard_columns
from app.positioning.survey import NONE, Standing, Survey
from hereabouts.wire.records import BEACON_MARK, Basis, Record
from workers.training.dataset import Dataset
from workers.training.gridding import stacked

# The methods are chosen anew once this share of the reports' weight has come or gone since they last were.
MAX_CHANGED_SHARE = 0.05
# A report further than so many cell widths from the model's cells is from new ground.
MAPPED_CELLS = 1.0
# A transmitter with no reading above this quantile of all tells little, and a few reports can tip its state.
FAINT_QUANTILE = 0.9


def basis_of(dataset: Dataset, period: int, equipment_option: int) -> Basis:
    located = int(dataset.labelled.sum())
    return Basis(period=period, located=located, traits=_traits(dataset), equipment_option=equipment_option)


def may_stand(active: Model, record: Record, survey: Survey) -> bool:
    """A guess at `still_stands` from the number of reports, before any is screened."""
    if record.basis is None or survey.period.max(initial=0) <= active.period:
        return False
    later = (survey.period > record.basis.period) & (survey.standing != Standing.HELD)
    return bool(later.mean() <= MAX_CHANGED_SHARE)


def still_stands(active: Model, record: Record, dataset: Dataset) -> bool:
    """Whether the reports since are few, and more of the same. Whoever asks with none wants everything tried again."""
    basis, fresh = record.basis, dataset.survey.period > active.period
    if (
        basis is None
        or not fresh.any()
        or (basis.traits, active.cell_size_m) != (_traits(dataset), dataset.cell_size_m)
    ):
        return False
    newest = dataset.as_measured().take(np.flatnonzero(fresh)[-ASSESSED_REPORTS:])
    return (
        _changed_share(basis, dataset) <= MAX_CHANGED_SHARE
        and _on_mapped_ground(active, dataset.survey.take(fresh))
        and not judge(record, active.cell_size_m, signs_in_reports(active, newest), None).reasons
    )


def same_transmitters(active: Model, earlier: Record, model: Model, record: Record, dataset: Dataset) -> bool:
    """None that either model reads has come, gone, moved or got another twin in between, but for faint ones."""
    levels, names = dataset.measured, dataset.survey.transmitters
    loud = levels.indices[levels.data >= np.quantile(levels.data, FAINT_QUANTILE)] if levels.nnz else []
    faint = {names[column] for column in np.setdiff1d(heard_columns(levels), loud)}

    def changes(listed: Record, *readers: Model) -> set[tuple[str, str, str | None]]:
        read = {address for reader in readers for _, address in reader.transmitters - faint}
        changed = (each for each in listed.transmitters if each.state != "alive")
        return {(each.id, each.state, each.twin) for each in changed if each.id.removeprefix(BEACON_MARK) in read}

    return changes(earlier, active) == changes(record, active, model)


def _traits(dataset: Dataset) -> list[str]:
    """What decides which methods are tried."""
    survey, located = dataset.survey, dataset.labelled
    heard = heard_columns(survey.levels[np.flatnonzero(located)])
    traits = {
        "csi": any(survey.channels[row] for row in np.flatnonzero(located)),
        "ranges": survey.ranged.any(),
        "revisits": dataset.revisited,
    }
    return sorted({name for name in traits if traits[name]} | {survey.transmitters[n].technology for n in heard})


def _changed_share(basis: Basis, dataset: Dataset) -> float:
    """Of all reports, or of the located ones if that is more. Earlier ones may have been held back or let in since."""
    later, located = dataset.survey.period > basis.period, dataset.labelled

    def later_share(among: Bools) -> float:
        return float(np.average(later[among], weights=dataset.weight[among]))

    rejudged = abs(np.count_nonzero(located & ~later) / basis.located - 1)
    return max(later_share(located) + rejudged, later_share(np.ones_like(later)))


def _on_mapped_ground(active: Model, reports: Survey) -> bool:
    cells = active.surveyed_cells
    mapped = KDTree(stacked(cells.places, cells.floor)[cells.placed])
    gaps_m = mapped.query(stacked(reports.places, reports.floor)[reports.placed])[0]
    zones = {reports.zones[zone] for zone in reports.zone if zone != NONE}
    return bool(np.all(gaps_m <= MAPPED_CELLS * active.cell_size_m)) and zones <= cells.rooms.keys()
