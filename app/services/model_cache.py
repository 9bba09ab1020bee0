"""The active models that fit in memory. The least recently used site's goes first."""

import threading
from typing import NamedTuple

from cachetools import LRUCache

from app.positioning.model import Model
from app.positioning.model_file import load_model
from app.storage import models, sites
from app.storage.database import Database


class Active(NamedTuple):
    version: int
    model: Model
    nbytes: int


class ModelCache:
    def __init__(self, database: Database, max_bytes: int) -> None:
        self._database = database
        # A model larger than the whole cache still has to serve, alone.
        self._held: LRUCache[int, Active] = LRUCache(max_bytes, lambda active: min(active.nbytes, max_bytes))
        self._access = threading.Lock()
        self._loading = threading.Lock()

    def held(self, site_pk: int) -> Active | None:
        with self._access:
            return self._held.get(site_pk)

    def load(self, site_pk: int) -> Active | None:
        """The site's active model as the database has it now. One loads at a time, however many ask."""
        with self._loading:
            with self._database.snapshot() as connection:
                version = sites.get(connection, site_pk).active_version
                if (active := self.held(site_pk)) and active.version == version:
                    return active
                weights = models.weights(connection, site_pk, version)
            if weights is None:
                return None
            model = load_model(weights)
            # ONNX Runtime keeps up to two more copies of the weights, and Python objects describe each cell.
            active = Active(version, model, 3 * len(weights) + 250 * len(model.cells))
            with self._access:
                self._held[site_pk] = active
            return active

    def keep_only(self, site_pks: set[int]) -> None:
        with self._access:
            for site_pk in set(self._held) - site_pks:
                del self._held[site_pk]

    @property
    def fullness(self) -> float:
        return self._held.currsize / self._held.maxsize
