"""Uploading a file of any format that `hereabouts import` reads."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from app.api.access import AdminKey, AdminService, AdminSite
from app.api.admin.parameters import DryRun
from app.api.bodies import answer, read_json
from app.api.body_reading import read_body
from app.api.openapi import ANY_FILE, described, json_body
from app.formats.options import ImportOptions
from app.services import frames
from hereabouts.wire.fields import MAX_FLOOR, MAX_NAME_LENGTH, NAME_PATTERN
from hereabouts.wire.imports import ImportSummary
from hereabouts.wire.sites import Frame
from hereabouts.wire.typed import typed_place

router = APIRouter(prefix="/v1/admin/sites/{site}", tags=["Data"])

_Name = Annotated[str | None, Field(min_length=1, max_length=MAX_NAME_LENGTH, pattern=NAME_PATTERN)]


class _Options(BaseModel):
    """Each is the option of `hereabouts import` that has its name."""

    name: str = Field("upload", max_length=255, description="The file's name.")
    at: str | None = Field(None, description="X,Y or X,Y,FLOOR, for scans that name no place.")
    zone: _Name = None
    device: _Name = None
    floor: int | None = Field(None, ge=-MAX_FLOOR, le=MAX_FLOOR)
    survey: bool = False
    unlabelled: bool = False
    bluetooth: bool = False
    column: list[str] = []
    date_order: Literal["dmy", "mdy"] | None = None
    time_zone: str | None = None
    decimal_comma: bool = False
    not_heard: float | None = None
    encoding: str | None = None
    dry_run: bool = Field(False, description="Stores nothing, and answers 200 with what the import would cost.")


@router.post("/imports", **described(ImportSummary, 201, ANY_FILE))
async def import_file(
    request: Request, service: AdminService, site: AdminSite, key: AdminKey, given: Annotated[_Options, Query()]
) -> Response:
    """Stores the reports and walks of the file in the body. Sending it twice stores nothing twice."""
    from app.services.uploads import foresee, take_in  # a process that only locates is spared the readers

    plain = given.model_dump(exclude={"name", "at", "zone", "column", "dry_run"}, exclude_none=True)
    options = ImportOptions(at=typed_place(given.at, given.zone), columns=given.column, **plain)
    content = await read_body(request)
    if given.dry_run:
        return answer(await service.change(foresee, service.database, site, given.name, content, options))
    return answer(await service.change(take_in, service.database, site, key, given.name, content, options), 201)


@router.post("/frame", **described(status=204, body=json_body(Frame, {"zones": [{"name": "lobby"}]})))
async def adopt_frame(request: Request, service: AdminService, site: AdminSite, dry_run: DryRun) -> Response:
    """Takes the origin and zones from the first line of an export, where the site lacks them. A dry run answers 200."""
    consequences = await service.change(frames.adopt, service.database, site, await read_json(request, Frame), dry_run)
    return answer(consequences) if dry_run else Response(status_code=204)
