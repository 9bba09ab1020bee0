"""`hereabouts scan --receiver`: this machine stands still, and says what it hears."""

from collections.abc import Callable
from datetime import UTC, datetime

from hereabouts.cli.output import counted, say
from hereabouts.cli.scan_link import Link
from hereabouts.scanning.backlog import Backlog
from hereabouts.scanning.csi import Capture
from hereabouts.wire.sightings import Sighting


def csi_sightings(receiver: str, capture: Callable[[], Capture]) -> list[Sighting]:
    """One for each transmitter, so that the service can pass over a stranger's packets without reading them."""
    heard, time = capture().by_transmitter(), datetime.now(UTC)
    return [Sighting(receiver, address, time=time, technology="wifi", csi=entry) for address, entry in heard.items()]


class Forwarder:
    """It speaks when something changes, since a receiver runs for months. It never prints an address."""

    def __init__(self, link: Link) -> None:
        self._link, self._backlog = link, Backlog()
        self._has_sent = self._has_found_a_tag = False

    def __call__(self, heard: list[Sighting], _since_last_s: float) -> None:
        self._backlog.put(heard)
        had_sent, self._has_sent = self._has_sent, False
        receipts = list(self._backlog.drain(self._link.send_sightings))
        self._has_sent = had_sent or bool(receipts)
        accepted, ignored = sum(each.accepted for each in receipts), sum(each.ignored for each in receipts)
        if receipts and (not had_sent or (accepted and not self._has_found_a_tag)):
            say(f"Sent {counted(accepted + ignored, 'sighting')}, {accepted:,} of enrolled tags")
        self._has_found_a_tag |= bool(accepted)
