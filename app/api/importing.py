"""The routes that take in reports and walks as parts of one import, which can then be taken back as a whole."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from app.api import examples
from app.api.access import SiteName, bearer, enter, service_of
from app.api.bodies import answer, digest_body, read_json
from app.api.openapi import described, json_body
from app.api.reporting import read_reports, take_reports
from app.services.intake import batches, walks
from app.services.runtime.site_key_cache import require
from hereabouts.wire.batches import IMPORT_ID_PATTERN, NewBatch
from hereabouts.wire.fields import MAX_NAME_LENGTH, NAME_PATTERN
from hereabouts.wire.imports import EarlierImports
from hereabouts.wire.jobs import WalkReceipt
from hereabouts.wire.reports import Receipt, Report
from hereabouts.wire.walks import Walk

_BATCH_IN_PATH = Path(
    pattern=IMPORT_ID_PATTERN,
    description="`import-` and an id of the sender's choice.",
    openapi_examples={"import-demo": {"value": "import-demo"}},
)


async def _reporter(request: Request, site: SiteName) -> None:
    """A caller without the right hears that first, and nothing about its parameters."""
    require(await service_of(request).sites_and_keys.key(bearer(request)), "reporter", site)


async def _batch(
    batch: Annotated[str, _BATCH_IN_PATH],
    source: Annotated[str, Query(max_length=MAX_NAME_LENGTH, pattern=NAME_PATTERN, description="The file.")] = "",
) -> NewBatch:
    return NewBatch(batch, source)


router = APIRouter(prefix="/v1/sites/{site}/batches", tags=["Reporting"], dependencies=[Depends(_reporter)])

_Batch = Annotated[NewBatch, Depends(_batch)]


@router.post("/earlier", **described(EarlierImports, body=json_body(list[Report], examples.REPORTS)))
async def find_earlier_imports(request: Request) -> Response:
    """The imports that hold these scans, which are a file's first, at whatever times and places. Stores nothing."""
    service, key, site = await enter(request, "reporter")
    first_scans = await digest_body(request, read_reports)
    return answer(await asyncio.to_thread(batches.earlier_imports, service.database, site, key, first_scans))


@router.post("/{batch}/reports", **described(Receipt, 201, json_body(Report | list[Report], examples.REPORTS)))
async def import_reports(request: Request, batch: _Batch) -> Response:
    """As *Send Reports*."""
    return await take_reports(request, batch)


@router.post("/{batch}/walks", **described(WalkReceipt, 202, json_body(Walk, examples.WALK)))
async def import_walk(request: Request, batch: _Batch) -> Response:
    """As *Send Walk*."""
    service, key, site = await enter(request, "reporter")
    walk = await read_json(request, Walk)
    return answer(await asyncio.to_thread(walks.receive, service.database.write, site, key, walk, batch), 202)
