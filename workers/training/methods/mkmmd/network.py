"""The MK-MMD network: one training loop, for any encoder."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from app.positioning.arrays import Floats, Ints
from app.positioning.methods.network import Network
from workers.training.dataset import SEED, Dataset, TrainingSet, WarmStart
from workers.training.gridding import Targets
from workers.training.methods.mkmmd import wide
from workers.training.methods.mkmmd.batches import batches
from workers.training.methods.mkmmd.domains import Domains
from workers.training.methods.mkmmd.exporting import continue_from, exported
from workers.training.methods.mkmmd.mmd import mk_mmd
from workers.training.methods.mkmmd.optimiser import Optimiser

BATCH = 128
MIN_STEPS = 100
# Steps × weights stay below this, which is a minute or two of one core.
MAX_WEIGHT_STEPS = 8e9
# A network with more weights than this for each report stops sooner, before it has learned them by heart.
WEIGHTS_PER_REPORT = 150
WARM_UP_SHARE = 0.1
HIDDEN = 192
# Most inputs are 0, so the others are scaled up to get the first layer moving.
INPUT_GAIN = 2.0
# λ, as in the paper. Its μ = 0.5 would drown the labels: a batch has one or two scans of a cell, so mostly their noise.
MARGINAL_WEIGHT, CONDITIONAL_WEIGHT = 0.5, 0.025
# The discrepancy costs as much as the rest of a step, so it joins every so many, with that many times the weight.
MMD_EVERY = 4
MMD_BATCH = 48


class Backbone(NamedTuple):
    """The layers up to the fully connected one, whose output the two domains are compared on, and how they learn."""

    layers: nn.Module
    width: int
    learning_rate: float = 4e-3
    steps_per_root_report: float = 20.0
    smoothing: float = 0.0  # the share of each target that is spread over all cells
    sharpness: float = 1.0  # a factor on the scores that are served


class _Sharpened(nn.Module):
    def __init__(self, sharpness: float) -> None:
        super().__init__()
        self.sharpness = sharpness

    def forward(self, scores: Tensor) -> Tensor:
        return self.sharpness * scores


class _Levelled(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        loud = values * values
        levelled: Tensor = INPUT_GAIN * loud / (torch.linalg.vector_norm(loud, dim=1, keepdim=True) + 0.1).sqrt()
        return levelled


def dense_backbone(shape: tuple[int, ...]) -> Backbone:
    """A list of transmitters has no neighbours to convolve over.

    Squaring favours loud readings, which say more and flicker less. Dividing a scan by the root of its length then
    takes out much of a phone's gain, and leaves a lone transmitter a level.
    """
    layers = nn.Sequential(_Levelled(), nn.Linear(shape[0], HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN), nn.ReLU())
    return Backbone(layers, HIDDEN, learning_rate=1e-2, steps_per_root_report=50.0)


def fit(
    training: TrainingSet,
    start: WarmStart | None,
    backbone: Callable[[tuple[int, ...]], Backbone] = dense_backbone,
    mmd_weight: float = 1.0,
) -> Network:
    """Minimises cross-entropy + λ·MMD²(old, new) + μ·mean over cells of MMD²(old in the cell, new in the cell).

    `mmd_weight` is a factor on both λ and μ.
    """
    dataset, rng = training.dataset, np.random.default_rng(SEED)
    torch.manual_seed(SEED)
    example = training.features(np.arange(1))
    built = backbone(example.shape[1:])
    head = nn.Linear(built.width, len(dataset.cells))
    network = nn.Sequential(built.layers, head)
    if start:
        continue_from(start, network, training)
    of_levels = training.crossed is not None
    sparse = of_levels and dataset.survey.levels.nnz < wide.SPARSE_SHARE * len(dataset) * example.size
    sampled = of_levels and len(dataset.cells) > wide.MAX_SCORED_CELLS
    if sparse:
        wide.store_by_input(built.layers)
    usual_steps = _steps(dataset, built, network)
    size = BATCH * (wide.batches_a_step(usual_steps) if sampled else 1)
    steps = int(max(MIN_STEPS, dataset.effort * usual_steps * (BATCH / size)))
    # A short continuation has no time to recover from being shaken at the full rate.
    learning_rate = built.learning_rate * (dataset.effort if start else 1)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device)

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device)

    def scores_of(rows: Ints) -> Floats:
        with torch.no_grad():
            scores: Floats = network.eval()(tensor(training.features(rows))).cpu().numpy()
        network.train()
        return scores

    def cross_entropy(values: Floats | csr_array, targets: Targets) -> Tensor:
        features = wide.through(built.layers, values) if isinstance(values, csr_array) else built.layers(tensor(values))
        near, shares = map(tensor, targets)
        if sampled:
            near, shares = near[:, : wide.NEAR_CELLS], shares[:, : wide.NEAR_CELLS]
            drawn = tensor(rng.choice(len(dataset.cells), wide.DRAWN_CELLS, replace=False))
            return -(wide.sampled_log_softmax(head, features, near, drawn) * shares).sum() / size
        log_probabilities: Tensor = head(features).log_softmax(dim=1)
        loss = -(log_probabilities.gather(1, near) * shares).sum() / size
        return torch.lerp(loss, -log_probabilities.mean(), built.smoothing) if built.smoothing else loss

    domains = Domains(dataset)
    optimiser = Optimiser(network)
    for step, batch in zip(range(steps), batches(training, size, rng, sparse), strict=False):
        loss = cross_entropy(*batch)
        done = (step + 0.5) / steps
        # Until it has warmed up, the network cannot guess where an unlabelled scan is from.
        if mmd_weight and domains.both and step % MMD_EVERY == 0 and done > WARM_UP_SHARE:
            pairs = domains.draw(MMD_BATCH, scores_of, rng)
            features = built.layers(tensor(training.noisy(pairs, rng)))
            marginal, conditional = mk_mmd(*features.split(MMD_BATCH), *tensor(dataset.cell[pairs]).split(MMD_BATCH))
            loss = loss + MMD_EVERY * mmd_weight * (MARGINAL_WEIGHT * marginal + CONDITIONAL_WEIGHT * conditional)
        optimiser.descend(loss, learning_rate * min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE)))
    return exported(network.append(_Sharpened(built.sharpness)).cpu().eval(), torch.from_numpy(example))


def _steps(dataset: Dataset, backbone: Backbone, network: nn.Module) -> float:
    reports, weights = np.count_nonzero(dataset.labelled), sum(each.numel() for each in network.parameters())
    restraint = min(1.0, np.sqrt(WEIGHTS_PER_REPORT * reports / weights))
    return float(min(restraint * backbone.steps_per_root_report * np.sqrt(reports), MAX_WEIGHT_STEPS / weights))
