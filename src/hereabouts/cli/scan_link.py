"""A scanner's link to a service that comes and goes."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from hereabouts import Client
from hereabouts.cli.connection import chosen_site, connect
from hereabouts.errors import HereaboutsError, RateLimitedError, UnauthorizedError, UnavailableError
from hereabouts.scanning.outbox import Outbox
from hereabouts.wire.positions import Position, Query
from hereabouts.wire.reports import Receipt, Report
from hereabouts.wire.sightings import Sighting, SightingReceipt


class Link:
    """Whatever may pass by itself is raised as `UnavailableError`."""

    def __init__(self, outbox: Outbox, url: str | None, key: str | None, data_dir: Path | None, site: str | None):
        self._outbox, self._site = outbox, site
        self._client: Client = connect(url, key, data_dir)
        self._connect = partial(connect, self._client.url if key else url, key, data_dir)
        self._has_own_key = bool(key)
        self._greeted = False
        self.may_report = True
        # Until the service has once named the key's site, reports wait under the key.
        self._under_key = f"{self._client.url} key {hashlib.sha256((key or '').encode()).hexdigest()}"

    @property
    def waiting(self) -> int:
        return self._outbox.count(self._destination)

    def greet(self) -> str:
        """The site, once the service has accepted the key."""
        if not self._greeted or self._site is None:
            with self._calling():
                # A service on this machine has a new key whenever it starts, and perhaps a new certificate.
                self._client.close()
                self._client = self._connect()
                self.may_report = self._client.own_key().role != "requester"
                own = self._site is None
                self._site = chosen_site(self._client, self._site)
            if own:
                self._outbox.readdress(self._under_key, self._destination)
            self._greeted = True
        return self._site

    def locate(self, query: Query) -> Position:
        site = self.greet()
        with self._calling():
            return self._client.locate(site, query, top=0)

    def send_sightings(self, sightings: list[Sighting]) -> SightingReceipt:
        site = self.greet()
        with self._calling():
            return self._client.send_sightings(site, sightings)

    def queue(self, report: Report) -> None:
        self._outbox.put(self._destination, report)

    def send_queue(self) -> Iterator[Receipt]:
        site = self.greet()
        if self.may_report:
            with self._calling():
                yield from self._outbox.drain(self._destination, partial(self._client.report, site))

    def close(self) -> None:
        self._client.close()

    @property
    def _destination(self) -> str:
        if self._site is None:
            return self._outbox.resolved(self._under_key)
        return f"{self._client.url} site {self._site}"

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except HereaboutsError as error:
            restarting = isinstance(error, UnauthorizedError) and not self._has_own_key
            if not (restarting or isinstance(error, RateLimitedError) or error.status >= HereaboutsError.status):
                raise
            self._greeted = False
            raise UnavailableError(str(error)) from None
