"""Every error as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from msgspec import json
from starlette.exceptions import HTTPException

from hereabouts.errors import HereaboutsError, RateLimitedError, UnauthorizedError, UnavailableError
from hereabouts.wire.faults import parameter_fault
from hereabouts.wire.problems import Problem

MEDIA_TYPE = "application/problem+json"
_RETRY_UNAVAILABLE_AFTER_S = 5
_MAX_DETAIL_LENGTH = 1_000
_ROUTING_ADVICE = {404: "there is no such route: /docs lists them", 405: "this route takes another method: see /docs"}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None, batch: str | None = None) -> Response:
    body = Problem("about:blank", HTTPStatus(status).phrase, status, detail[:_MAX_DETAIL_LENGTH], batch)
    return Response(json.encode(body), status, headers, MEDIA_TYPE)


def problem_for(error: HereaboutsError) -> Response:
    return problem(error.status, str(error), headers_for(error), error.batch)


def headers_for(error: HereaboutsError) -> dict[str, str]:
    match error:
        case UnauthorizedError():
            return {"WWW-Authenticate": "Bearer"}
        case RateLimitedError():
            return {"Retry-After": str(error.retry_after_s)}
        case UnavailableError():
            return {"Retry-After": str(_RETRY_UNAVAILABLE_AFTER_S)}
    return {}


def answer_errors_with_problems(app: FastAPI) -> None:
    @app.exception_handler(HereaboutsError)
    async def ours(_request: Request, error: HereaboutsError) -> Response:
        return problem_for(error)

    @app.exception_handler(HTTPException)
    async def routing(_request: Request, error: HTTPException) -> Response:
        return problem(error.status_code, _ROUTING_ADVICE.get(error.status_code, error.detail), error.headers)

    @app.exception_handler(RequestValidationError)
    async def parameters(_request: Request, error: RequestValidationError) -> Response:
        return problem(422, "; ".join(parameter_fault(f"`{fault['loc'][:2][-1]}`", fault) for fault in error.errors()))

    @app.exception_handler(Exception)
    async def unforeseen(_request: Request, _error: Exception) -> Response:
        return problem(500, "the service met a fault of its own: its log has the details")
