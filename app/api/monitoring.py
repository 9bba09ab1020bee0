"""Liveness, readiness and Prometheus metrics."""

import asyncio
import os
import time
from collections.abc import Awaitable, Iterator
from functools import cache

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.access import AdminService, service_of
from app.api.bodies import answer
from app.api.openapi import described
from app.services import status
from hereabouts.wire.health import Readiness

router = APIRouter(tags=["Monitoring"])

_DURATIONS = Histogram(
    "hereabouts_request_seconds",
    "Time to answer a request",
    ["route", "status"],
    buckets=(0.0005, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 5),
)


@router.get("/health", **described(dict[str, str], public=True))
async def health() -> Response:
    """200 when this process can serve. It can go on locating while the database is away."""
    return answer({"status": "ok"})


@router.get("/health/ready", **described(Readiness, public=True))
async def readiness(request: Request) -> Response:
    """200 when reports can be stored too, and 503 when they cannot."""
    service = service_of(request)
    await service.readiness.require()
    return answer(Readiness(tracking=await service.live.is_up(), mqtt_faults=service.readiness.mqtt_faults()))


@router.get("/metrics", **described({"text/plain": {"type": "string"}}))
async def metrics(service: AdminService) -> Response:
    """For Prometheus."""
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    registry.register(_Gauges(await asyncio.to_thread(status.gauges, service.database)))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class _Gauges(Collector):
    def __init__(self, gauges: list[status.Gauge]) -> None:
        self._gauges = gauges

    def collect(self) -> Iterator[Metric]:
        for gauge in self._gauges:
            kind = CounterMetricFamily if gauge.only_grows else GaugeMetricFamily
            family = kind(f"hereabouts_{gauge.name}", gauge.meaning, labels=gauge.labels)
            for labels, value in gauge.values.items():
                family.add_metric(labels, value)
            yield family


class TimingMiddleware:
    """Labels a request by its route's name, never by its URL, which may hold a key or a scan."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        def observe(status_code: int) -> None:
            _timer(getattr(scope.get("route"), "name", "other"), status_code).observe(time.perf_counter() - started)

        def send_observed(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                observe(message["status"])
            return send(message)

        try:
            await self._app(scope, receive, send_observed)
        except Exception:
            observe(500)
            raise


@cache
def _timer(route: str, status_code: int) -> Histogram:
    return _DURATIONS.labels(route, status_code)
