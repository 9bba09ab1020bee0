"""The active models that fit in memory. The least recently used site's goes first."""

import logging
import threading
from typing import NamedTuple

from cachetools import LRUCache

from app.positioning.model import Model
from app.positioning.model_file import UnreadableModelError, load_model
from app.storage import models, sites
from app.storage.database import Database

logger = logging.getLogger(__name__)


class Active(NamedTuple):
    version: int
    model: Model
    nbytes: int


class ModelCache:
    def __init__(self, database: Database, max_bytes: int) -> None:
        self._database = database
        # A model larger than the whole cache still has to serve, alone.
        self._held: LRUCache[int, Active] = LRUCache(max_bytes, lambda active: min(active.nbytes, max_bytes))
        self._unreadable: dict[tuple[int, int | None], str] = {}  # the cause, by site pk and version
        self._access = threading.Lock()
        self._loading = threading.Lock()

    def held(self, site_pk: int) -> Active | None:
        with self._access:
            return self._held.get(site_pk)

    def load(self, site_pk: int) -> Active | None:
        """The site's active model as the database has it now. One loads at a time, however many ask."""
        with self._loading:
            with self._database.snapshot() as connection:
                row = sites.get(connection, site_pk)
                version = row.active_version
                if (active := self.held(site_pk)) and active.version == version:
                    return active
                if cause := self._unreadable.get((site_pk, version)):
                    raise _unreadable(version, cause)
                weights = models.weights(connection, site_pk, version)
            if weights is None:
                return None
            try:
                model = load_model(weights)
            except UnreadableModelError as error:
                logger.error("model %s of site %s cannot be read: %s", version, row.id, error)
                with self._database.write() as connection:
                    sites.change(connection, site_pk, unreadable_version=version)
                self._unreadable[site_pk, version] = str(error)
                raise _unreadable(version, str(error)) from None
            # ONNX Runtime keeps up to two more copies of the weights, and Python objects describe each cell.
            active = Active(version, model, 3 * len(weights) + 250 * len(model.cells))
            with self._access:
                self._held[site_pk] = active
            return active

    def load_if_readable(self, site_pk: int) -> Active | None:
        """For work that can do without a model."""
        try:
            return self.load(site_pk)
        except UnreadableModelError:
            return None

    def keep_only(self, site_pks: set[int]) -> None:
        with self._access:
            for site_pk in set(self._held) - site_pks:
                del self._held[site_pk]

    @property
    def fullness(self) -> float:
        return self._held.currsize / self._held.maxsize


def _unreadable(version: int | None, cause: str) -> UnreadableModelError:
    return UnreadableModelError(
        f"model {version} cannot be read ({cause}): calibrate again, or activate another version"
    )
