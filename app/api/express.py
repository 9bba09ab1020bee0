"""A short way in for the busiest routes. FastAPI's routing and dependencies cost about as much as locating does."""

from collections.abc import Sequence

from fastapi import APIRouter, Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.problems import problem_for
from hereabouts.errors import HereaboutsError


class ExpressLane:
    """Calls the endpoints of `routers` directly. Each takes the request alone, and returns a response."""

    def __init__(self, app: ASGIApp, routers: Sequence[APIRouter]) -> None:
        self._app = app
        self._routes: dict[str | None, list[APIRoute]] = {}
        for route in (route for router in routers for route in router.routes if isinstance(route, APIRoute)):
            for method in route.methods or ():
                self._routes.setdefault(method, []).append(route)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self._routes.get(scope.get("method"), ()):
            if match := route.path_regex.match(scope["path"]):
                scope["route"], scope["path_params"] = route, match.groupdict()
                try:
                    response = await route.endpoint(Request(scope, receive))
                except HereaboutsError as error:
                    response = problem_for(error)
                await response(scope, receive, send)
                return
        await self._app(scope, receive, send)
