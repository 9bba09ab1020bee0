"""Floor plans and outlines. They are for display, and no position depends on them."""

from app.services.site import Site
from app.storage import layout, sites
from app.storage.database import Database
from hereabouts.errors import NotFoundError, UnsupportedMediaError
from hereabouts.wire.sites import FloorInfo, Plan


def floors(database: Database, site: Site) -> list[FloorInfo]:
    with database.read() as connection:
        return layout.floors_of(connection, site.pk)


def put(database: Database, site: Site, floor: int, picture: bytes, width_m: float, x: float, y: float) -> FloorInfo:
    plan = Plan(media_type(picture), width_m, x, y)
    with database.write() as connection:
        sites.lock(connection, site.pk)
        layout.put_plan(connection, site.pk, floor, plan, picture)
        return next(each for each in layout.floors_of(connection, site.pk) if each.floor == floor)


def get(database: Database, site: Site, floor: int) -> tuple[Plan, bytes]:
    with database.read() as connection:
        found = layout.plan_of(connection, site.pk, floor)
    if found is None:
        raise NotFoundError(f"floor {floor} has no plan: PUT a PNG, JPEG or SVG picture here")
    return found


def remove(database: Database, site: Site, floor: int) -> None:
    get(database, site, floor)
    with database.write() as connection:
        sites.lock(connection, site.pk)
        layout.put_plan(connection, site.pk, floor, None, None)


def remove_outline(database: Database, site: Site, floor: int) -> None:
    with database.write() as connection:
        sites.lock(connection, site.pk)
        if not any(each.floor == floor and each.outline for each in layout.floors_of(connection, site.pk)):
            raise NotFoundError(f"floor {floor} has no outline: POST /v1/admin/sites/{site.id}/map imports one")
        layout.put_outline(connection, site.pk, floor, None)
        layout.remove_unused_floors(connection, site.pk)


def media_type(picture: bytes) -> str:
    """By content, because `curl --data-binary` calls everything a form."""
    if picture.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if picture.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if b"<svg" in picture[:65_536]:
        return "image/svg+xml"
    raise UnsupportedMediaError("the body is no PNG, JPEG or SVG picture: export the plan as one of those")
