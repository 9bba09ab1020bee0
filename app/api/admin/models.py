"""A site's models, and how well the active one still fits."""

import asyncio

from fastapi import APIRouter, Response

from app.api.access import AdminService, AdminSite, PathNumber
from app.api.bodies import answer
from app.api.openapi import described
from app.services import health, versions
from app.services.sighting import receivers
from hereabouts.wire.health import SiteHealth
from hereabouts.wire.models import ModelDetails, ModelSummary

router = APIRouter(prefix="/v1/admin", tags=["Calibration"])


@router.get("/sites/{site}/models", **described(list[ModelSummary]))
async def list_models(service: AdminService, site: AdminSite) -> Response:
    """Newest first."""
    return answer(await asyncio.to_thread(versions.every, service.database, site))


@router.get("/sites/{site}/models/{version}", **described(ModelDetails))
async def get_model(service: AdminService, site: AdminSite, version: PathNumber) -> Response:
    """What its calibration tried and found."""
    return answer(await asyncio.to_thread(versions.details, service.database, site, version))


@router.post("/sites/{site}/models/{version}/activate", **described(ModelSummary))
async def activate_model(service: AdminService, site: AdminSite, version: PathNumber) -> Response:
    """Rolls back. `auto` replaces this version only with one that is clearly better."""
    return answer(await service.change(versions.activate, service.database, site, version))


@router.get("/sites/{site}/health", **described(SiteHealth))
async def site_health(service: AdminService, site: AdminSite) -> Response:
    """Whether the model has drifted, what became of each transmitter, and where to survey next."""
    found = await asyncio.to_thread(health.describe, service.database, site)
    found.mqtt_faults = service.readiness.mqtt_faults()
    return answer(await receivers.add_to_health(service, site, found))
