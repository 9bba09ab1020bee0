"""Lets requests that come together share one call, with no wait for a request that is alone."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Sequence, Sized
from typing import Generic, TypeVar

# A request takes this many turns of the loop from its socket to here.
_QUIET_TURNS = 2

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

Work = Callable[[list[_Item]], Awaitable[Sequence[_Result | Exception]]]


class Gathering(Generic[_Item, _Result]):
    """The items of one kind are worked on in lots, one lot at a time. A lot is full at the size `most`."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._waiting: dict[Hashable, deque[tuple[_Item, int, asyncio.Future[_Result]]]] = {}
        self._draining: dict[Hashable, asyncio.Task[None]] = {}

    def submit(self, kind: Hashable, work: Work[_Item, _Result], item: _Item, size: int = 1) -> Awaitable[_Result]:
        """`work` must be the same for all items of a `kind`. It gives a result or an error for each."""
        loop = asyncio.get_running_loop()
        if kind not in self._waiting:
            # It starts once the other requests that the loop has just read have got this far.
            self._waiting[kind], self._draining[kind] = deque(), loop.create_task(self._drain(kind, work))
        self._waiting[kind].append((item, size, result := loop.create_future()))
        return result

    async def finish(self) -> None:
        await asyncio.gather(*self._draining.values())

    async def _drain(self, kind: Hashable, work: Work[_Item, _Result]) -> None:
        waiting = self._waiting[kind]
        while waiting:
            await self._let_others_join(waiting)
            items, futures, room = [], [], self._most
            while waiting and room > 0:
                item, size, future = waiting.popleft()
                items.append(item)
                futures.append(future)
                room -= size
            try:
                results = await work(items)
            except Exception as error:
                results = [error] * len(items)
            for future, result in zip(futures, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)
        del self._waiting[kind], self._draining[kind]

    async def _let_others_join(self, waiting: Sized) -> None:
        """Busy clients otherwise fall into groups, each a turn of the loop behind the last, and never share a lot."""
        quiet_turns = 0
        while quiet_turns < _QUIET_TURNS:
            before = len(waiting)
            await asyncio.sleep(0)
            quiet_turns = 0 if before < len(waiting) < self._most else quiet_turns + 1
