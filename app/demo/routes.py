"""What only the demo's service has: the truth, the button, and a label on every answer."""

import msgspec
from fastapi import APIRouter, FastAPI, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.access import AdminKey
from app.api.bodies import answer
from app.api.openapi import described
from app.demo.crowd import Crowd, TrueError
from app.demo.sites import SITE, TAG_SITE


class DemoState(msgspec.Struct):
    site: str
    tag_site: str
    errors: list[TrueError]
    replaced_at_s: list[float]


def add_demo(app: FastAPI, crowd: Crowd) -> None:
    router = APIRouter(prefix="/v1/admin/demo", tags=["Demo"])

    @router.get("", **described(DemoState))
    async def demo_state(_key: AdminKey) -> Response:
        """The true error over the last minutes, which only a simulation can know."""
        return answer(DemoState(SITE, TAG_SITE, list(crowd.errors), crowd.replaced_at_s))

    @router.post("/replacements", **described(status=204))
    def replace_access_points(_key: AdminKey) -> Response:
        """Replaces half of the simulated access points, without telling the service."""
        crowd.replace_access_points()
        return Response(status_code=204)

    app.include_router(router)
    app.add_middleware(_Labelled)


class _Labelled:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_labelled(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"hereabouts-simulated", b"true")]
            await send(message)

        await self._app(scope, receive, send_labelled)
