"""Runs the simulated office against a service."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from app.demo import sites
from app.demo.crowd import STEP_S, Crowd
from app.demo.tags import Tags
from app.simulation.office import ROOMS
from app.simulation.radio import Radio
from hereabouts import Client, HereaboutsError
from hereabouts.errors import UnavailableError
from hereabouts.wire.keys import NewKey

_POLL_S = 0.1

logger = logging.getLogger(__name__)


class Demo:
    def __init__(self, url: str, admin_key: str, say: Callable[[str], None]) -> None:
        self._url, self._admin_key, self._say = url, admin_key, say
        self._rng = np.random.default_rng(0)
        self._radio = Radio(self._rng)
        self.crowd = Crowd(self._radio, self._rng)
        self._tags = Tags(np.random.default_rng(1))

    def start(self) -> None:
        """Call it as the service starts. It lasts as long as the process."""
        threading.Thread(target=self._run, name="simulated office", daemon=True).start()

    def _run(self) -> None:
        with Client(self._url, self._admin_key) as admin:
            while not _is_up(admin):
                time.sleep(_POLL_S)
            try:
                sites.create(admin, self._radio, self._rng)
                self._say(f"\nOpen the simulated office:\n\n  {self._url}/#key={self._admin_key}\n")
                sites.put_to_work(admin, self._radio, self._rng)
                self._tags.put_to_work(admin)
                self._say(self._example(admin.create_key(NewKey("requester", sites.SITE, "the curl example")).key))
            except HereaboutsError as error:
                logger.error("the simulated office could not be set up: %s", error)
                return
            while True:
                began = time.monotonic()
                # The operator may break anything from the pages, and mend it again.
                with suppress(HereaboutsError):
                    self.crowd.step(admin)
                with suppress(HereaboutsError):
                    self._tags.step(admin, STEP_S)
                time.sleep(max(0.0, began + STEP_S - time.monotonic()))

    def _example(self, key: str) -> str:
        room = ROOMS[1]
        query = "&".join(f"wifi={each.bssid},{each.rssi}" for each in self._radio.scan(room.centre).wifi)
        return (
            f"Or ask where a simulated scan from the {room.name} was taken:\n\n"
            f'  curl -H "Authorization: Bearer {key}" "{self._url}/v1/sites/{sites.SITE}/locate?{query}"\n\n'
            "Ctrl-C stops the demo and deletes its data."
        )


def _is_up(client: Client) -> bool:
    try:
        client.own_key()
    except UnavailableError:
        return False
    return True
