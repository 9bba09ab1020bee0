"""The notes that other processes still hold must not bring back a device that was erased, or a zone's old name."""

import time
import zlib
from collections.abc import Iterable

from app.services.presence.note import Note

# Other processes go on using a zone's old name for a moment.
_RENAME_LAG_S = 1.0
_VOIDED_FOR_S = 3_600


class Voided:
    def __init__(self, until_s: dict[int, float]) -> None:
        """`until_s` is by the digest of a name."""
        oldest_s = time.time() - _VOIDED_FOR_S
        self.until_s = {digest: time_s for digest, time_s in until_s.items() if time_s > oldest_s}

    def add_devices(self, names: Iterable[str]) -> None:
        self.until_s |= {_digest("device", name): time.time() for name in names}

    def add_zone(self, name: str) -> None:
        self.until_s[_digest("zone", name)] = time.time() + _RENAME_LAG_S

    def covers(self, note: Note) -> bool:
        names = ("device", note.listed_name), ("device", note.position.device), ("zone", note.position.zone)
        return bool(self.until_s) and any(note.seen_s <= self.until_s.get(_digest(*each), 0) for each in names)


def _digest(kind: str, name: str | None) -> int:
    """Too short to tell a name by. One that matches by chance costs its device a second of positions."""
    return zlib.crc32(f"{kind} {name}".encode()) % 2**16
