"""Passing state in the memory of one process."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from cachetools import TTLCache

from hereabouts.errors import UnavailableError

LIFETIME_S = 3_600
COUNTING_WINDOW_S = 60
_MAX_BYTES = 128 * 2**20
_ENTRY_OVERHEAD_BYTES = 400
_SWEEP_S = 10


class RedisAwayError(UnavailableError):
    """For work that then goes on in the process."""


class LiveState:
    """Values by key. `deliver` hears every message that is published."""

    is_shared = False  # with other processes

    def __init__(self, deliver: Callable[[bytes], None]) -> None:
        self._deliver = deliver
        self._values: TTLCache[str, bytes] = TTLCache(
            _MAX_BYTES, LIFETIME_S, getsizeof=lambda value: len(value) + _ENTRY_OVERHEAD_BYTES
        )
        self._counts: Counter[str] = Counter()
        self._window = 0

    async def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        return [self._values.get(key) for key in keys]

    async def put(self, values: Mapping[str, bytes], messages: Sequence[bytes]) -> None:
        """Stores the `values`, and publishes the `messages`."""
        for key, value in values.items():
            self._values[key] = value
        for message in messages:
            self._deliver(message)

    async def with_prefix(self, prefix: str) -> list[bytes]:
        return [value for key in self._keys(prefix) if (value := self._values.get(key))]

    async def forget(self, prefix: str) -> None:
        self.drop(self._keys(prefix))

    def drop(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._values.pop(key, None)

    async def swap(self, key: str, process: str, notes: bytes | None, lifetime_s: float) -> list[bytes]:
        """Leaves this process's notes under the key, if it has any, and gives those of the other processes."""
        return []

    async def withdraw(self, key: str, processes: Sequence[str]) -> None:
        """Removes the notes that they left."""

    async def count(self, key: str) -> int:
        """Counts one more, and says how many that makes in this window."""
        if (window := current_window()) != self._window:
            self._window = window
            self._counts.clear()
        self._counts[key] += 1
        return self._counts[key]

    async def is_up(self) -> bool:
        return True

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_S)
            self._values.expire()

    def _keys(self, prefix: str) -> list[str]:
        return [key for key in self._values if key.startswith(prefix)]


def current_window() -> int:
    return int(time.time()) // COUNTING_WINDOW_S
