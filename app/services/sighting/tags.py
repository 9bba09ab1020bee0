"""Enrolling the devices that fixed receivers may follow."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta

from msgspec.structs import asdict, replace

from app.positioning.presence.record import DeviceRecord
from app.services.forgetting import Change, changing
from app.services.intake.senders import RECEIVERS
from app.services.maps.zone_names import tidy_name
from app.services.presence import roll
from app.services.runtime.live.devices import DeviceState
from app.services.runtime.service import Service
from app.services.sighting.tag_index import both_orders, parse_irk, spelled
from app.services.site import Site
from app.services.surveying import stays
from app.storage import presence, tags
from app.storage.columns import now
from app.storage.database import Database
from hereabouts.errors import ConflictError, InvalidInputError, NotFoundError
from hereabouts.wire.scans import Scan
from hereabouts.wire.tags import MAX_TAGS, MAX_TAGS_WITH_IRK, NamedTag, Tag, TagInfo, TagSettings
from hereabouts.wire.transmitters import canonical_id, holds_key

_Entry = tuple[Tag, bytes | None]

# Twice the time for which the slowest receiver's level is held.
_SILENT_AFTER = timedelta(minutes=5)


async def enrol(service: Service, site: Site, wanted: Sequence[NamedTag]) -> list[Tag]:
    """Adds or replaces them, all or none. Every process knows of them when this returns."""
    stored = service.sites_and_keys.stored_keys.values()
    readers = {key.id for key in stored if key.site in (None, site.id)}
    enrolled = await service.change(_enrol, service.database, site, wanted, readers.__contains__)
    await service.let_others_catch_up()
    return enrolled


def enrolled(site: Site, device: str) -> tags.Enrolled:
    if found := site.tags.by_device.get(device):
        return found
    raise NotFoundError(f"no tag has that name: GET /v1/admin/sites/{site.id}/tags lists them")


def unenrol(database: Database, site: Site, device: str) -> None:
    with changing(database, site) as change:
        tags.remove(change.connection, site.pk, device)
        stays.stop_all(change.connection, site, device)
    database.scrub()


def adopt(change: Change, exported: Iterable[Tag]) -> None:
    """Enrols an export's tags that the site lacks. Their keys and readers do not travel."""
    site = change.current_site()
    new = [tag for tag in exported if tag.device not in site.tags.by_device]
    _store(change, site, [(_checked(site, replace(tag, readers=[], has_irk=False)), None) for tag in new])
    if keyless := sum(tag.has_irk for tag in new):
        count = "1 tag needs" if keyless == 1 else f"{keyless:,} tags need"
        change.warnings.append(f"An export holds no IRK, so {count} one again: see `hereabouts tags list`.")


async def every(service: Service, site: Site, device: str | None = None) -> list[TagInfo]:
    states = {each.device: each for each in await service.devices.every(site, device) if each.key_id == RECEIVERS}
    chosen = site.tags.by_device.values() if device is None else [enrolled(site, device)]

    def describe() -> list[TagInfo]:
        records = roll.records(service.database, site, [each.tag.device for each in chosen])
        return [_info(site, each.tag, states.get(each.tag.device), records.get(each.tag.device)) for each in chosen]

    return await asyncio.to_thread(describe)


def _info(site: Site, tag: Tag, live: DeviceState | None, record: DeviceRecord | None) -> TagInfo:
    state = roll.with_last_position(live, record, RECEIVERS)
    info = TagInfo(**asdict(tag), warning=_warning(site, tag, state), away=bool(state and record and record.away))
    if state:
        info.last_heard, info.rate, info.position = state.seen, state.rate, state.position
    return info


def _warning(site: Site, tag: Tag, state: DeviceState | None) -> str | None:
    if not (tag.addresses or tag.has_irk):
        return "It has no address and no key, so nothing can recognise it. Enter its IRK again."
    if tag.equipment and tag.equipment not in site.listed:
        return f"{tag.equipment} is no longer listed as equipment, so this tag's scans are not stored."
    if state and (silent := now() - state.seen) > _SILENT_AFTER:
        return f"No receiver has heard it for {_roughly(silent)}."
    return None if state and state.unanswered is None else no_position(site, state)


def _roughly(span: timedelta) -> str:
    units = {"days": timedelta(days=1), "hours": timedelta(hours=1), "minutes": timedelta(minutes=1)}
    return next(f"{span // unit} {name}" for name, unit in units.items() if span >= 2 * unit)


