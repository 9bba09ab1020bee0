"""The part of a calibration that places all of a site's walks anew, together."""

from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from app.positioning.survey import NONE, Survey
from app.positioning.walks.fusing import Placement
from app.positioning.walks.refining import needs_model, refine_walks
from app.services import job_queue
from app.services.equipment import EQUIPMENT_CHANGED
from app.services.site import Site
from app.storage import jobs, layout, reports, walks
from app.storage.database import Database
from workers.jobs.context import Progress
from workers.jobs.place_walk import columns_of, described


def refine(
    database: Database, site: Site, survey: Survey, progress: Progress, heed_model: bool
) -> tuple[Survey, dict[int, Placement]]:
    """The survey with its walks' scans in their better places, and the new placements by walk pk."""
    walked = np.flatnonzero(survey.walk != NONE)
    if not len(walked):
        return survey, {}
    progress(0.05, "refining the walks")
    walked = walked[np.argsort(survey.walk[walked], kind="stable")]
    pks, starts = np.unique(survey.walk[walked], return_index=True)
    rows_of = dict(zip(pks.tolist(), np.split(walked, starts[1:]), strict=True))
    with database.read() as connection:
        evidence = {pk: each for pk, each in walks.evidence(connection, site.pk).items() if pk in rows_of}
        outdated = np.isin(survey.walk, walks.pks(connection, site.pk, walks.OUTDATED))
    # Their jobs failed or were cancelled, and their places may be in the frame of an earlier origin.
    survey = replace(survey, places=np.where(outdated[:, None], np.nan, survey.places))
    placements = refine_walks(evidence, survey, heed_model)

    places, floor, accuracy_m = survey.places.copy(), survey.floor.copy(), survey.accuracy_m.copy()
    for pk, placement in placements.items():
        for row, point in zip(rows_of[pk], placement.scan_places, strict=True):
            if point:
                places[row], floor[row], accuracy_m[row] = (point.x, point.y), point.floor, point.accuracy_m
            else:
                places[row], accuracy_m[row] = np.nan, np.nan
    return replace(survey, places=places, floor=floor, accuracy_m=accuracy_m), placements


def store(connection: Connection, site: Site, placements: dict[int, Placement]) -> None:
    for pk in set(walks.pks(connection, site.pk, walks.OUTDATED)) - jobs.walks_being_placed(connection, site.pk):
        jobs.add(connection, site.pk, "walk", "it has still to be placed again", walk_pk=pk)
    if not placements:
        return
    report_pks, moves = reports.pks_by_walk(connection, site.pk), []
    for row in walks.find(connection, site.pk):
        if placement := placements.get(row.pk):
            walks.place(connection, row.pk, described(row.id, row.device, row.start, placement), placement.evidence)
            scans = zip(report_pks[row.pk], placement.scan_places, strict=True)
            moves += [{"report": pk, **columns_of(point)} for pk, point in scans]
    reports.move(connection, moves)
    layout.add_floors(connection, site.pk, {move["floor"] for move in moves} - {None})


def follow_equipment(connection: Connection, site: Site, placements: dict[int, Placement]) -> None:
    """The walks that only a model can place are placed again, by the one that knows the new list."""
    for pk in walks.pks(connection, site.pk):
        if pk in placements and needs_model(placements[pk]):
            job_queue.place_again(connection, site.pk, pk, EQUIPMENT_CHANGED)
