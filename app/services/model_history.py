"""Which model versions a site keeps: recent ones densely, and older ones ever more sparsely."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import Connection

from app.storage import models

# The newest versions are all kept: this share of `keep_models`, and at least the one before the last.
_DENSE_SHARE, _MIN_DENSE = 0.25, 2


def thin(connection: Connection, site_pk: int, count: int, active: int | None) -> None:
    models.remove(connection, site_pk, surplus(connection, site_pk, count, active))


def surplus(connection: Connection, site_pk: int, count: int, active: int | None) -> set[int]:
    """Published versions and rejected ones are counted apart, so that rejects never push out a way back."""
    rejected = list(models.ages(connection, site_pk, published=False))[:-count]
    published = models.ages(connection, site_pk, published=True)
    return {*rejected, *(published.keys() - spread(published, count, active))} - {active}


def spread(made: Mapping[int, datetime], count: int, active: int | None) -> list[int]:
    """The versions to keep, of those in `made`, which lists the oldest first."""
    kept = list(made)
    safe = {active, *kept[-min(count, max(_MIN_DENSE, round(count * _DENSE_SHARE))) :]}

    def gap_for_its_age(index: int) -> float:
        if index == 0:
            return float("inf")
        older, own, newer = (made[version] for version in kept[index - 1 : index + 2])
        return (newer - older).total_seconds() / max((made[kept[-1]] - own).total_seconds(), 1e-6)

    while len(kept) > count and (spare := [index for index, version in enumerate(kept) if version not in safe]):
        del kept[min(spare, key=gap_for_its_age)]
    return kept
