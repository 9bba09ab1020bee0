"""Uploading a file of any format that `hereabouts import` reads."""

from dataclasses import fields, replace
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from app.api.access import AdminKey, AdminService, AdminSite
from app.api.admin.parameters import DryRun
from app.api.bodies import answer, read_json
from app.api.body_reading import read_body
from app.api.openapi import ANY_FILE, described, json_body
from app.formats.options import ImportOptions, Part
from app.services.copies import frames
from app.services.sighting.tag_index import TagIndex
from hereabouts.wire.batches import IMPORT_ID_PATTERN
from hereabouts.wire.equipment import EquipmentChange
from hereabouts.wire.fields import MAX_FLOOR, MAX_NAME_LENGTH, NAME_PATTERN
from hereabouts.wire.imports import Earlier, ImportSummary
from hereabouts.wire.reports import Location
from hereabouts.wire.sites import Frame
from hereabouts.wire.typed import typed_place

router = APIRouter(prefix="/v1/admin/sites/{site}", tags=["Data"])

_Name = Annotated[str | None, Field(min_length=1, max_length=MAX_NAME_LENGTH, pattern=NAME_PATTERN)]


class _TableOptions(BaseModel):
    """Each is the option of the import commands that has its name."""

    name: str = Field("upload", max_length=255, description="The file's name.")
    floor: int | None = Field(None, ge=-MAX_FLOOR, le=MAX_FLOOR)
    column: list[str] = []
    decimal_comma: bool = False
    encoding: str | None = None
    sheet: _Name = None
    scale: float | None = Field(None, description="Metres to one unit of a table's x and y.")
    dry_run: bool = Field(False, description="Stores nothing, and answers 200 with what the import would cost.")

    def reading(self, at: Location | None = None) -> ImportOptions:
        plain = self.model_dump(include={field.name for field in fields(ImportOptions)} - {"at"}, exclude_none=True)
        return ImportOptions(at=at, columns=self.column, **plain)


class _EquipmentOptions(_TableOptions):
    model_config = ConfigDict(extra="forbid")

    replace: bool = Field(False, description="Removes the entries that the file lacks.")


class _Options(_TableOptions):
    at: str | None = Field(None, description="X,Y or X,Y,FLOOR, for scans that name no place.")
    zone: _Name = None
    device: _Name = None
    survey: bool = False
    unlabelled: bool = False
    bluetooth: bool = False
    tag: list[str] = Field([], description="NAME=ADDRESS or ADDRESS: read it in a log, though it is not enrolled.")
    wifi_tags: bool = False
    date_order: Literal["dmy", "mdy"] | None = None
    time_zone: str | None = None
    not_heard: float | None = None
    part: Part | None = None
    partial: bool = Field(False, description="Imports the rows that can be read, even if most cannot.")
    earlier: Earlier | None = Field(None, description="What becomes of an earlier import of the same scans.")
    replaces: list[Annotated[str, Field(pattern=IMPORT_ID_PATTERN)]] = Field(
        [], max_length=1_000, description="The batches to replace, where the sender has found them."
    )


@router.post("/imports", **described(ImportSummary, 201, ANY_FILE))
async def import_file(
    request: Request, service: AdminService, site: AdminSite, key: AdminKey, given: Annotated[_Options, Query()]
) -> Response:
    """Stores the reports, walks or equipment of the file in the body. Sending it twice stores nothing twice."""
    from app.services.intake.uploads import (
        Upload,
        foresee,
        take_in,
    )  # a process that only locates is spared the readers

    index = TagIndex(site.tags.by_device)  # of its own, since the file is read in another thread

    def enrolled(address: str) -> str | None:
        return next((owner.tag.device for owner in index.owners([address]).values()), None)

    options = replace(given.reading(typed_place(given.at, given.zone)), tags=given.tag, enrolled=enrolled)
    sent = Upload(given.name, await read_body(request), options, given.partial, given.earlier, given.replaces)
    if given.dry_run:
        return answer(await service.change(foresee, service.database, site, key, sent))
    return answer(await service.change(take_in, service.database, site, key, sent), 201)


@router.post("/equipment/imports", **described(EquipmentChange, body=ANY_FILE))
async def import_equipment(
    request: Request, service: AdminService, site: AdminSite, given: Annotated[_EquipmentOptions, Query()]
) -> Response:
    """Adds the equipment in a table or workbook to the list. One bad row leaves the list as it was."""
    from app.services.intake.uploads import take_in_equipment

    file = given.name, await read_body(request), given.reading()
    return answer(await service.change(take_in_equipment, service.database, site, *file, given.replace, given.dry_run))


@router.post("/frame", **described(status=204, body=json_body(Frame, {"zones": [{"name": "lobby"}]})))
async def adopt_frame(request: Request, service: AdminService, site: AdminSite, dry_run: DryRun) -> Response:
    """Takes the origin, zones and equipment that the site lacks from an export's first line. A dry run answers 200."""
    consequences = await service.change(frames.adopt, service.database, site, await read_json(request, Frame), dry_run)
    return answer(consequences) if dry_run else Response(status_code=204)
