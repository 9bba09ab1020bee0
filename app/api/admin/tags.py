"""The tags that a site follows, and the receivers that hear them."""

from fastapi import APIRouter, Request, Response
from msgspec.structs import asdict

from app.api import examples
from app.api.access import AdminKey, AdminService, AdminSite, PathName
from app.api.admin.parameters import IsDryRun, KeepReports
from app.api.bodies import answer, read_json
from app.api.openapi import described, json_body
from app.services import devices
from app.services.sighting import following, receivers, tags
from hereabouts.wire.jobs import Erasure
from hereabouts.wire.receivers import Listening, NewListening, ReceiverInfo
from hereabouts.wire.tags import NamedTag, NewTag, Tag, TagInfo, TagList

router = APIRouter(prefix="/v1/admin/sites/{site}", tags=["Receivers"])


@router.get("/tags", **described(list[TagInfo]))
async def list_tags(service: AdminService, site: AdminSite) -> Response:
    return answer(await tags.every(service, site))


@router.post("/tags", **described(list[Tag], body=json_body(TagList, examples.TAGS)))
async def enrol_tags(request: Request, service: AdminService, site: AdminSite) -> Response:
    """Adds or replaces several tags. One bad row changes nothing, and the site's other tags stay."""
    wanted: list[NamedTag] = await read_json(request, TagList)
    return answer(await tags.enrol(service, site, wanted))


@router.get("/tags/{device:path}", **described(TagInfo))
async def get_tag(service: AdminService, site: AdminSite, key: AdminKey, device: PathName) -> Response:
    await following.last_state(service, site, device, key)
    return answer((await tags.every(service, site, device))[0])


@router.put("/tags/{device:path}", **described(Tag, body=json_body(NewTag, examples.TAG)))
async def enrol_tag(request: Request, service: AdminService, site: AdminSite, device: PathName) -> Response:
    """From now on, receivers' sightings of it are followed. Only admins and its `readers` see where it is."""
    wanted = NamedTag(device=device, **asdict(await read_json(request, NewTag)))
    return answer((await tags.enrol(service, site, [wanted]))[0])


@router.delete("/tags/{device:path}", **described(Erasure))
async def erase_tag(
    service: AdminService, site: AdminSite, device: PathName, keep_reports: KeepReports, dry_run: IsDryRun = False
) -> Response:
    """Erases the enrolment, the key, the position and the reports, as erasing any device does."""
    tags.enrolled(site, device)
    return answer(await devices.erase(service, site, device, dry_run, keep_reports))


@router.get("/receivers", **described(list[ReceiverInfo]))
async def list_receivers(service: AdminService, site: AdminSite) -> Response:
    """Those that have sent anything, with a warning for one that is silent, has no place or seems to have moved."""
    return answer(await receivers.every(service, site))


@router.post("/listening", **described(Listening, 201, json_body(NewListening, {"receiver": "kitchen-node"})))
async def start_listening(request: Request, service: AdminService, site: AdminSite) -> Response:
    """For a minute, holds the loudest addresses at one receiver. A site listens at one at a time."""
    return answer(await receivers.listen(service, site, (await read_json(request, NewListening)).receiver), 201)


@router.get("/listening", **described(Listening))
async def get_listening(service: AdminService, site: AdminSite) -> Response:
    """What has been heard so far. 404 once the minute is over."""
    return answer(await receivers.heard(service, site))


@router.delete("/listening", **described(status=204))
async def stop_listening(service: AdminService, site: AdminSite) -> Response:
    await service.receivers_of(site).listener.stop()
    return Response(status_code=204)
