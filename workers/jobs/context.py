"""What a worker process holds between jobs."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.services.runtime.model_cache import ModelCache
from app.settings import Settings
from app.storage.database import Database
from app.storage.sites import SiteRow
from hereabouts.errors import NotFoundError, UnavailableError

Progress = Callable[[float, str], None]

logger = logging.getLogger(__name__)


class SupersededError(Exception):
    """What the job was working from has changed, or the job is no longer this worker's."""


class WorkerContext:
    """An `expendable` process is replaced when it ends, which is the only way to stop a job that hangs."""

    def __init__(self, settings: Settings, expendable: bool = False) -> None:
        self.database = Database.of(settings)
        self.models = ModelCache(self.database, settings.model_cache_mb * 2**20)
        self.time_limit_s = settings.job_time_limit_s
        self.expendable = expendable


@contextmanager
def only_this_site(site: SiteRow, work: str) -> Iterator[None]:
    """Keeps a fault in one site's share of the `work` from the other sites."""
    try:
        yield
    except NotFoundError:  # it has just been deleted
        pass
    except UnavailableError:
        raise
    except Exception:
        logger.exception("%s failed for site %s", work, site.id)
