"""What a process knows of a site's stays, so that a scan which is near none costs no query."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Self

from sqlalchemy import Connection

from app.services.intake.senders import RECEIVERS
from app.storage import stays
from app.storage.columns import now
from app.storage.tables import stays as stay_table
from hereabouts.wire.stays import Stay

# For so long after a stay, whatever its device sends shows its clock, and may have been taken there.
NEAR = timedelta(seconds=60)


@dataclass(frozen=True, slots=True)
class StayIndex:
    spans: dict[str, tuple[datetime, datetime]] = field(default_factory=dict)  # of all of each device's stays
    latest: list[Stay] = field(default_factory=list)  # confirmed as far as they were when the site was read

    @classmethod
    def of(cls, connection: Connection, site_pk: int) -> Self:
        spans = stays.spans(connection, site_pk)
        return cls(spans, stays.find(connection, site_pk, stay_table.c.end > now() - NEAR) if spans else [])

    def is_near(self, device: str | None, received: datetime, claimed: datetime | None, sent: datetime | None) -> bool:
        """`claimed` and `sent` are by the device's clock."""
        if (span := self.spans.get(device or "")) is None:
            return False
        first, last = span
        if received <= last + NEAR:
            return True
        return claimed is not None and first - received - NEAR <= claimed - (sent or received) <= last - received + NEAR

    def of_tag(self, device: str, moment: datetime) -> Stay | None:
        """Of those that take the scans which receivers hear of a tag."""
        its_own = (each for each in reversed(self.latest) if (each.device, each.key) == (device, RECEIVERS))
        lasting = (each for each in its_own if each.start <= moment <= each.end)
        return next(lasting, None)
