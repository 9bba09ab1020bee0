"""Fitting a `CsiEncoder`: which features a site has, their scales, and which of them change smoothly."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from app.positioning.arrays import Floats, Ints
from app.positioning.csi.encoder import Coder, CsiEncoder
from app.positioning.csi.features import BINS, Block, Kind, Part
from app.positioning.csi.gain import GainScale
from app.positioning.observation import Observation, TransmitterId
from workers.training.dataset import SEED, Dataset
from workers.training.methods.csi.groups import adjacent_rows, group_means

# Sharing rows adds noise of 1 / √(rows × BINS) to a cosine: 0.025, well below what chance similarity has anyway.
MAX_ROWS = 96
# A capture also hears passers-by. These limits keep the transmitters that most visits heard.
MAX_CSI_TRANSMITTERS = 512
MAX_OTHER_TRANSMITTERS = 256
# Each part's length in the detail. The ripple and a level say less than the rest, and a fourth power has more noise.
PART_WEIGHTS: dict[Part, float] = {
    "level": 0.6,
    "amplitude": 1.0,
    "ripple": 0.5,
    "phase": 1.0,
    "echoes": 1.0,
    "half turns": 1.0,
    "quarter turns": 0.5,
}
# In units of a part's usual squared length: see `Coder`. A level is one number, and would keep only its sign.
SOFTNESS, LEVEL_SOFTNESS = 0.1, 2.0
# Phase turns with every wavelength, and levels are trends already.
TREND_PARTS = ("amplitude", "ripple", "echoes")
# Each costs a column of the trend map for every transmitter, and later ones are seldom significant.
MAX_FACTORS = 6
# With F features and n places, chance alone gives autocorrelations of about √(F / n). A factor must beat that well.
SIGNIFICANCE = 1.3
# Of the mean variance, so that no factor is built on a direction that holds only rounding.
COVARIANCE_FLOOR = 0.01
# A feature that varies by less than this is the same in every report, but for rounding.
LEAST_SPREAD = 1e-3


def fit_encoder(
    dataset: Dataset,
    scans: Sequence[Observation],
    blocks: Sequence[tuple[Kind, Block]],
    gain_scales: tuple[GainScale, ...],
) -> CsiEncoder | None:
    """`blocks` are what `extract` found in `scans`, the reports. None when no labelled one has usable CSI."""
    senders = _senders(dataset, blocks)
    if not senders:
        return None
    located = [scans[row] for row in np.flatnonzero(dataset.labelled).tolist()]
    wifi, ble = (
        Counter(name for scan in located for name in scan.wifi),
        Counter(name for scan in located for name in scan.ble),
    )
    heard = Counter({TransmitterId("wifi", name): count for name, count in wifi.items() if name not in senders})
    heard.update({TransmitterId("ble", name): count for name, count in ble.items()})
    with_csi = {TransmitterId("wifi", address) for address in senders}
    others = [each for each, _ in heard.most_common(MAX_OTHER_TRANSMITTERS)]
    transmitters = (*sorted(with_csi), *sorted(others))

    coders, rows, columns = [], 0, 2 * len(transmitters)
    for kind, block in sorted(_by_kind(dataset, blocks, senders).items()):
        coders.append(_coder(kind, block, dataset, rows, columns))
        rows, columns = rows + coders[-1].rows.size, columns + coders[-1].columns.size
    return CsiEncoder(transmitters, tuple(coders), min(rows, MAX_ROWS), gain_scales)


def _senders(dataset: Dataset, blocks: Sequence[tuple[Kind, Block]]) -> set[str]:
    visits = {
        (name, visit)
        for kind, block in blocks
        if kind.part == "amplitude"
        for name, visit, labelled in zip(
            block.transmitters, dataset.visit[block.scans].tolist(), dataset.labelled[block.scans], strict=True
        )
        if labelled
    }
    return {name for name, _ in Counter(sorted(name for name, _ in visits)).most_common(MAX_CSI_TRANSMITTERS)}


def _by_kind(dataset: Dataset, blocks: Sequence[tuple[Kind, Block]], senders: set[str]) -> dict[Kind, Block]:
    """One block of each kind, of labelled reports and chosen transmitters only."""
    pieces: dict[Kind, list[Block]] = defaultdict(list)
    labelled = dataset.labelled
    for kind, (scans, names, values) in blocks:
        if len(kept := np.flatnonzero(labelled[scans] & [name in senders for name in names])):
            pieces[kind].append(Block(scans[kept], [names[row] for row in kept.tolist()], values[kept]))
    return {
        kind: Block(
            np.concatenate([block.scans for block in some]),
            [name for block in some for name in block.transmitters],
            np.concatenate([block.values for block in some]),
        )
        for kind, some in pieces.items()
    }


def _coder(kind: Kind, block: Block, dataset: Dataset, first_row: int, first_column: int) -> Coder:
    names, sender = np.unique(block.transmitters, return_inverse=True)
    # Places count equally however often they were reported.
    pairs, pair = np.unique(np.column_stack([sender, dataset.cell[block.scans]]), axis=0, return_inverse=True)
    in_cells = group_means(block.values, pair)
    # The mean of all transmitters counts as one more place, so that one heard in a single place keeps its features.
    places = np.bincount(pairs[:, 0])[:, None]
    centres = (places * group_means(in_cells, pairs[:, 0]) + in_cells.mean(0)) / (places + 1)
    variance = max(float(((block.values - centres[sender]) ** 2).sum(1).mean()), LEAST_SPREAD**2)
    softness = LEVEL_SOFTNESS if kind.part == "level" else SOFTNESS

    factors: Floats = np.zeros((block.values.shape[1], 0))
    if kind.part in TREND_PARTS:
        factors = smooth_factors(in_cells - centres[pairs[:, 0]], adjacent_rows(dataset, pairs))
    rows = first_row + np.arange(centres.size // BINS).reshape(len(names), -1)
    signs = np.where(rows < MAX_ROWS, 1, np.random.default_rng([SEED, first_row]).choice([-1, 1], rows.shape))
    return Coder(
        *kind,
        transmitters=tuple(names.tolist()),
        centres=centres.astype(np.float32),
        rows=rows % MAX_ROWS,
        signs=signs.astype(np.float32),
        weight=PART_WEIGHTS[kind.part] * (1 + softness) ** 0.5,
        softness=softness * variance,
        factors=factors.astype(np.float32),
        columns=first_column + np.arange(len(names) * factors.shape[1]).reshape(len(names), -1),
    )


def smooth_factors(values: Floats, adjacent: Ints) -> Floats:
    """Features × a few: the combinations w of centred features that neighbouring places agree on most.

    They maximise the autocorrelation wᵀC₁w / wᵀC₀w, where C₀ is the covariance of `values` and C₁ that between the
    `adjacent` pairs of its rows, and have wᵀC₀w = 1. Switzer and Green, "Min/max autocorrelation factors", 1984.
    """
    places, width = values.shape
    chance = SIGNIFICANCE * np.sqrt(width / places)
    if chance >= 1 or not len(adjacent) or values.std() < LEAST_SPREAD:
        return np.zeros((width, 0))
    own = values.T @ values / places
    shared = values[adjacent[:, 0]].T @ values[adjacent[:, 1]] / len(adjacent)
    correlations, factors = eigh((shared + shared.T) / 2, own + COVARIANCE_FLOOR * own.trace() / width * np.eye(width))
    return np.asarray(factors[:, correlations > chance][:, -MAX_FACTORS:])
