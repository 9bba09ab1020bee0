"""Creating, changing and deleting sites."""

import math

import msgspec
from sqlalchemy import Connection

from app.positioning.origin import Origin
from app.services import job_queue, model_history
from app.services.forgetting import Change, changing
from app.services.presence import keeping
from app.services.site import Site
from app.storage import equipment, layout, reports, sites, walks
from app.storage.database import Database
from app.storage.sites import SiteRow
from hereabouts.errors import ConflictError
from hereabouts.wire.jobs import Consequences
from hereabouts.wire.sites import NewSite, SiteChanges, SiteInfo, SiteSettings

_FAR_M = 1_000


def create(database: Database, new: NewSite) -> SiteInfo:
    settings = SiteSettings(**{name: getattr(new, name) for name in SiteSettings.__struct_fields__})
    with database.write() as connection:
        return _info(connection, sites.get(connection, sites.create(connection, new.id, settings)))


def every(database: Database) -> list[SiteInfo]:
    with database.read() as connection:
        return [_info(connection, row) for row in sites.every(connection)]


def describe(database: Database, site: Site) -> SiteInfo:
    with database.read() as connection:
        return _info(connection, sites.get(connection, site.pk))


def change(database: Database, site: Site, changes: SiteChanges, dry_run: bool) -> SiteInfo | Consequences:
    with changing(database, site, dry_run) as change:
        apply(change, changes)
        changed = _info(change.connection, sites.get(change.connection, site.pk))
    return change.consequences if dry_run else changed


def apply(change: Change, changes: SiteChanges) -> None:
    given = {name: value for name, value in msgspec.structs.asdict(changes).items() if value is not msgspec.UNSET}
    connection, row = change.connection, change.before
    old, new = row.settings, msgspec.structs.replace(row.settings, **given)
    sites.change(connection, row.pk, settings=new)
    if new.origin != old.origin:
        _follow_origin(change, Origin.of(new.origin))
    if new.cell_size_m != old.cell_size_m and (row.reports or equipment.exists(connection, row.pk)):
        change.start_over("the cell size changed")
    keeping.follow_settings(change, old, new)
    if new.keep_models < old.keep_models:
        change.warn_of_loss(model_history.surplus(connection, row.pk, new.keep_models, row.active_version))
    _warn_of_expiry(change, old, new)


def remove(database: Database, site_pk: int) -> None:
    with database.write() as connection:
        sites.remove(connection, site_pk)
    database.scrub()


def _warn_of_expiry(change: Change, old: SiteSettings, new: SiteSettings) -> None:
    """The counts are upper bounds: retention spares a cell's latest reports, and any walk that has a newer one."""
    for which, kind, before, days in (
        ("without", ~reports.LABELLED, old.keep_unlabelled_days, new.keep_unlabelled_days),
        ("with", reports.LABELLED, old.keep_labelled_days, new.keep_labelled_days),
    ):
        if days is None or days >= (before or math.inf):
            continue
        if count := reports.count(change.connection, change.before.pk, kind, reports.arrived_before(days)):
            loss = f"Up to {count:,} report{'s' * (count > 1)} {which} a place"
            change.warnings.append(f"{loss} will be deleted for good within the hour.")


def _follow_origin(change: Change, origin: Origin | None) -> None:
    """Places anew whatever was placed by latitude or by compass."""
    connection, site_pk = change.connection, change.before.pk
    geographic, walk_pks = reports.exist(connection, site_pk, reports.GEOGRAPHIC), walks.pks(connection, site_pk)
    if geographic and not origin:
        raise ConflictError("some reports are placed by latitude, so the origin can be moved but not removed")
    equipped = any(entry.x is None and entry.lat is not None for entry in equipment.every(connection, site_pk))
    if equipped and not origin:
        raise ConflictError("some equipment is placed by latitude, so the origin can be moved but not removed")
    if origin:
        _warn_if_far(change, origin, geographic)
    if equipped:
        change.equipment_moved("the origin changed")
    for walk_pk in walk_pks:
        job_queue.place_again(connection, site_pk, walk_pk, "the origin changed")
    if geographic or walk_pks:
        change.start_over("the origin changed")


def _warn_if_far(change: Change, origin: Origin, geographic: bool) -> None:
    row, old = change.before, change.before.settings.origin
    if geographic:
        distance_m = math.hypot(*origin.to_site(*reports.median_lat_lon(change.connection, row.pk)))
        effect = "The reports that give a latitude would lie {} from the new origin"
    elif old and (row.reports or equipment.exists(change.connection, row.pk)):
        distance_m = math.hypot(*origin.to_site(old.lat, old.lon))
        effect = "The origin moves by {}, and with it every place on the site's map"
    else:
        return
    if distance_m >= _FAR_M:
        advice = "check the signs, and that latitude and longitude are not swapped"
        change.warnings.append(f"{effect.format(f'{distance_m / 1000:,.1f} km')}: {advice}.")


def _info(connection: Connection, row: SiteRow) -> SiteInfo:
    floors = [each.floor for each in layout.floors_of(connection, row.pk)]
    facts = {"id": row.id, "reports": row.reports, "model": row.active_version, "created": row.created}
    return SiteInfo(**msgspec.structs.asdict(row.settings), **facts, floors=floors)
