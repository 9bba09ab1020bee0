"""The routes that take in reports."""

from collections.abc import Iterator

import msgspec
from fastapi import APIRouter, Request, Response

from app.api import examples
from app.api.access import enter
from app.api.bodies import answer, decode, digest_body, is_array, split_array
from app.api.locating import SITE
from app.api.openapi import described, json_body
from app.services.intake import ingest
from app.services.intake.senders import Sender
from hereabouts.errors import InvalidInputError
from hereabouts.wire.batches import NewBatch
from hereabouts.wire.reports import Receipt, Report
from hereabouts.wire.stays import SENT_AT

router = APIRouter(prefix="/v1/sites/{site}", tags=["Reporting"])


@router.post("/reports", **described(Receipt, 201, json_body(Report | list[Report], examples.REPORTS), [SITE]))
async def send_reports(request: Request) -> Response:
    """Stores a report, or up to 1,000 as an array. Invalid items are listed, and the rest are still stored."""
    return await take_reports(request)


async def take_reports(request: Request, batch: NewBatch | None = None) -> Response:
    service, key, site = await enter(request, "reporter")
    sender = Sender.of(key, batch, request.headers.get(SENT_AT))

    def check(body: bytes) -> tuple[ingest.Submission, bool]:
        if is_array(body):
            return ingest.check(site, sender, read_reports(body)), False
        return ingest.check(site, sender, [_report(body)]), True

    submission, alone = await digest_body(request, check)
    receipt = await service.writer.store(site.pk, submission)
    if alone and receipt.rejected:
        raise InvalidInputError(receipt.rejected[0].detail)
    return answer(receipt, 201)


def read_reports(array: bytes) -> Iterator[Report | InvalidInputError]:
    return map(_report, split_array(array))


def _report(text: bytes | msgspec.Raw) -> Report | InvalidInputError:
    try:
        return decode(text, Report)
    except InvalidInputError as error:
        return error
