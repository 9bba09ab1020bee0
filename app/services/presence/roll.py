"""Who is where, and where those that are away were last."""

from collections.abc import Sequence

from msgspec.structs import replace

from app.positioning.presence.record import DeviceRecord
from app.services.intake.senders import RECEIVERS
from app.services.maps.zone_names import existing
from app.services.presence import rules
from app.services.runtime.live.devices import DeviceState
from app.services.site import Site
from app.storage import presence
from app.storage.columns import moment
from app.storage.database import Database
from app.storage.presence_tables import presence as presence_table
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.presence import Presence

# Besides tags. With history, a site can know of millions.
MAX_LISTED_AWAY = 10_000


def visible(database: Database, site: Site, key: KeyInfo, zone: str | None) -> list[Presence]:
    """All devices for an admin. For another key, its own and the tags that it may read. With a `zone`, who is in it."""
    with database.read() as connection:
        conditions = [presence.HERE, presence_table.c.zone == existing(connection, site, zone).name] if zone else []
        if key.role == "admin":
            records = presence.latest(connection, site.pk, MAX_LISTED_AWAY, *conditions)
        else:
            own = presence.latest(connection, site.pk, MAX_LISTED_AWAY, presence_table.c.key_id == key.id, *conditions)
            records = {record.position.device: record for record in sorted(own.values(), key=lambda each: each.seen_s)}
            readable = [name for name, each in site.tags.by_device.items() if key.id in each.tag.readers]
            tags = presence.named(connection, site.pk, readable, presence_table.c.key_id == RECEIVERS, *conditions)
            records |= tags
    return [_shown(site, *each) for each in sorted(records.items())]


def _shown(site: Site, device: str, record: DeviceRecord) -> Presence:
    at, tag = record.whereabouts, rules.tag_of(site, record.position.device, record.key_id)
    return Presence(
        device=device,
        away=record.away,
        zone=at.zone,
        floor=at.floor,
        since=moment(at.since_s),
        seen=moment(record.seen_s),
        away_after_s=round(rules.patience_s(site, tag, record), 1),
    )


def records(database: Database, site: Site, devices: Sequence[str] | None = None) -> dict[str, DeviceRecord]:
    with database.read() as connection:
        if devices is None:
            return presence.latest(connection, site.pk, MAX_LISTED_AWAY)
        return presence.named(connection, site.pk, devices)


def with_last_position(
    state: DeviceState | None, record: DeviceRecord | None, key_id: str | None = None
) -> DeviceState | None:
    """Live state lasts an hour. After that, the record knows where the device was, if it is that key's."""
    key_id = state.key_id if state else key_id
    if record is None or key_id not in (None, record.key_id) or (state and state.position):
        return state
    state = state or DeviceState(record.position.device, record.key_id, moment(record.seen_s))
    return replace(state, position=record.position)
