"""Group commit. A durable commit takes milliseconds, so requests that wait together share one."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from app.services.intake import ingest
from app.services.intake.ingest import Draft, Outcome, Submission
from app.services.runtime.gathering import Gathering
from app.storage.database import Database
from hereabouts.errors import NotFoundError
from hereabouts.wire.reports import Receipt

# Bounds how long one commit holds the write lock.
_MAX_REPORTS_PER_COMMIT = 5_000


class _Waiting(NamedTuple):
    site_pk: int
    drafts: list[Draft]


class ReportWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._gathering = Gathering[_Waiting, list[Outcome]](_MAX_REPORTS_PER_COMMIT)
        self._thread = ThreadPoolExecutor(1, "report-writer")

    async def store(self, site_pk: int, submission: Submission) -> Receipt:
        """Returns once the reports are on disk."""
        if not (drafts := submission.drafts):
            return submission.receipt([])
        return submission.receipt(
            await self._gathering.submit(None, self._commit_soon, _Waiting(site_pk, drafts), len(drafts))
        )

    async def close(self) -> None:
        await self._gathering.finish()
        self._thread.shutdown()

    def _commit_soon(self, group: list[_Waiting]) -> Awaitable[list[list[Outcome] | Exception]]:
        return asyncio.get_running_loop().run_in_executor(self._thread, self._commit, group)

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
