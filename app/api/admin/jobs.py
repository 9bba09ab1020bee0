"""Starting calibrations, and watching and cancelling jobs."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.api.access import AdminService, AdminSite, PathNumber
from app.api.bodies import answer, read_json
from app.api.openapi import described, json_body
from app.services import job_queue
from hereabouts.wire.jobs import Job, JobKind
from hereabouts.wire.models import CalibrationRequest

router = APIRouter(prefix="/v1/admin", tags=["Calibration"])


@router.post("/sites/{site}/calibrations", **described(Job, 202, json_body(CalibrationRequest, {"method": "auto"})))
async def calibrate(
    request: Request,
    service: AdminService,
    site: AdminSite,
    unless_busy: Annotated[bool, Query(description="If one is queued or running, answers with that one.")] = False,
) -> Response:
    method = (await read_json(request, CalibrationRequest)).method
    job = await asyncio.to_thread(job_queue.request_calibration, service.database, site, method, unless_busy)
    return answer(job, 202)


@router.get("/jobs/{job_id}", **described(Job))
async def get_job(service: AdminService, job_id: PathNumber) -> Response:
    """Once this says `succeeded`, the locates of the process that said so use the result."""
    return answer(await service.change(job_queue.job, service.database, job_id))


@router.get("/sites/{site}/jobs", **described(list[Job]))
async def list_jobs(
    service: AdminService,
    site: AdminSite,
    kind: JobKind | None = None,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 20,
) -> Response:
    """Newest first."""
    return answer(await service.change(job_queue.recent_jobs, service.database, site, kind, limit))


@router.post("/jobs/{job_id}/cancel", **described(Job))
async def cancel_job(service: AdminService, job_id: PathNumber) -> Response:
    """Stops a queued or running job. It stores nothing, and the active model serves on."""
    return answer(await asyncio.to_thread(job_queue.cancel, service.database, job_id))
