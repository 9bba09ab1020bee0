import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from workers.training.methods.mkmmd.mmd import KERNEL_WIDTHS, mk_mmd


def by_loops(first, second, scale):
    def mean_kernel(us, vs):
        return np.mean(
            [sum(np.exp(-((u - v) ** 2).sum() / (scale * w)) for w in KERNEL_WIDTHS) for u in us for v in vs]
        )

    return mean_kernel(first, first) + mean_kernel(second, second) - 2 * mean_kernel(first, second)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 1000))
def test_both_terms_equal_a_double_loop(olds, news, seed):
    rng = np.random.default_rng(seed)
    old, new = rng.normal(size=(olds, 4)), rng.normal(0.5, size=(news, 4))
    old_cells, new_cells = rng.integers(0, 3, olds), rng.integers(-1, 3, news)
    both = np.vstack([old, new])
    scale = np.mean([((u - v) ** 2).sum() for u in both for v in both])
    by_cell = [by_loops(old[old_cells == c], new[new_cells == c], scale) for c in set(old_cells) & set(new_cells)]

    marginal, conditional = mk_mmd(*map(torch.from_numpy, (old, new, old_cells, new_cells)))
    assert marginal.item() == pytest.approx(by_loops(old, new, scale), abs=1e-4)
    assert conditional.item() == pytest.approx(np.mean(by_cell) if by_cell else 0, abs=1e-4)


def test_shrinking_the_features_does_not_lower_the_loss():
    torch.manual_seed(0)
    size, cells = torch.tensor(1.0, requires_grad=True), torch.arange(8) % 2
    sum(mk_mmd(size * torch.randn(8, 4), size * (torch.randn(8, 4) + 1), cells, cells)).backward()
    assert size.grad.item() == pytest.approx(0, abs=1e-4)
