"""What Ruuvi's gateways and Meraki's cloud post of the devices that they hear."""

import asyncio
import re

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from app.api.access import bearer, service_of
from app.api.bodies import answer, decode, digest_body
from app.api.compat.access import enter
from app.formats.receivers.meraki import MerakiPost
from app.formats.receivers.ruuvi import RuuviPost
from app.services.sighting import receiver_messages
from hereabouts.errors import InvalidInputError, UnauthorizedError
from hereabouts.wire.keys import KeyInfo

router = APIRouter(include_in_schema=False)

_MERAKI = "/meraki/{key_id}/{validator}"
_VALIDATOR = re.compile(r"[0-9A-Za-z]{1,128}")


@router.post("/ruuvi/")
@router.post("/ruuvi")
async def ruuvi(request: Request) -> Response:
    service = service_of(request)
    key, site = await enter(service, bearer(request), "reporter", request.query_params.get("site"))
    with receiver_messages.counting_refusal(service, site, "ruuvi"):
        heard = await digest_body(request, lambda body: decode(body, RuuviPost).heard())
    return answer(await receiver_messages.take(service, site, key.id, "ruuvi", heard))


@router.get(f"{_MERAKI}/")
@router.get(_MERAKI)
async def meraki_validator(request: Request) -> Response:
    """Meraki posts only to a URL that answers with the dashboard's validator."""
    await _key_named_in_path(request)
    if not _VALIDATOR.fullmatch(validator := request.path_params["validator"]):
        raise InvalidInputError("the URL must end with the validator, as Meraki's dashboard shows it")
    return PlainTextResponse(validator)


@router.post(f"{_MERAKI}/")
@router.post(_MERAKI)
async def meraki(request: Request) -> Response:
    """The key is the `secret` in the body. Its id in the path spares reading the body of a stranger."""
    service, named = service_of(request), await _key_named_in_path(request)
    post = await digest_body(request, lambda body: decode(body, MerakiPost))
    if not post.secret or (await service.sites_and_keys.key(post.secret)).id != named.id:
        raise UnauthorizedError("the secret in Meraki's dashboard must be the key whose id is in the URL")
    key, site = await enter(service, post.secret, "reporter", None)
    with receiver_messages.counting_refusal(service, site, "meraki"):
        heard = await asyncio.to_thread(post.heard)
    return answer(await receiver_messages.take(service, site, key.id, "meraki", heard))


async def _key_named_in_path(request: Request) -> KeyInfo:
    cache, key_id = service_of(request).sites_and_keys, request.path_params["key_id"]
    if not cache.has_key(key_id):
        await cache.refresh()  # another process may have made it just now
    for key in cache.stored_keys.values():
        if key.id == key_id and key.role == "reporter":
            return key
    raise UnauthorizedError("the URL must be /meraki/ID/VALIDATOR, with the id of a reporter's key")
