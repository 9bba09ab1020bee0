"""A calibration: end the period, learn from every report so far, and publish the result."""

from array import array
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import Connection

from app.positioning.arrays import Ints
from app.positioning.fingerprints import cells_of
from app.positioning.model_file import dump_model
from app.positioning.survey import NONE, Standing, Survey
from app.positioning.walks.fusing import Placement
from app.services import cells, forgetting, model_history, versions
from app.services.site import Site
from app.services.surveys import survey_of
from app.storage import holds, jobs, models, reports, sites
from app.storage.columns import now
from app.storage.database import AnyRow, Database
from app.storage.jobs import Claim
from app.storage.sites import SiteRow
from app.storage.tables import reports as report_table
from hereabouts.errors import ConflictError
from hereabouts.wire.records import Record
from workers.jobs import refine_walks
from workers.jobs.context import Progress, SupersededError, WorkerContext

if TYPE_CHECKING:
    from workers.training.calibration import Calibration

_TRAINING_FROM, _TRAINING_TO = 0.1, 0.95


def run(context: WorkerContext, claim: Claim, progress: Progress) -> None:
    from workers.training.calibration import calibrate  # slow to load, and only a calibration needs it

    progress(0, "reading the reports")
    database = context.database
    with database.write() as connection:
        before = sites.lock(connection, claim.site_pk)
        site = Site.of(connection, before)
        sites.change(
            connection, site.pk, period=before.period + 1, period_start=now(), arrivals_before_period=before.arrivals
        )
    void = before.resets != before.resets_honoured
    survey, pks = _read(database, site, before)
    # A named method leaves the equipment out.
    moved = sites.equipment_is_new(before) and claim.method in (None, "auto")
    # Walks that an earlier list placed would vouch for that list.
    survey, placements = _with_refined_walks(database, site, survey, progress, heed_model=not moved)
    # A model that rests on an earlier list alone has nothing to teach the next.
    cold = void or (moved and not survey.labelled.any())
    active = None if cold else context.models.load_if_readable(site.pk)
    result, too_little = None, ""
    try:
        result = calibrate(
            survey,
            site.geometry,
            claim.method or "auto",
            active.model if active else None,
            lambda done, detail: progress(_TRAINING_FROM + done * (_TRAINING_TO - _TRAINING_FROM), detail),
            news_from=before.rollback_period if before.rolled_back else 0,
            earlier=None if moved else _unchallenged_record(database, before),
        )
    except ConflictError as error:
        too_little = str(error)

    progress(_TRAINING_TO, "storing the result")
    fingerprints = cells_of(survey.take(result.trusted) if result else survey, site.geometry.cell_size_m)
    weights = dump_model(result.model) if result else b""
    with database.write() as connection:
        current = sites.lock(connection, site.pk)
        if current.resets != before.resets or not jobs.renew(connection, claim):
            raise SupersededError
        refine_walks.store(connection, site, placements)
        cells.end_period(connection, site, before.period, fingerprints, rewrite=void)
        if void:
            forgetting.remove_void_models(connection, current)
            sites.change(connection, site.pk, resets_honoured=before.resets)
        withdraws = void or (moved and bool(current.active_version))
        if moved:
            refine_walks.follow_equipment(connection, site, placements)
            sites.change(connection, site.pk, equipment_changes_honoured=before.equipment_changes)
        if result:
            holds.put(connection, _changed_holds(survey, pks, result.doubt))
            _store_model(connection, claim, before, current, result, weights, len(survey))
        elif withdraws:
            versions.serve(connection, site.pk, None)
            jobs.succeed(connection, claim, f"the site now has no model, because {too_little}")
        sites.change(connection, site.pk, retention_ran=None)
    if void:
        database.scrub()
    if not (result or withdraws):
        raise ConflictError(too_little)


def _read(database: Database, site: Site, row: SiteRow) -> tuple[Survey, Ints]:
    """The reports of the periods that have ended, and the pk of each."""
    pks = array("q")

    def noted() -> Iterator[AnyRow]:
        for report in reports.stream(database, site.pk, report_table.c.period <= row.period):
            pks.append(report.pk)
            yield report

    # Until a site has had a model, no calibration has got as far as screening.
    return survey_of(site, noted(), row.periods_in_cells if row.last_version else 0), np.asarray(pks)


def _unchallenged_record(database: Database, site: SiteRow) -> Record | None:
    """The active model's, unless an admin chose it, it has kept out a newer one, or a walk in it was placed again."""
    if site.rolled_back or site.active_version != site.last_version:
        return None
    with database.read() as connection:
        row = models.get(connection, site.pk, site.active_version)
        # Such a walk's reports keep their period, and so pass for established where no calibration has seen them.
        walked = report_table.c.walk_pk.is_not(None) & (report_table.c.period < site.periods_in_cells)
        if row is None or reports.exist(connection, site.pk, walked, report_table.c.received > row.created):
            return None
    return models.record_of(row)


def _with_refined_walks(
    database: Database, site: Site, survey: Survey, progress: Progress, heed_model: bool
) -> tuple[Survey, dict[int, Placement]]:
    """Located reports are the walks' landmarks, but not those that are in doubt."""
    from workers.training.dataset import without_labels
    from workers.training.prepare.preparation import doubted

    walked = survey.walk != NONE
    if not walked.any():
        return survey, {}
    hidden = ~walked & doubted(survey, site.geometry)
    refined, placements = refine_walks.refine(database, site, without_labels(survey, hidden), progress, heed_model)
    return replace(
        refined, places=np.where(hidden[:, None], survey.places, refined.places), zone=survey.zone
    ), placements


def _changed_holds(survey: Survey, pks: Ints, doubt: Ints) -> dict[int, str | None]:
    from workers.training.screening.screen import Doubt

    rows = np.flatnonzero((doubt != Doubt.NONE) != (survey.standing == Standing.HELD))
    return {int(pks[row]): Doubt(doubt[row]).name.lower() if doubt[row] else None for row in rows}


def _store_model(
    connection: Connection,
    claim: Claim,
    before: SiteRow,
    site: SiteRow,
    result: "Calibration",
    weights: bytes,
    report_count: int,
) -> None:
    from workers.training.selection.promotion import objection

    chosen_meanwhile = (site.active_version, site.rolled_back) != (before.active_version, before.rolled_back)
    comparison, rolled_back = result.comparison, before.rolled_back
    if comparison and sites.equipment_is_new(before):
        # An admin has said where things hang now. Only harm at surveyed places outweighs that.
        comparison, rolled_back = comparison._replace(forgets=False, new_loss_m=0.0), False
    refusal = objection(claim.method or "auto", comparison, rolled_back, chosen_meanwhile)
    version, record = site.last_version + 1, result.record
    sites.change(connection, site.pk, last_version=version)
    models.add(
        connection,
        site.pk,
        version,
        record,
        weights=weights,
        period=before.period,
        reports=report_count,
        published=not refusal,
    )
    if not refusal:
        versions.serve(connection, site.pk, version)
    model_history.thin(connection, site.pk, site.settings.keep_models, site.active_version if refusal else version)
    detail = f"{'refitted' if record.refitted else 'trained'} {record.method}"
    if record.held_out and record.held_out.mean_m and not record.refitted:
        detail += f", {record.held_out.mean_m:.2f} m off on held-out reports"
    if refusal:
        detail += f"; the active model stays: {refusal}"
    jobs.succeed(connection, claim, detail, model=version, published=not refusal)
