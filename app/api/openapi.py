"""The OpenAPI document. FastAPI describes paths and parameters, and msgspec the bodies."""

from collections.abc import Sequence
from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from app.api.problems import MEDIA_TYPE
from hereabouts.wire.problems import Problem

BINARY = {"type": "string", "format": "binary"}
ANY_FILE = {"application/octet-stream": {"schema": BINARY}}

_components: dict[str, Any] = {}


def schema_of(shape: Any) -> dict[str, Any]:
    (schema,), components = msgspec.json.schema_components([shape], ref_template="#/components/schemas/{name}")
    _components.update(_without_tuples(components))
    return schema


def _without_tuples(node: Any) -> Any:
    """Client generators refuse msgspec's schema for a tuple. Every tuple here is a row of numbers."""
    if isinstance(node, list):
        return [_without_tuples(each) for each in node]
    if not isinstance(node, dict):
        return node
    plain = {name: _without_tuples(value) for name, value in node.items()}
    return plain | {"items": {"type": "number"}} if plain.pop("prefixItems", None) else plain


def json_body(shape: Any, example: object) -> dict[str, Any]:
    return {"application/json": {"schema": schema_of(shape), "example": example}}


def described(
    returns: Any = None,
    status: int = 200,
    body: dict[str, Any] | None = None,
    parameters: Sequence[dict[str, Any]] = (),
    public: bool = False,
) -> dict[str, Any]:
    """The keywords for a route's decorator. `returns` is a type, or a dict of schemas by media type."""
    success: dict[str, Any] = {"description": "Done."}
    if isinstance(returns, dict):
        success["content"] = {media_type: {"schema": schema} for media_type, schema in returns.items()}
    elif returns is not None:
        success["content"] = {"application/json": {"schema": schema_of(returns)}}
    failure = {"description": "A problem.", "content": {MEDIA_TYPE: {"schema": schema_of(Problem)}}}
    extra: dict[str, Any] = {"security": [] if public else [{"key": []}]}
    if body:
        extra["requestBody"] = {"required": True, "content": body}
    if parameters:
        extra["parameters"] = list(parameters)
    return {
        "status_code": status,
        "response_model": None,
        "responses": {status: success, "4XX": failure, "503": failure},
        "openapi_extra": extra,
    }


def parameter(name: str, shape: Any, description: str, example: object = None, where: str = "query") -> dict[str, Any]:
    facts = {"name": name, "in": where, "required": where == "path", "description": description}
    return facts | {"schema": schema_of(shape)} | ({} if example is None else {"example": example})


def document(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema is None:
        schema = get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes)
        components = schema.setdefault("components", {})
        components.setdefault("schemas", {}).update(_components)
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        app.openapi_schema = schema
    return app.openapi_schema
