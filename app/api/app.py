"""Puts the HTTP application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from app.api import events, importing, keys, locating, maps, monitoring, openapi, presence, reporting, sightings, walks
from app.api.admin import data, devices, equipment, imports, jobs, layout, models, qr, sites, stays, tags, webhooks
from app.api.body_budget import BodyBudget
from app.api.compat import find3, find3_queries, gateways, geolocation
from app.api.direct_routing import route_directly
from app.api.problems import answer_errors_with_problems
from app.services.runtime.mqtt import publisher as mqtt
from app.services.runtime.mqtt import receivers as mqtt_receivers
from app.services.runtime.service import Service
from app.services.sighting import following
from app.settings import Settings
from app.web import pages
from hereabouts import __version__
from hereabouts.wire.stays import SENT_AT

_INTRODUCTION = """
Indoor positioning that calibrates itself.

Press **Authorize** and paste a key. For a first position, run the examples of
*Create Site*, *Send Reports* and, a few seconds later, *Locate Scan*.
"""
_BUSIEST = locating, reporting, sightings, find3, find3_queries, geolocation, gateways
_OTHERS = (
    walks,
    importing,
    sites,
    keys,
    jobs,
    models,
    layout,
    maps,
    equipment,
    data,
    imports,
    devices,
    events,
    stays,
    tags,
    presence,
    webhooks,
    qr,
    monitoring,
    pages,
)


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[dict[str, Service]]:
        service = Service(settings)
        async with (
            service.running(),
            mqtt.publishing(service),
            following.ticking(service),
            mqtt_receivers.consuming(service),
        ):
            yield {"service": service}

    app = FastAPIOffline(
        title="Hereabouts",
        version=__version__,
        description=_INTRODUCTION,
        redoc_url=None,
        # Clients shorten …/devices/.. to …/{site}/, and a redirect from there would delete the site.
        redirect_slashes=False,
        lifespan=lifespan,
        default_response_class=Response,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
        # Its spans would carry URLs, and with them keys and scans.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    route_directly(app, [module.router for module in _BUSIEST])
    for module in _OTHERS:
        app.include_router(module.router)
    app.openapi = partial(openapi.document, app)  # type: ignore[method-assign]

    answer_errors_with_problems(app)
    app.add_middleware(BodyBudget, folder=settings.data_dir)
    app.add_middleware(monitoring.TimingMiddleware)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["Authorization", "Content-Type", "Content-Encoding", SENT_AT],
            expose_headers=["Retry-After"],
        )
    return app
