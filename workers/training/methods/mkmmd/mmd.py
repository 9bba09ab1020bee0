"""Multi-kernel maximum mean discrepancy."""

import torch
from torch import Tensor

# The Gaussians' squared widths, as multiples of the batch's mean squared distance.
KERNEL_WIDTHS = (0.125, 0.25, 0.5, 1.0, 2.0)


def mk_mmd(old: Tensor, new: Tensor, old_cells: Tensor, new_cells: Tensor) -> tuple[Tensor, Tensor]:
    """The marginal and the conditional MMD² between two batches of features, n × d and m × d.

    MMD²(a, b) = mean k(a, a) + mean k(b, b) − 2 mean k(a, b) = eᵀKe, where e is 1/n on a and −1/m on b, and
    k(u, v) = Σ exp(−|u − v|² / width). The marginal one is MMD²(old, new). The conditional one is the mean of
    MMD²(old in a cell, new in that cell) over the cells that have both. A negative cell means no label.

    "Self-Calibrating Indoor Localization with Crowdsourcing Fingerprints and Transfer Learning".
    """
    both = torch.cat([old, new])
    lengths = both.square().sum(dim=1)
    squared = (lengths[:, None] + lengths - 2 * both @ both.T).clamp(min=0)
    # The gradient flows through the mean too. Otherwise the network could shrink all features to escape the loss.
    relative = squared / (squared.mean() + 1e-6)
    kernel = torch.stack([torch.exp(-relative / width) for width in KERNEL_WIDTHS]).sum(dim=0)

    is_old = torch.arange(len(both), device=both.device) < len(old)
    signs = torch.where(is_old, 1 / len(old), -1 / len(new)).to(both.dtype)
    cells = torch.cat([old_cells, new_cells])
    together = (cells[:, None] == cells) & (cells >= 0)
    olds, news = (together & is_old).sum(dim=1), (together & ~is_old).sum(dim=1)
    shared = (olds > 0) & (news > 0)
    cell_signs = shared * torch.where(is_old, 1 / olds.clamp(min=1), -1 / news.clamp(min=1)).to(both.dtype)
    shared_cells = cell_signs.clamp(min=0).sum().clamp(min=1)
    return signs @ kernel @ signs, cell_signs @ (kernel * together) @ cell_signs / shared_cells
