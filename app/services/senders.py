"""Who sent a report or a walk, and how two keys that chose one name are told apart."""

import hashlib
from typing import NamedTuple, Self

from hereabouts.wire.batches import NewBatch
from hereabouts.wire.fields import MAX_NAME_LENGTH
from hereabouts.wire.keys import KeyInfo

KEY_MARK = "@"
# Stands for the key of a tag, whose scans come from many receivers with keys of their own.
RECEIVERS = "receivers"
_DIGEST_LETTERS = 24


class Sender(NamedTuple):
    key_id: str
    relays: bool  # it may pass on what others measured, as admins and imports do
    batch: NewBatch | None
    tag_pk: int | None = None  # of the tag that was heard. Once that is erased, nothing more is stored

    @classmethod
    def of(cls, key: KeyInfo, batch: NewBatch | None = None) -> Self:
        return cls(key.id, key.role == "admin" or batch is not None, batch)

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
