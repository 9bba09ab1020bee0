"""Sightings that wait for the service. They are of everyone who came near, so they never touch a disk."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from time import monotonic
from typing import NamedTuple

import msgspec

from hereabouts.errors import InvalidInputError, TooLargeError
from hereabouts.wire.fields import MAX_BATCH
from hereabouts.wire.sightings import Sighting, SightingReceipt

# Long enough for a service to restart. What is older says nothing of where a tag is now.
MAX_AGE_S = 60
MAX_BYTES = 16 * 2**20
_BATCH_BYTES = 2 * 2**20


class _Waiting(NamedTuple):
    sighting: Sighting
    size: int
    since: float


class Backlog:
    """Each has its time by then, so sending one again counts nothing twice. The oldest give way."""

    def __init__(self) -> None:
        self._waiting: deque[_Waiting] = deque()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, sightings: Iterable[Sighting]) -> None:
        now = monotonic()
        for sighting in sightings:
            self._waiting.append(_Waiting(sighting, size := len(msgspec.json.encode(sighting)), now))
            self._bytes += size
        while self._waiting and (self._bytes > MAX_BYTES or now - self._waiting[0].since > MAX_AGE_S):
            self._drop(1)

    def drain(self, send: Callable[[list[Sighting]], SightingReceipt]) -> Iterator[SightingReceipt]:
        """Oldest first. A sighting goes only once the service has answered for it."""
        while batch := self._oldest():
            try:
                receipt = send(batch)
            except (InvalidInputError, TooLargeError):  # it would be refused again, and hold up the rest
                self._drop(len(batch))
                raise
            self._drop(len(batch))
            yield receipt

    def _oldest(self) -> list[Sighting]:
        batch: list[Sighting] = []
        size = 0
        for waiting in islice(self._waiting, MAX_BATCH):
            if (size := size + waiting.size) > _BATCH_BYTES and batch:
                break
            batch.append(waiting.sighting)
        return batch

    def _drop(self, count: int) -> None:
        for _ in range(count):
            self._bytes -= self._waiting.popleft().size
