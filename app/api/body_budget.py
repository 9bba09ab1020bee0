"""Bounds how many bytes of large bodies are being worked on. Decoded, each costs about seven in memory."""

import asyncio
from collections import deque
from collections.abc import Awaitable
from pathlib import Path

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.body_spool import Spool
from hereabouts.wire.fields import MAX_BODY_BYTES

# Batches and CSI scans have a lane of their own, so that they wait for no walk and no upload.
MIDDLING_BODY_BYTES = 4 * 2**20
_MIDDLING_LANE_BYTES = 4 * MIDDLING_BODY_BYTES
# Decoding holds the interpreter's lock, so two of the largest would finish no sooner together.
_LARGE_LANE_BYTES = MAX_BODY_BYTES * 3 // 2
_BUDGET, _GIVE_BACK = "body_budget", "give_back_body"


class Lane:
    """Lends out bytes, first come first served."""

    def __init__(self, capacity: int) -> None:
        self._free = capacity
        self._waiting: deque[tuple[int, asyncio.Future[None]]] = deque()

    async def take(self, size: int) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append((size, turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            self.give_back(0 if turn.cancelled() else size)
            raise

    def give_back(self, size: int) -> None:
        self._free += size
        self._admit()

    def _admit(self) -> None:
        while self._waiting and (self._waiting[0][0] <= self._free or self._waiting[0][1].cancelled()):
            size, turn = self._waiting.popleft()
            if not turn.cancelled():
                self._free -= size
                turn.set_result(None)


class BodyBudget:
    """A middleware. A request keeps its share until it begins to answer, which is as long as it holds its body."""

    def __init__(self, app: ASGIApp, folder: Path) -> None:
        self._app = app
        self.spool = Spool(folder)
        self._middling, self._large = Lane(_MIDDLING_LANE_BYTES), Lane(_LARGE_LANE_BYTES)

    @staticmethod
    def of(scope: Scope) -> "BodyBudget":
        budget: BodyBudget = scope[_BUDGET]
        return budget

    async def wait_for_share(self, scope: Scope, size: int) -> None:
        lane = self._middling if size <= MIDDLING_BODY_BYTES else self._large
        await lane.take(size)
        scope[_GIVE_BACK] = lambda: lane.give_back(size)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        def give_back_and_send(message: Message) -> Awaitable[None]:
            if _GIVE_BACK in scope:  # now, since a client can be as slow to read as it likes
                scope.pop(_GIVE_BACK)()
            return send(message)

        scope[_BUDGET] = self
        try:
            await self._app(scope, receive, give_back_and_send)
        finally:
            if _GIVE_BACK in scope:
                scope.pop(_GIVE_BACK)()
