"""A small simulated floor of 12 × 9 m with eight access points."""

from datetime import UTC, datetime, timedelta

import numpy as np

ACCESS_POINTS = [(0, 0), (6, 0), (12, 0), (12, 4.5), (12, 9), (6, 9), (0, 9), (0, 4.5)]
PLACES = [(x, y) for x in (1.5, 4.5, 7.5, 10.5) for y in (1.5, 4.5, 7.5)]
SURVEY_DAY = datetime(2024, 3, 1, 9, tzinfo=UTC)


def address(number, generation=0):
    return f"00:00:5e:00:{generation:02x}:{number:02x}"


def scan(x, y, rng=None, replaced=0):
    """The first `replaced` access points have new addresses. Without `rng` there is no noise."""
    levels = [-35 - 30 * np.log10(1 + np.hypot(x - ax, y - ay)) for ax, ay in ACCESS_POINTS]
    noise = rng.normal(0, 1, len(levels)) if rng else np.zeros(len(levels))
    heard = enumerate(np.round(levels + noise).tolist())
    return {"wifi": [{"bssid": address(n, n < replaced), "rssi": int(level)} for n, level in heard]}


def report(x, y, **fields):
    return scan(x, y) | {"location": {"x": x, "y": y}} | fields


def survey(rounds=3, seed=0, day=0, replaced=0, **fields):
    rng = np.random.default_rng(seed)
    return [
        scan(x, y, rng, replaced)
        | {"location": {"x": x, "y": y}, "time": (SURVEY_DAY + timedelta(days=day, hours=turn, minutes=n)).isoformat()}
        | fields
        for turn in range(rounds)
        for n, (x, y) in enumerate(PLACES)
    ]


def miss_m(answer, x, y):
    return float(np.hypot(answer["x"] - x, answer["y"] - y))


def in_centimetres(**fields):
    """A later survey by someone who mistook the unit."""
    reports = survey(seed=1, day=1, **fields)
    return [each | {"location": {name: 100 * metres for name, metres in each["location"].items()}} for each in reports]
