"""Admission for clients that name no site."""

from app.services.runtime.service import Service
from app.services.site import Site
from hereabouts.errors import NotFoundError
from hereabouts.wire.keys import KeyInfo, Role


async def enter(service: Service, secret: str | None, role: Role, named: str | None) -> tuple[KeyInfo, Site]:
    """The key picks the site. An admin key has none, so it takes the `named` one, or the only one."""
    own = (await service.sites_and_keys.key(secret)).site
    key = await service.admit(secret, role, own)
    return key, await service.sites_and_keys.site(own or await _admins_site(service, named or ""))


async def _admins_site(service: Service, named: str) -> str:
    if named not in service.sites_and_keys.sites:
        await service.sites_and_keys.refresh()
    ids = list(service.sites_and_keys.sites)
    # FIND3's app lower-cases all that it is given.
    for choice in ([named] if named in ids else [], [each for each in ids if each.lower() == named.lower()], ids):
        if len(choice) == 1:
            return choice[0]
    raise NotFoundError("an admin key belongs to no site: use a site's own key, or give its id as the family or `site`")
