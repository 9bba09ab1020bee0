"""A training step on a wide site, where a scan hears few of the transmitters and is near few of the cells."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional

from app.positioning.sparse import row_numbers

# Where a scan hears under this share of the transmitters, fetching their weights beats multiplying by all.
SPARSE_SHARE = 1 / 40
# Beyond so many cells, a scan is scored on its nearest, and on so many others that are drawn anew for each batch.
MAX_SCORED_CELLS, NEAR_CELLS, DRAWN_CELLS = 2_000, 21, 256
# A usual batch would then have next to nothing for each area, and cost less than the update of all the weights.
# So a step takes up to this many batches, as long as that leaves enough steps.
MAX_BATCHES_A_STEP, ENOUGH_STEPS = 4, 1_000


def batches_a_step(batches: float) -> int:
    return int(np.clip(batches // ENOUGH_STEPS, 1, MAX_BATCHES_A_STEP))


def store_by_input(layers: nn.Module) -> None:
    """Lays each input's weights side by side in memory, so that they can be fetched without the others."""
    _, linear, *_ = layers.children()
    linear.weight = nn.Parameter(linear.get_parameter("weight").detach().T.contiguous().T)


def through(layers: nn.Module, scans: csr_array) -> Tensor:
    """`layers(scans)`, from the readings alone. The first layer must not mind their order, and the second is linear."""
    scaling, linear, *rest = layers.children()
    assert isinstance(linear, nn.Linear)
    scan, shape = row_numbers(scans), (scans.shape[0], max(1, np.diff(scans.indptr).max()))
    padded = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
    for table, stored in zip(padded, (scans.indices, scans.data), strict=True):
        table[scan, np.arange(scans.nnz) - scans.indptr[scan]] = stored
    columns, values = (torch.from_numpy(table).to(linear.weight.device) for table in padded)
    sums = functional.embedding_bag(columns, linear.weight.T, mode="sum", per_sample_weights=scaling(values))
    features: Tensor = nn.Sequential(*rest)(sums + linear.bias)
    return features


def sampled_log_softmax(head: nn.Linear, features: Tensor, near: Tensor, drawn: Tensor) -> Tensor:
    """The log-probabilities of each scan's `near` cells, scans × a few, by a sampled softmax.

    log p(c) = s(c) − log(Σ exp s(near) + cells / drawn · Σ exp s(drawn and not near))
    """
    scored, parts = torch.cat([near.ravel(), drawn]), [near.numel(), len(drawn)]
    (near_weight, far_weight), (near_bias, far_bias) = (
        each.index_select(0, scored).split(parts) for each in (head.weight, head.bias)
    )
    own = torch.linalg.vecdot(near_weight.view(*near.shape, -1), features[:, None]) + near_bias.view(near.shape)
    far = functional.linear(features, far_weight, far_bias + np.log(head.out_features / len(drawn)))
    is_near = near.new_zeros((len(near), head.out_features), dtype=torch.bool).scatter_(1, near, True)
    # A named zone is listed as its own every neighbour, and must count once.
    copies = (near == near[:, :1]).sum(dim=1, keepdim=True)
    total = torch.cat([own - copies.log(), far.masked_fill(is_near[:, drawn], -torch.inf)], dim=1)
    log_probabilities: Tensor = own - total.logsumexp(dim=1, keepdim=True)
    return log_probabilities
