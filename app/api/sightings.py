"""The route by which fixed receivers send what they hear."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response

from app.api import examples
from app.api.access import enter
from app.api.bodies import answer, decode, digest_body, split_array
from app.api.locating import SITE
from app.api.openapi import described, json_body
from app.services.sighting import sightings
from hereabouts.errors import HereaboutsError, InvalidInputError
from hereabouts.wire.sightings import Sighting, SightingReceipt

router = APIRouter(prefix="/v1/sites/{site}", tags=["Receivers"])


@router.post("/sightings", **described(SightingReceipt, 200, json_body(list[Sighting], examples.SIGHTINGS), [SITE]))
async def send_sightings(request: Request) -> Response:
    """Takes up to 1,000. Those of no enrolled tag are dropped, and one that is malformed costs only itself."""
    service, key, site = await enter(request, "reporter")
    try:
        heard, faults = await digest_body(request, _read)
    except HereaboutsError:
        sightings.count_malformed(service, site, sightings.NATIVE)
        raise
    receipt = await sightings.take(service, site, key.id, heard)
    if faults:
        sightings.count_malformed(service, site, sightings.NATIVE, len(faults))
        receipt.ignored, receipt.detail = receipt.ignored + len(faults), faults[0]
    return answer(receipt)


def _read(body: bytes) -> tuple[list[Sighting], list[str]]:
    items, heard, faults = split_array(body), [], []
    with suppress(InvalidInputError):
        return decode(body, list[Sighting]), []
    for index, item in enumerate(items):
        try:
            heard.append(decode(item, Sighting))
        except InvalidInputError as error:
            faults.append(f"item {index}: {error}")
    return heard, faults
