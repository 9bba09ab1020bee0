"""Raises one alert for each time that a receiver falls silent. Only API processes know when one does."""

import asyncio
import time

from app.services.alerts.outbox import AlertOutbox
from app.services.runtime.service import Service
from app.services.site import Site
from app.storage.columns import moment
from hereabouts.wire.alerts import Alert, AlertFacts


class SilenceWatch:
    def __init__(self, service: Service) -> None:
        self._service, self._listening_since_s = service, time.time()
        self._told: dict[int, dict[str, float]] = {}  # by site pk, when each that fell silent was last heard

    async def look(self) -> None:
        # Without Redis this process knows only of the receivers that call on it.
        if not await self._service.live.is_up():
            self._listening_since_s = time.time()
        for site in self._service.sites_and_keys.sites.values():
            told = self._told.get(site.pk, {})
            if new := {name: heard_s for name, heard_s in self._silent(site).items() if told.get(name) != heard_s}:
                await asyncio.to_thread(self._queue, site, new)
                known = self._service.receivers_of(site).signs
                self._told[site.pk] = {name: heard_s for name, heard_s in (told | new).items() if name in known}

    def _silent(self, site: Site) -> dict[str, float]:
        """A last will counts no sooner, since a receiver that restarts leaves one too."""
        receivers, now_s = self._service.receivers.get(site.pk), time.time()
        return {
            name: signs.heard_s
            for name, signs in (receivers.signs if receivers else {}).items()
            # While the service itself was down, it could hear nobody.
            if signs.heard_s and now_s - max(signs.heard_s, self._listening_since_s) > signs.patience_s
        }

    def _queue(self, site: Site, silent: dict[str, float]) -> None:
        with self._service.database.write() as connection:
            outbox = AlertOutbox(connection, site.pk)
            for name, since_s in silent.items():
                alert = Alert("silent_receiver", moment(since_s), AlertFacts(site=site.id, receiver=name))
                outbox.add(alert, once=f"{name} silent since {since_s}")
            outbox.save()