def no_position(site: Site, state: DeviceState | None) -> str:
    if state is None:
        return "No receiver has heard it in the last hour."
    if site.active_version is None:
        return "It is heard, but the site has no model yet. List where the receivers hang, or survey with it."
    scan = state.unanswered or Scan()
    if any(name in site.listed for name in [*(each.id for each in scan.ble), *(each.bssid for each in scan.wifi)]):
        return (
            "It is heard by listed receivers, but the active model leaves them out, as that of a named method does. "
            "Calibrate with `auto`."
        )
    return "It is heard only by receivers that the model does not know. List them as equipment."


def _enrol(database: Database, site: Site, wanted: Sequence[NamedTag], may_read: Callable[[str], bool]) -> list[Tag]:
    with changing(database, site) as change:
        site, entries = change.current_site(), []
        for number, each in enumerate(wanted, 1):
            try:
                entries.append(_entry(site, each, may_read))
            except InvalidInputError as error:
                raise InvalidInputError(f"row {number}: {error}" if len(wanted) > 1 else str(error)) from None
        _store(change, site, entries)
    if any(each.irk or each.forget_irk for each in wanted):
        database.scrub()
    return [tag for tag, _ in entries]


def _entry(site: Site, wanted: NamedTag, may_read: Callable[[str], bool]) -> _Entry:
    before = site.tags.by_device.get(wanted.device)
    irk = before.irk if before and not wanted.forget_irk else None
    if wanted.irk:
        if wanted.forget_irk:
            raise InvalidInputError("give `irk` or `forget_irk`, not both")
        if (irk := parse_irk(wanted.irk)) is None or not any(irk):
            raise InvalidInputError("the `irk` is no key: give its 32 hex digits, or its 24 characters of base64")
    if not (wanted.addresses or irk or wanted.equipment):
        raise InvalidInputError("a tag needs `addresses` or an `irk`, by which receivers know it")
    shown = [wanted.device, wanted.equipment or "", *wanted.addresses, *wanted.readers]
    if irk and any(_holds(text, irk) for text in shown):
        raise InvalidInputError("the key belongs in `irk` alone: names and addresses are shown and published")
    # A revoked key may stay, so that a tag can be sent back as it was read.
    if not all(may_read(key_id) or (before and key_id in before.tag.readers) for key_id in wanted.readers):
        raise InvalidInputError("`readers` takes the ids of this site's keys: GET /v1/admin/keys lists them")
    settings = {name: getattr(wanted, name) for name in TagSettings.__struct_fields__}
    tag = _checked(site, Tag(**settings, device=wanted.device, has_irk=irk is not None))
    if tag.equipment and tag.equipment not in site.listed:
        raise InvalidInputError(f"{tag.equipment!r} is not listed as equipment: list it with its place first")
    return replace(tag, readers=list(filter(may_read, dict.fromkeys(tag.readers)))), irk


def _holds(text: str, irk: bytes) -> bool:
    return any(key.hex() in text.lower() or parse_irk(text) == key for key in both_orders(irk))


def _checked(site: Site, tag: Tag) -> Tag:
    if any(holds_key(text) for text in (tag.device, *tag.addresses)):
        raise InvalidInputError("an id that starts with `irk:` is a secret key: give it as `irk`, and name the tag")
    if tag.location and tag.equipment:
        raise InvalidInputError("give `location` or `equipment`, not both")
    if location := tag.location:
        site.geometry.check(location)
        location = replace(location, zone=location.zone and tidy_name(location.zone))
    # Receivers that hear one another name each other by their ids.
    given = tag.addresses or ([tag.equipment] if tag.equipment and not tag.has_irk else [])
    addresses = list(dict.fromkeys(canonical_id(spelled(address.strip())) for address in given))
    return replace(tag, addresses=addresses, location=location, equipment=tag.equipment and canonical_id(tag.equipment))


def _store(change: Change, site: Site, entries: Sequence[_Entry]) -> None:
    given = {tag.device: (tag, irk) for tag, irk in entries}
    if len(given) < len(entries):
        raise InvalidInputError("two rows have the same `device`: list each tag once")
    kept = [(each.tag, each.irk) for device, each in site.tags.by_device.items() if device not in given]
    after, owners = [*kept, *entries], dict[str | bytes, str]()
    if len(after) > MAX_TAGS or sum(irk is not None for _, irk in after) > MAX_TAGS_WITH_IRK:
        raise InvalidInputError(f"a site has at most {MAX_TAGS:,} tags, and {MAX_TAGS_WITH_IRK:,} with an IRK")
    for tag, irk in after:
        for mark in (*tag.addresses, *(both_orders(irk) if irk else ())):
            if (owner := owners.setdefault(mark, tag.device)) != tag.device:
                what = f"the address {mark}" if isinstance(mark, str) else "that key"
                raise ConflictError(f"the tag {owner!r} has {what} already: take it from that tag first")
    tags.put(change.connection, site.pk, entries)
    presence.reconsider_named(change.connection, site.pk, [name for name in given if name in site.tags.by_device])
