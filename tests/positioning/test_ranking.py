import numpy as np
import pytest

from app.positioning.ranking import largest, take_likeliest


@pytest.mark.parametrize("shape", [(1, 32), (3, 100), (8, 32), (8, 100), (50, 1_331), (2, 15_005)])
@pytest.mark.parametrize("distinct", [5, 10**6])
def test_the_largest_scores_are_found_wherever_they_lie(shape, distinct):
    scores = np.random.default_rng(0).integers(-distinct, distinct, shape).astype(np.float32)
    scores[0, -1] = 2 * distinct
    columns = largest(scores, 32)
    assert all(len(set(row)) == 32 for row in columns.tolist())
    assert (np.sort(np.take_along_axis(scores, columns, 1)) == np.sort(scores)[:, -32:]).all()


def test_no_cell_is_listed_twice_where_the_rest_are_impossible():
    cells, shares = take_likeliest(np.array([[0, 0.25, 0, 0.75]], np.float32), 3)
    assert (cells.tolist(), shares.tolist()) == ([[3, 1, 0]], [[0.75, 0.25, 0]])
