"""A `Selection` as conditions on the tables."""

from sqlalchemy import ColumnElement, Table, func, select

from app.positioning.zone_names import folded
from app.storage.reports import WITHOUT_COORDINATES
from app.storage.tables import reports, walks, zones
from hereabouts.wire.selections import Selection


def report_conditions(site_pk: int, selection: Selection) -> list[ColumnElement[bool]]:
    """For the queries in `reports`, which add the site."""
    conditions = _of_sender(reports, selection)
    if selection.zone is not None:
        spelling = select(zones.c.name).where(zones.c.site_pk == site_pk, zones.c.folded == folded(selection.zone))
        conditions.append(reports.c.zone == spelling.scalar_subquery())
    if selection.floor is not None:
        conditions += [~WITHOUT_COORDINATES, func.coalesce(reports.c.floor, 0) == selection.floor]
    if selection.walk is not None:
        named = select(walks.c.pk).where(walks.c.site_pk == site_pk, walks.c.id == selection.walk)
        conditions.append(reports.c.walk_pk.in_(named))
    if selection.since:
        conditions.append(reports.c.time >= selection.since)
    if selection.until:
        conditions.append(reports.c.time < selection.until)
    if selection.held is not None:
        conditions.append(reports.c.held.is_not(None) if selection.held else reports.c.held.is_(None))
    return conditions


def walk_conditions(selection: Selection) -> list[ColumnElement[bool]]:
    """The part of the selection that a walk meets or fails as a whole."""
    return _of_sender(walks, selection) + ([] if selection.walk is None else [walks.c.id == selection.walk])


def _of_sender(table: Table, selection: Selection) -> list[ColumnElement[bool]]:
    wanted = {"device": selection.device, "key_id": selection.key, "batch": selection.batch}
    return [table.c[name] == value for name, value in wanted.items() if value is not None]
