"""Group commit. A durable commit takes milliseconds, so requests that wait together share one."""

import asyncio
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from app.services import ingest
from app.services.ingest import Draft, Outcome, Submission
from app.storage.database import Database
from hereabouts.errors import NotFoundError
from hereabouts.wire.reports import Receipt

# Bounds how long one commit holds the write lock.
_MAX_REPORTS_PER_COMMIT = 5_000


class _Waiting(NamedTuple):
    site_pk: int
    drafts: list[Draft]
    outcomes: asyncio.Future[list[Outcome]]


class ReportWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._queue: deque[_Waiting] = deque()
        self._draining: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "report-writer")

    async def store(self, site_pk: int, submission: Submission) -> Receipt:
        """Returns once the reports are on disk."""
        if not submission.drafts:
            return submission.receipt([])
        waiting = _Waiting(site_pk, submission.drafts, asyncio.get_running_loop().create_future())
        self._queue.append(waiting)
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return submission.receipt(await waiting.outcomes)

    async def close(self) -> None:
        if self._draining:
            await self._draining
        self._thread.shutdown()

    async def _drain(self) -> None:
        while self._queue:
            group, size = [], 0
            while self._queue and size < _MAX_REPORTS_PER_COMMIT:
                group.append(self._queue.popleft())
                size += len(group[-1].drafts)
            results: list[list[Outcome] | Exception]
            try:
                results = await asyncio.get_running_loop().run_in_executor(self._thread, self._commit, group)
            except Exception as error:
                results = [error] * len(group)
            for waiting, result in zip(group, results, strict=True):
                if waiting.outcomes.cancelled():
                    continue
                if isinstance(result, Exception):
                    waiting.outcomes.set_exception(result)
                else:
                    waiting.outcomes.set_result(result)

    def _commit(self, group: list[_Waiting]) -> list[list[Outcome] | Exception]:
        drafts: defaultdict[int, list[Draft]] = defaultdict(list)
        for waiting in group:
            drafts[waiting.site_pk] += waiting.drafts
        stored, deleted = {}, {}
        with self._database.write() as connection:
            # Every process locks sites in the same order, so none can deadlock another.
            for site_pk in sorted(drafts):
                try:
                    stored[site_pk] = iter(ingest.store(connection, site_pk, drafts[site_pk]))
                except NotFoundError as error:
                    deleted[site_pk] = error
        return [deleted.get(each.site_pk) or list(islice(stored[each.site_pk], len(each.drafts))) for each in group]
