"""What follows from the changes to some devices' records: events, alerts, history and occupancy."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Connection

from app.positioning.presence.record import DeviceRecord
from app.positioning.presence.tally import OccupancyTally
from app.positioning.presence.trail import Mark
from app.positioning.presence.whereabouts import EndedVisit
from app.services.alerts.outbox import AlertOutbox
from app.services.presence import occupancy, rules
from app.services.runtime.live.events import Notice
from app.services.site import Site
from app.storage import history
from app.storage.columns import moment
from hereabouts.wire.alerts import Alert, AlertFacts
from hereabouts.wire.positions import Event, EventKind


class Effects:
    def __init__(self, connection: Connection, site: Site) -> None:
        self.notices: list[Notice] = []  # to publish after the commit
        self._connection, self._site = connection, site
        self._tally, self._outbox = occupancy.new_tally(site.settings), AlertOutbox(connection, site.pk)
        self._runs: list[tuple[str, list[Mark]]] = []
        self._visits: list[tuple[str, str, int, int]] = []

    def tally_for(self, record: DeviceRecord) -> OccupancyTally:
        return OccupancyTally({}) if record.fixture else self._tally

    def keep_run(self, device: str, run: list[Mark]) -> None:
        if run:
            self._runs.append((device, run))

    def keep_visits(self, device: str, ended: list[EndedVisit]) -> None:
        for zone, from_s, until_s in ended:
            self._visits.append((device, zone, round(1_000 * from_s), round(1_000 * until_s)))

    def announce(
        self,
        kind: Literal["enter", "leave", "away", "back"],
        device: str,
        record: DeviceRecord,
        zone: str | None,
        floor: int | None,
        now_called: str | None = None,
    ) -> None:
        """To the streams and the webhooks. `now_called` is the zone's name today."""
        tag = rules.tag_of(self._site, record.position.device, record.key_id)
        self.notify(kind, device, record, zone if kind in ("enter", "leave") else None, tag.readers if tag else ())
        facts = AlertFacts(site=self._site.id, device=device, zone=zone, floor=floor)
        self._outbox.add(Alert(kind, moment(record.whereabouts.time_s), facts), record.position.device, now_called)

    def notify(
        self, kind: EventKind, device: str, record: DeviceRecord, zone: str | None, readers: Sequence[str]
    ) -> None:
        """The streams alone."""
        self.notices.append(Notice(record.key_id, device, Event(kind, self._site.id, record.position, zone), readers))

    def save(self) -> None:
        """After the records, which the counts are read from."""
        connection, site = self._connection, self._site
        if site.settings.keep_history_days:
            history.add_runs(connection, site.pk, self._runs)
            history.add_visits(connection, site.pk, self._visits)
        if self._tally.sums:
            occupancy.add(connection, site, self._tally, self._outbox)
        self._outbox.save()
