from typing import Annotated

import pytest
from fastapi import APIRouter, Depends, FastAPI, Request

from app.api.direct_routing import route_directly

GUARD = Depends(lambda: None)


async def plain(request: Request): ...
async def guarded(request: Annotated[Request, GUARD]): ...
async def with_parameter(request: Request, top: int = 5): ...


@pytest.mark.parametrize("where", ["app", "router", "route", guarded, with_parameter])
def test_a_route_whose_dependency_would_be_skipped_keeps_the_service_from_starting(where):
    app, router = (
        kind(dependencies=[GUARD] * (where == name)) for kind, name in ((FastAPI, "app"), (APIRouter, "router"))
    )
    router.add_api_route("/locate", where if callable(where) else plain, dependencies=[GUARD] * (where == "route"))
    with pytest.raises(TypeError, match="/locate"):
        route_directly(app, [router])
