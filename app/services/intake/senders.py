"""Who sent a report or a walk, and how two keys that chose one name are told apart."""

import hashlib
from datetime import datetime, timedelta
from typing import NamedTuple, Self

import msgspec

from hereabouts.errors import InvalidInputError
from hereabouts.wire.batches import NewBatch
from hereabouts.wire.fields import MAX_NAME_LENGTH, Time
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.stays import SENT_AT

KEY_MARK = "@"
# Stands for the key of a tag, whose scans come from many receivers with keys of their own.
RECEIVERS = "receivers"
# Allows for a clock that is set to the wrong time zone.
MAX_CLOCK_LEAD = timedelta(days=1)
_DIGEST_LETTERS = 24
# What even a wrong clock shows. A board without a battery starts at 1970, in its own time zone.
_YEARS = range(1969, 3000)


class Sender(NamedTuple):
    key_id: str
    relays: bool  # it may pass on what others measured, as admins and imports do
    batch: NewBatch | None
    tag_pk: int | None = None  # of the tag that was heard. Once that is erased, nothing more is stored
    sent: datetime | None = None  # what its clock showed as it sent the request
    only_for_stay: bool = False  # its scans are stored only if a stay places them

    @classmethod
    def of(cls, key: KeyInfo, batch: NewBatch | None = None, sent_at: str | None = None) -> Self:
        try:
            sent = None if sent_at is None else msgspec.convert(sent_at, Time)
            if sent and sent.year not in _YEARS:
                raise msgspec.ValidationError
        except msgspec.ValidationError:
            raise InvalidInputError(f"write the {SENT_AT} header as 2026-03-01T10:00:00.250Z") from None
        return cls(key.id, key.role == "admin" or batch is not None, batch, sent=sent)

    def may_repeat(self, first_key_id: str, states_its_time: bool) -> bool:
        """Whether equal content under another key's id is the same measurement, and no coincidence."""
        return self.relays or states_its_time or not first_key_id


def qualified(name: str, key_id: str) -> str:
    """What a key's device, report or walk is called where another key had the name first."""
    whole = f"{name}{KEY_MARK}{key_id}"
    if len(whole) <= MAX_NAME_LENGTH:
        return whole
    ending = f"~{hashlib.sha256(name.encode()).hexdigest()[:_DIGEST_LETTERS]}{KEY_MARK}{key_id}"
    return name[: MAX_NAME_LENGTH - len(ending)] + ending
