"""Says in numbers what a deletion would take."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement

from app.services.forgetting import Change
from app.services.site import Site
from app.storage import keys, layout, models, reports, sites, walks, zones
from app.storage.database import Database
from app.storage.selections import report_conditions
from app.storage.tables import reports as report_table
from hereabouts.errors import NotFoundError
from hereabouts.wire.jobs import Consequences, Erasure
from hereabouts.wire.selections import Selection

_MOST = 0.5


def of_survey(change: Change, selected: Sequence[ColumnElement[bool]]) -> float | None:
    """The selected reports' share of those that the map rests on. It warns if they are most."""
    connection, site_pk = change.connection, change.before.pk
    survey = reports.LABELLED, *report_conditions(site_pk, Selection(held=False))
    if not (going := reports.count(connection, site_pk, *survey, *selected)):
        return None
    surveyed = reports.count(connection, site_pk, *survey)
    if going == surveyed:
        change.warnings.insert(0, f"This is the whole survey: no report with a place will be left, of {surveyed:,}.")
    elif going >= _MOST * surveyed:
        change.warnings.insert(0, f"This is most of the survey: {going:,} of the {surveyed:,} reports with a place.")
    return going / surveyed


def of_site(database: Database, site: Site) -> Erasure:
    with database.snapshot() as connection:
        counts = {
            "report": sites.get(connection, site.pk).reports,
            "walk": len(walks.pks(connection, site.pk)),
            "floor plan": sum(each.plan is not None for each in layout.floors_of(connection, site.pk)),
            "zone": zones.count(connection, site.pk),
            "equipment listing": len(site.listed),
            "tag": len(site.tags.by_device),
            "model": len(models.learned_from(connection, site.pk, 0)),
            "key": sum(key.site == site.id for key in keys.by_digest(connection).values()),
        }
        surveyed = reports.exist(connection, site.pk, reports.LABELLED)
    held = f"with {listed(counts)}" if any(counts.values()) else "which holds nothing"
    warnings = [f"This deletes the site for good, {held}."]
    if site.settings.keep_history_days:
        warnings.append("Its devices' history, its occupancy and its webhooks go too, and no download holds those.")
    return Erasure(counts["report"], counts["walk"], None, warnings, 1.0 if surveyed else None)


def of_key(database: Database, key_id: str) -> Consequences:
    with database.snapshot() as connection:
        stored = list(keys.by_digest(connection).values())
        if (key := next((each for each in stored if each.id == key_id), None)) is None:
            raise NotFoundError("there is no key with this id: GET /v1/admin/keys lists them")
        opened = (row.pk for row in sites.every(connection) if key.site in (None, row.id))
        sent = sum(reports.count(connection, pk, report_table.c.key_id == key_id) for pk in opened)
    warnings = ["Whatever uses this key stops working at once, and the key cannot be brought back."]
    if sent:
        warnings.append(f"What it sent stays: {listed({'report': sent})}.")
    if [each for each in stored if each.role == "admin"] == [key]:
        warnings.append("It is the last stored admin key.")
    return Consequences(warnings)


def listed(counts: dict[str, int]) -> str:
    """Such as "2 zones and 1 tag". What there is none of is left out."""
    *others, last = (f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items() if count)
    return f"{', '.join(others)} and {last}" if others else last
