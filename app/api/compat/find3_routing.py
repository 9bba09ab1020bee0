"""What FIND3's routes under /find3/{key} have in common."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Request, Response

from app.api.bodies import answer
from hereabouts.errors import HereaboutsError

# A server URL that is typed with a slash at its end doubles it.
PREFIXES = "/find3/{key}", "/find3/{key}/"

Reply = dict[str, Any]
_Handler = Callable[[Request], Awaitable[Reply | Response]]


def route(router: APIRouter, method: str, path: str) -> Callable[[_Handler], _Handler]:
    """FIND3 answers 200 to failures too."""

    def register(handler: _Handler) -> _Handler:
        async def endpoint(request: Request) -> Response:
            try:
                reply = await handler(request)
            except HereaboutsError as error:
                return answer({"success": False, "message": str(error)})
            return reply if isinstance(reply, Response) else answer({"success": True} | reply)

        for prefix in PREFIXES:
            router.add_api_route(prefix + path, endpoint, methods=[method], name=f"find3_{handler.__name__}")
        return handler

    return register


def secret(request: Request) -> str:
    return str(request.path_params["key"])
