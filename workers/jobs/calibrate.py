"""A calibration: end the period, learn from every report so far, and publish the result."""

from dataclasses import replace
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from app.positioning.fingerprints import cells_of
from app.positioning.model_file import dump_model
from app.services import calibrations, cells
from app.services.site import Site
from app.services.surveys import survey_of
from app.storage import jobs, models, reports, sites
from app.storage.columns import now
from app.storage.jobs import Claim
from app.storage.sites import SiteRow
from app.storage.tables import reports as report_table
from hereabouts.errors import ConflictError
from workers.jobs import prune, refine_walks
from workers.jobs.workbench import Progress, SupersededError, Workbench

if TYPE_CHECKING:
    from workers.training.calibration import Calibration

_TRAINING_FROM, _TRAINING_TO = 0.1, 0.95


def run(bench: Workbench, claim: Claim, progress: Progress) -> None:
    from workers.training.calibration import calibrate  # loads torch, which only a calibration needs

    progress(0, "reading the reports")
    with bench.database.write() as connection:
        before = sites.lock(connection, claim.site_pk)
        site = Site.of(connection, before)
        sites.change(
            connection, site.pk, period=before.period + 1, period_start=now(), arrivals_before_period=before.arrivals
        )
    cold = before.resets != before.resets_honoured
    active = None if cold else bench.models.load(site.pk)
    survey = survey_of(site, reports.stream(bench.database, site.pk, report_table.c.period <= before.period))
    survey, placements = refine_walks.refine(bench.database, site, survey, progress)

    result, too_little = None, ""
    try:
        result = calibrate(
            survey,
            site.settings.cell_size_m,
            claim.method or "auto",
            active.model if active else None,
            lambda done, detail: progress(_TRAINING_FROM + done * (_TRAINING_TO - _TRAINING_FROM), detail),
            must_beat_active=before.rolled_back,
        )
    except ConflictError as error:
        too_little = str(error)

    progress(_TRAINING_TO, "storing the result")
    fingerprints = cells_of(survey.take(result.trusted) if result else survey, site.settings.cell_size_m)
    weights = dump_model(result.model) if result else b""
    with bench.database.write() as connection:
        current = sites.lock(connection, site.pk)
        if current.resets != before.resets or not jobs.renew(connection, claim):
            raise SupersededError
        chosen_since = (current.active_version, current.rolled_back) != (before.active_version, before.rolled_back)
        if result and chosen_since and not cold:
            result = replace(result, publish=False, detail="not published, since an admin chose a version meanwhile")
        refine_walks.store(connection, site, placements)
        cells.end_period(connection, site, before.period, fingerprints, rewrite=cold)
        if cold:
            models.remove_all(connection, site.pk)
            sites.change(connection, site.pk, resets_honoured=before.resets)
        if result:
            _store_model(connection, claim, current, result, weights, len(survey))
        elif cold:
            calibrations.serve(connection, site.pk, None)
            jobs.succeed(connection, claim, f"the site now has no model, because {too_little}")
        else:
            jobs.fail(connection, claim, too_little)
    if cold:
        bench.database.scrub()
    prune.run(bench.database, site.pk)


def _store_model(
    connection: Connection, claim: Claim, site: SiteRow, result: "Calibration", weights: bytes, report_count: int
) -> None:
    version = site.last_version + 1
    sites.change(connection, site.pk, last_version=version)
    models.add(
        connection, site.pk, version, result.record, weights=weights, reports=report_count, published=result.publish
    )
    if result.publish:
        calibrations.serve(connection, site.pk, version)
    jobs.succeed(connection, claim, result.detail, model=version, published=result.publish)
