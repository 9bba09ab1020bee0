"""The training set of CSI."""

from dataclasses import dataclass, replace

import numpy as np

from app.positioning.arrays import Bools, Ints
from app.positioning.csi.encoder import CsiEncoder
from app.positioning.csi.features import extract
from workers.training.dataset import Dataset, TrainingSet
from workers.training.methods.csi.disturbance import Disturbance
from workers.training.methods.csi.encoder import fit_encoder
from workers.training.methods.csi.gain import levelled_scans
from workers.training.methods.csi.newcomers import without_newcomers
from workers.training.methods.csi.trend_map import TrendFit, fit_trends
from workers.training.prepare.weights import fair_share

# Their features take 150 MB at the widest. Beyond that, each cell keeps its newest reports.
MAX_REPORTS = 20_000
# Reports without CSI only add their levels to the trend map, which needs few for each cell.
MAX_OTHER_REPORTS = 5_000
# The detail of a surveyed spot belongs to that spot alone.
BLUR_CELLS = 0.3


@dataclass(frozen=True, eq=False)
class CsiSet(TrainingSet):
    encoder: CsiEncoder
    trends: TrendFit


def csi_sets(dataset: Dataset) -> list[TrainingSet]:
    has_csi = np.array([len(channels) > 0 for channels in dataset.survey.channels], bool)
    if not dataset.labelled[has_csi].any():
        return []
    chosen = _newest(dataset, has_csi, MAX_REPORTS), _newest(dataset, dataset.labelled & ~has_csi, MAX_OTHER_REPORTS)
    rows = np.sort(np.concatenate(chosen))
    # A newcomer's level can be used at once, through its twin, while the rest of its CSI is held back.
    scans, gain_scales = levelled_scans(dataset.take(rows))
    dataset = without_newcomers(dataset, has_csi).take(rows)
    scans = [replace(scan, channels=kept) for scan, kept in zip(scans, dataset.survey.channels, strict=True)]
    blocks = list(extract(scans))
    encoder = fit_encoder(dataset, scans, blocks, gain_scales)
    if encoder is None:
        return []
    values, present = encoder.assemble(scans, blocks)
    # The trend map learns from every report, or it would draw all scans to where CSI happens to have been surveyed.
    mapped = dataset.labelled & values[:, encoder.detail_width :].any(1)
    trends = fit_trends(dataset.take(mapped), values[mapped, encoder.detail_width :], encoder, present[mapped])
    dataset, values = dataset.take(present), values[present]
    noisy = Disturbance(dataset, values, encoder)
    return [CsiSet(encoder, dataset, values.__getitem__, values.__getitem__, noisy, BLUR_CELLS, trends)]


def _newest(dataset: Dataset, among: Bools, limit: int) -> Ints:
    rows = np.flatnonzero(among)
    return rows[fair_share(dataset.cell[rows], dataset.survey.time_s[rows], limit)]
