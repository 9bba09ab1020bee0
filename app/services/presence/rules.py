"""What a site's settings mean for one tracked device."""

import math

from app.positioning.presence.pace import OVERHEARD, SCANNING, Habit
from app.positioning.presence.record import DeviceRecord
from app.services.intake.senders import RECEIVERS
from app.services.site import Site
from hereabouts.wire.tags import Tag

DAY_S = 86_400
# A device that is no tag and has no history is forgotten this long after its last position.
_REMEMBERED_S = 3_600


def tag_of(site: Site, device: str, key_id: str) -> Tag | None:
    enrolled = site.tags.by_device.get(device) if key_id == RECEIVERS else None
    return enrolled.tag if enrolled else None


def habit_of(tag: Tag | None) -> Habit:
    return OVERHEARD if tag else SCANNING


def set_patience_s(site: Site, tag: Tag | None) -> float | None:
    return (tag.away_after_s if tag else None) or site.settings.away_after_s


def patience_s(site: Site, tag: Tag | None, record: DeviceRecord) -> float:
    return set_patience_s(site, tag) or record.pace.patience_s(habit_of(tag))


def is_fixture(tag: Tag | None) -> bool:
    """It always lies in one place, and so is no occupant."""
    return bool(tag and (tag.location or tag.equipment))


def forgotten_s(site: Site, tag: Tag | None, record: DeviceRecord) -> float:
    """For as long as it has a history, admins must be able to find it."""
    return math.inf if tag else record.seen_s + max(_REMEMBERED_S, DAY_S * site.settings.keep_history_days)
