"""A short way in for the busiest routes. FastAPI's routing and dependencies cost about as much as locating does."""

import inspect
from collections.abc import Sequence

from fastapi import APIRouter, FastAPI, Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.problems import problem_for
from hereabouts.errors import HereaboutsError


def route_directly(app: FastAPI, routers: Sequence[APIRouter]) -> None:
    """Adds `routers` to the app, and has their endpoints called directly. Each must take the request alone."""
    routes = [route for router in routers for route in router.routes if isinstance(route, APIRoute)]
    for route in routes:
        more_than_the_request = len(inspect.signature(route.endpoint).parameters) != 1
        if app.router.dependencies or route.dependant.dependencies or more_than_the_request:
            raise TypeError(f"{route.path} is routed directly, which would skip its dependencies and parameters")
    for router in routers:
        app.include_router(router)
    app.add_middleware(DirectRouting, routes=routes)


class DirectRouting:
    def __init__(self, app: ASGIApp, routes: Sequence[APIRoute]) -> None:
        self._app = app
        self._routes: dict[str | None, list[APIRoute]] = {}
        for route in routes:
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
