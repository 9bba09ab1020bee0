"""A site's health: drift, transmitters, and where to survey next."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from app.positioning import drift
from app.positioning.survey_advice import unsurveyed_spots, wanted_reports
from app.services import cells, held_reports, transmitters
from app.services.alerts import outbox
from app.services.runtime.model_cache import ModelCache
from app.services.site import Site
from app.services.surveys import survey_of
from app.storage import jobs, models, reports, sites
from app.storage.columns import now
from app.storage.database import Database
from app.storage.sites import SiteRow
from hereabouts.errors import NotFoundError
from hereabouts.wire.alerts import Alert, AlertFacts
from hereabouts.wire.health import Drift, HeldReports, SignalTotals, SiteHealth
from hereabouts.wire.jobs import Job
from hereabouts.wire.records import TransmitterPlace

_WANTED_REPORTS, _FIRST_SPOTS = 20, 10
_HELD_SOURCES = 200


def add_locate_totals(database: Database, totals: Mapping[tuple[int, int], SignalTotals]) -> None:
    """`totals` are by site pk and model version."""
    with database.write() as connection:
        for site_pk, version in sorted(totals):
            with suppress(NotFoundError):
                row = sites.lock(connection, site_pk)
                if row.active_version == version:
                    summed = drift.faded_sum(row.locate_totals or SignalTotals(), totals[site_pk, version])
                    sites.change(connection, site_pk, locate_totals=summed)


def needs_assessing(row: SiteRow) -> bool:
    known = row.drift or Drift()
    changed = row.arrivals != row.arrivals_assessed or drift.signs_in_totals(row.locate_totals) != known.locates
    return row.active_version is not None and changed


def assess(database: Database, cache: ModelCache, row: SiteRow) -> None:
    """Measures the drift since the active model, and stores it."""
    with database.read() as connection:
        site, model_row = Site.of(connection, row), models.get(connection, row.pk, row.active_version)
    if model_row is None:
        return
    in_reports = row.drift.reports if row.drift else None
    if row.arrivals != row.arrivals_assessed and (active := cache.load_if_readable(row.pk)):
        with database.read() as connection:
            recent = survey_of(site, reports.newest(connection, row.pk, active.model.period, drift.ASSESSED_REPORTS))
        in_reports = drift.signs_in_reports(active.model, recent)
    in_locates = drift.signs_in_totals(row.locate_totals)
    found = drift.judge(models.record_of(model_row), site.geometry.cell_size_m, in_reports, in_locates)
    with database.write() as connection:
        if (locked := sites.lock(connection, row.pk)).active_version == row.active_version:
            sites.change(connection, row.pk, drift=found, arrivals_assessed=row.arrivals)
            if found.reasons and not (locked.drift and locked.drift.reasons):
                facts = AlertFacts(site=row.id, detail=" ".join(found.reasons))
                outbox.queue(connection, row.pk, Alert("drift", now(), facts))


def describe(database: Database, site: Site) -> SiteHealth:
    with database.read() as connection:
        row = sites.get(connection, site.pk)
        active = models.get(connection, site.pk, row.active_version)
        held, last = held_reports.by_source(connection, site), jobs.last_calibration(connection, site.pk)
    record = models.record_of(active) if active else None
    found, new_reports = row.drift or Drift(), row.arrivals - row.arrivals_before_period
    mapped = cells.every(database, site, fingerprints=False)
    errors = record.place_errors if record else []
    misplaced = [each for each in transmitters.model_places(site, record) if each.how == "misplaced"] if record else []
    wanted = unsurveyed_spots(site.geometry, mapped, _FIRST_SPOTS)
    wanted += wanted_reports(mapped, errors, site.geometry, _WANTED_REPORTS - len(wanted))
    of_model = _model_advice(row, site, last, len(mapped))
    could_have_model = active or mapped or site.geometry.equipment
    return SiteHealth(
        model=row.active_version,
        calibrated=active.created if active else None,
        new_reports=new_reports,
        drifting=bool(found.reasons),
        advice=of_model or _fit_advice(row, bool(found.reasons), new_reports, len(mapped), held, misplaced),
        needs_care=bool((of_model and could_have_model) or found.reasons or held or misplaced),
        drift=found,
        transmitters=record.transmitters if record else [],
        survey_next=wanted,
        held_back=held[:_HELD_SOURCES],
        equipment=len(site.geometry.equipment),
        equipment_is_new=sites.equipment_is_new(row),
        misplaced=misplaced,
    )


def _model_advice(row: SiteRow, site: Site, last: Job | None, cell_count: int) -> str | None:
    """For a site whose model is missing, or is to be replaced."""
    follows = row.settings.auto_calibrate or (last and last.pending)
    cure = "A calibration follows by itself." if follows else "Start a calibration."
    if last and last.status == "failed" and site.geometry.equipment:
        cure = f"The last calibration failed: {last.detail}."
    if row.active_version is None:
        if site.geometry.equipment:
            gave_up = last and last.status == "succeeded" and not sites.equipment_is_new(row)
            return f"There is no model yet. {'List more equipment, or send located reports.' if gave_up else cure}"
        if cell_count > 1:
            return "There is no model yet. The site has the reports for a first calibration."
        return (
            "There is no model yet. List where the hardware hangs, "
            "or send reports with a location from two or more places, and calibrate."
        )
    if row.unreadable_version == row.active_version:
        return f"The active model cannot be read, so the site gives no positions. {cure}"
    if row.resets != row.resets_honoured:
        return "The models still hold what was erased or changed, until a calibration has succeeded."
    return f"The equipment has changed since the active model was made. {cure}" if sites.equipment_is_new(row) else None


def _fit_advice(
    site: SiteRow,
    drifting: bool,
    new_reports: int,
    cell_count: int,
    held: Sequence[HeldReports],
    misplaced: Sequence[TransmitterPlace],
) -> str:
    if misplaced and not drifting:
        first, others = misplaced[0], len(misplaced) - 1
        where = f"about {first.off_m:.0f} m from" if first.off_m else "away from"
        more = f", and disagree with {others:,} more of the list" if others else ""
        return (
            f"Scans put {first.id} {where} its listed place{more}. The map does not rely on that place. "
            "Check where it hangs, and correct the equipment."
        )
    if held and not drifting:
        count = sum(each.reports for each in held)
        return (
            f"The map does without {count:,} report{'s' * (count > 1)} that it cannot believe. Accept or delete them."
        )
    if not (drifting or cell_count):
        return "The map rests on the equipment's places. A few scans at each of the suggested spots would sharpen it."
    if not drifting:
        return "Nothing in recent scans shows that the building has changed."
    if new_reports < drift.MIN_SCANS:
        return "The building has changed. Send reports, with or without a location, for a calibration to learn from."
    if site.settings.auto_calibrate:
        return "The building has changed. A calibration follows by itself."
    return "The building has changed. Start a calibration."
