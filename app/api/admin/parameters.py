"""Query parameters of routes that destroy something. One that was ignored would destroy more, so none is."""

from collections import Counter
from collections.abc import Collection
from typing import Annotated, Any

import msgspec
from fastapi import Depends, Query, Request

from app.api.openapi import parameter, schema_of
from hereabouts.errors import InvalidInputError
from hereabouts.wire.faults import field_fault
from hereabouts.wire.jobs import Consequences
from hereabouts.wire.selections import Selection

_DRY_RUN = "dry_run"
_TYPES = {field.name: field.type for field in msgspec.structs.fields(Selection)}

Limit = Annotated[int, Query(ge=1, le=1_000)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]
IsDryRun = Annotated[bool, Query(description="Changes nothing, and answers with what the change would cost.")]
# For `described(parameters=…)` on a route that takes `Selected`.
SELECTION_PARAMETERS = [
    parameter(name, shape.__origin__, shape.__metadata__[0].description) for name, shape in _TYPES.items()
]


def _refuse_strays(request: Request, known: Collection[str]) -> None:
    for name, count in Counter(name for name, _ in request.query_params.multi_items()).items():
        if name not in known:
            raise InvalidInputError(f"there is no parameter {name[:64]!r} here: this route takes {', '.join(known)}")
        if count > 1:
            raise InvalidInputError(f"`{name}` is given {count} times: send a request for each")


async def _dry_run(request: Request, dry_run: IsDryRun = False) -> bool:
    _refuse_strays(request, [_DRY_RUN])
    return dry_run


async def _keep_reports(
    request: Request,
    keep_reports: Annotated[bool, Query(description="Leaves its reports in the map, such as a survey.")] = False,
) -> bool:
    _refuse_strays(request, ["keep_reports", _DRY_RUN])
    return keep_reports


async def _contents(
    request: Request,
    contents: Annotated[bool, Query(description="Also deletes the reports, zones and equipment on it.")] = False,
) -> bool:
    _refuse_strays(request, ["contents", _DRY_RUN])
    return contents


async def _selection_alone(request: Request) -> Selection:
    _refuse_strays(request, _TYPES)
    return await _selection(request)


async def _selection(request: Request) -> Selection:
    _refuse_strays(request, [*_TYPES, _DRY_RUN])
    given = {name: selector_value(name, text) for name, text in request.query_params.items() if name != _DRY_RUN}
    if not given:
        raise InvalidInputError(f"nothing is selected: give one or more of {', '.join(_TYPES)}")
    selection = Selection(**given)
    if selection.since and selection.until and selection.since >= selection.until:
        raise InvalidInputError("`since` must be before `until`")
    return selection


def selector_value(name: str, text: str) -> Any:
    if name == "held":
        if text != "true":
            raise InvalidInputError("`held` can only be true: leave it out to select regardless")
        return True
    try:
        # Times strictly, or a year would pass for seconds since 1970.
        return msgspec.convert(text, _TYPES[name], strict=name != "floor")
    except msgspec.ValidationError as error:
        advice = ", and an offset's + as %2B" if name in ("since", "until") else ""
        raise InvalidInputError(field_fault(error, _TYPES[name], f"`{name}`") + advice) from None


# A route takes `DryRun` if that is its only parameter, and `IsDryRun` beside any of the others.
DryRun = Annotated[bool, Depends(_dry_run)]
KeepReports = Annotated[bool, Depends(_keep_reports)]
WithContents = Annotated[bool, Depends(_contents)]
Selected = Annotated[Selection, Depends(_selection)]
SelectedWithoutDryRun = Annotated[Selection, Depends(_selection_alone)]


def or_consequences(returns: Any) -> dict[str, Any]:
    """What a route answers, whose dry run gives `Consequences`."""
    return {"application/json": {"anyOf": [schema_of(returns), schema_of(Consequences)]}}
