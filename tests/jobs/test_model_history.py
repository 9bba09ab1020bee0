from datetime import timedelta
from itertools import pairwise

import pytest

from app.services.model_history import spread
from tests.support.building import SURVEY_DAY


def kept_after(hours, count, active=None):
    made = {}
    for hour in range(hours + 1):
        made[hour] = SURVEY_DAY + timedelta(hours=hour)
        made = {version: made[version] for version in spread(made, count, hour if active is None else active)}
    return list(made)


def test_hourly_models_reach_back_to_the_first_with_gaps_that_grow_with_age():
    ages = [24 * 90 - version for version in reversed(kept_after(24 * 90, 20))]
    assert (len(ages), ages[:5], ages[-1]) == (20, [0, 1, 2, 3, 4], 24 * 90)
    assert max(older / newer for newer, older in pairwise(ages[1:])) < 3


@pytest.mark.parametrize(("count", "active", "kept"), [(1, None, [50]), (3, None, [0, 49, 50]), (3, 7, [7, 49, 50])])
def test_a_short_history_keeps_the_newest_and_the_active(count, active, kept):
    assert kept_after(50, count, active) == kept
