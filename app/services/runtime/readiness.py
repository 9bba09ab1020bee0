"""Whether reports can be stored just now, and what is wrong with the MQTT broker."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from app.services import status
from app.storage.database import Database
from hereabouts.errors import UnavailableError

_ANSWER_WITHIN_S = 2
# Anyone may ask, and each check is a commit, so checks leave the database to others in between.
_PAUSE_S = 0.25


class ReadinessCheck:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._checking: asyncio.Task[str | None] | None = None
        self._next_at = 0.0
        self.mqtt: list[Callable[[], list[str]]] = []  # the faults of each of this process's connections

    def mqtt_faults(self) -> list[str]:
        return [fault for faults in self.mqtt for fault in faults()]

    async def require(self) -> None:
        """Callers that come together share one check."""
        if self._checking is None or self._checking.done():
            self._checking = asyncio.create_task(self._fault())
        # In SQLite, a check that waits does so behind a long write, as reports do, and they are stored after it.
        fault = None if self._database.is_sqlite else "the database does not answer: try again later"
        with suppress(TimeoutError):
            fault = await asyncio.wait_for(asyncio.shield(self._checking), _ANSWER_WITHIN_S)
        if fault:
            raise UnavailableError(fault)

    async def _fault(self) -> str | None:
        await asyncio.sleep(max(self._next_at - time.monotonic(), 0))
        try:
            await asyncio.to_thread(status.check_writable, self._database)
        except UnavailableError as error:
            return str(error)
        finally:
            self._next_at = time.monotonic() + _PAUSE_S
        return None
