"""What a site has stored: cells, reports, batches and walks."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from app.api.access import AdminService, AdminSite
from app.api.admin.parameters import SELECTION_PARAMETERS, IsDryRun, Limit, Offset, Selected, SelectedWithoutDryRun
from app.api.bodies import answer
from app.api.openapi import BINARY, described
from app.services import cells, erasure, held_reports
from app.services.copies import export
from app.services.intake import batches, walks
from hereabouts.wire.batches import Batch
from hereabouts.wire.cells import Cell
from hereabouts.wire.fields import MAX_FLOOR
from hereabouts.wire.jobs import Acceptance, Erasure
from hereabouts.wire.transmitters import canonical_id
from hereabouts.wire.walks import PlacedWalk

router = APIRouter(prefix="/v1/admin/sites/{site}", tags=["Data"])

_NDJSON = "application/x-ndjson"


@router.get("/cells", **described(list[Cell]))
async def list_cells(
    service: AdminService,
    site: AdminSite,
    floor: Annotated[int | None, Query(ge=-MAX_FLOOR, le=MAX_FLOOR)] = None,
    fingerprints: Annotated[bool, Query(description="False leaves them out, which is much faster.")] = True,
    transmitter: Annotated[str | None, Query(description="Keeps only this one in each fingerprint.")] = None,
) -> Response:
    """The fingerprint database. A cell that gets reports takes their mean at the next calibration."""

    def listed() -> Response:
        if transmitter is None:
            return answer(cells.every(service.database, site, floor, fingerprints))
        return answer(cells.strengths(service.database, site, floor, canonical_id(transmitter)))

    return await asyncio.to_thread(listed)


@router.get("/export", **described({_NDJSON: BINARY}))
async def export_site(service: AdminService, site: AdminSite) -> Response:
    """What `hereabouts import` reads: a line with any origin, zones and equipment, the reports, the walks."""
    return StreamingResponse(export.site_lines(service.database, site), media_type=_NDJSON)


@router.get("/reports", **described({_NDJSON: BINARY}))
async def export_reports(service: AdminService, site: AdminSite) -> Response:
    """Every report, one to a line, in the form in which reports are sent."""
    return StreamingResponse(export.report_lines(service.database, site), media_type=_NDJSON)


@router.delete("/reports", **described(Erasure, parameters=SELECTION_PARAMETERS))
async def delete_reports(
    service: AdminService, site: AdminSite, selection: Selected, dry_run: IsDryRun = False
) -> Response:
    """Deletes the reports that meet every condition, and the models that learned from them.

    A walk loses the selected scans, and goes with its last.
    """
    return answer(await service.change(erasure.take_back, service.database, site, selection, dry_run))


@router.post("/reports/accept", **described(Acceptance, parameters=SELECTION_PARAMETERS))
async def accept_reports(service: AdminService, site: AdminSite, selection: SelectedWithoutDryRun) -> Response:
    """Vouches for the held-back reports that meet every condition, and calibrates. `held=true` selects them all."""
    return answer(await service.change(held_reports.accept, service.database, site, selection))


@router.get("/batches", **described(list[Batch]))
async def list_batches(service: AdminService, site: AdminSite, limit: Limit = 100, offset: Offset = 0) -> Response:
    """The imports and survey stays, newest first. `DELETE /reports?batch=` takes one back."""
    return answer(await asyncio.to_thread(batches.newest, service.database, site, limit, offset))


@router.get("/walks", **described({_NDJSON: BINARY}))
async def export_walks(service: AdminService, site: AdminSite) -> Response:
    """Every walk, one to a line, in the form in which walks are sent."""
    return StreamingResponse(export.walk_lines(service.database, site), media_type=_NDJSON)


@router.get("/tracks", **described(list[PlacedWalk]))
async def list_tracks(service: AdminService, site: AdminSite, limit: Limit = 100, offset: Offset = 0) -> Response:
    """What became of each walk, newest first."""
    return answer(await asyncio.to_thread(walks.newest, service.database, site, limit, offset))
