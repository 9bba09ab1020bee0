"""The CSI that is decoded of many reports: all of it, or as many of each cell's latest as fit in memory."""

import math
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator

from app.positioning.observation import Channel
from app.storage.scan_blobs import PackedChannel

MAX_BYTES = 256 * 2**20
_BYTES_A_NUMBER, _BYTES_A_CHANNEL = 4, 500
_SHRINKING = 0.9


class CsiSample:
    def __init__(self) -> None:
        self._by_cell: defaultdict[Hashable, deque[tuple[int, list[PackedChannel]]]] = defaultdict(deque)
        self._bytes, self._most = 0, math.inf

    def offer(self, row: int, cell: Hashable, channels: list[PackedChannel]) -> None:
        kept = self._by_cell[cell]
        if self._bytes > MAX_BYTES and not kept:  # one report of each cell so far is already too much
            return
        kept.append((row, channels))
        self._bytes += _decoded_bytes(channels)
        self._trim(kept)
        while self._bytes > MAX_BYTES and self._most > 1:
            self._most = max(1, int(_SHRINKING * max(map(len, self._by_cell.values()))))
            for each in self._by_cell.values():
                self._trim(each)

    def decoded(self) -> Iterator[tuple[int, list[Channel]]]:
        for kept in self._by_cell.values():
            while kept:
                row, channels = kept.popleft()
                yield row, [packed.channel() for packed in channels]

    def _trim(self, kept: deque[tuple[int, list[PackedChannel]]]) -> None:
        while len(kept) > self._most:
            self._bytes -= _decoded_bytes(kept.popleft()[1])


def _decoded_bytes(channels: list[PackedChannel]) -> int:
    return sum(_BYTES_A_NUMBER * math.prod(packed.shape) + _BYTES_A_CHANNEL for packed in channels)
