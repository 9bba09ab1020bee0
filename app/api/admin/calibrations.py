"""Calibrations, their jobs and models, and a site's health."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from app.api.access import AdminService, AdminSite
from app.api.bodies import answer, read_json
from app.api.openapi import described, json_body
from app.services import calibrations, health
from hereabouts.wire.health import SiteHealth
from hereabouts.wire.jobs import Job, JobKind
from hereabouts.wire.models import CalibrationRequest, ModelDetails, ModelSummary

router = APIRouter(prefix="/v1/admin", tags=["Calibration"])

_Number = Annotated[int, Path(ge=0, lt=2**31)]


@router.post("/sites/{site}/calibrations", **described(Job, 202, json_body(CalibrationRequest, {"method": "auto"})))
async def calibrate(request: Request, service: AdminService, site: AdminSite) -> Response:
    method = (await read_json(request, CalibrationRequest)).method
    return answer(await asyncio.to_thread(calibrations.request, service.database, site, method), 202)


@router.get("/jobs/{job_id}", **described(Job))
async def get_job(service: AdminService, job_id: _Number) -> Response:
    """Once this says `succeeded`, the locates of the process that said so use the result."""
    return answer(await service.change(calibrations.job, service.database, job_id))


@router.get("/sites/{site}/jobs", **described(list[Job]))
async def list_jobs(
    service: AdminService,
    site: AdminSite,
    kind: JobKind | None = None,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 20,
) -> Response:
    """Newest first."""
    return answer(await service.change(calibrations.recent_jobs, service.database, site, kind, limit))


@router.get("/sites/{site}/models", **described(list[ModelSummary]))
async def list_models(service: AdminService, site: AdminSite) -> Response:
    """Newest first."""
    return answer(await asyncio.to_thread(calibrations.versions, service.database, site))


@router.get("/sites/{site}/models/{version}", **described(ModelDetails))
async def get_model(service: AdminService, site: AdminSite, version: _Number) -> Response:
    """What its calibration tried and found."""
    return answer(await asyncio.to_thread(calibrations.details, service.database, site, version))


@router.post("/sites/{site}/models/{version}/activate", **described(ModelSummary))
async def activate_model(service: AdminService, site: AdminSite, version: _Number) -> Response:
    """Rolls back. `auto` replaces this version only with one that is clearly better."""
    return answer(await service.change(calibrations.activate, service.database, site, version))


@router.get("/sites/{site}/health", **described(SiteHealth))
async def site_health(service: AdminService, site: AdminSite) -> Response:
    """Whether the model has drifted, what became of each transmitter, and where to survey next."""
    return answer(await asyncio.to_thread(health.describe, service.database, site))
