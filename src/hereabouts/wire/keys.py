"""Access keys."""

from typing import Literal

from msgspec import Struct

from hereabouts.wire.fields import Name, Time
from hereabouts.wire.sites import SiteId

Role = Literal["requester", "reporter", "admin"]


class NewKey(Struct, forbid_unknown_fields=True):
    """An admin key opens everything. Any other belongs to one `site`."""

    role: Role
    site: SiteId | None = None
    name: Name | None = None


class KeyInfo(Struct):
    id: str
    role: Role
    site: str | None
    name: str | None
    created: Time


class IssuedKey(KeyInfo):
    """Only a hash of `key` is kept, so this is the one time that it is shown."""

    key: str
