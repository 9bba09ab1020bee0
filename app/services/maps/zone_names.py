"""One spelling for each zone: the first that a site was given."""

from collections.abc import Iterable
from functools import cached_property

from sqlalchemy import Connection

from app.positioning.zone_names import folded
from app.services.site import Site
from app.storage import zones
from app.storage.sites import SiteRow
from hereabouts.errors import InvalidInputError, NotFoundError
from hereabouts.wire.sites import MAX_ZONES, Zone

NO_ROOM = f"a site has at most {MAX_ZONES:,} zones: name one that it has, or merge or delete some"


def tidy_name(name: str) -> str:
    if tidied := " ".join(name.split()):
        return tidied
    raise InvalidInputError("the zone's name is only blanks: give it a letter or a digit")


def existing(connection: Connection, site: Site | SiteRow, name: str) -> Zone:
    for zone in zones.named(connection, site.pk, [name]).values():
        return zone
    raise NotFoundError(f"there is no zone {name!r}: GET /v1/admin/sites/{site.id}/zones lists them")


class ZoneNames:
    """Resolves `names` while the site is locked. It stores nothing: the caller stores those that were `added`."""

    def __init__(self, connection: Connection, site_pk: int, names: Iterable[str]) -> None:
        self.added: list[Zone] = []
        self._connection, self._site_pk = connection, site_pk
        self._known = zones.named(connection, site_pk, names)

    def resolve(self, name: str) -> Zone | None:
        """The zone of this name, which may be new. None if the site has no room for another."""
        common = folded(name)
        if common not in self._known and len(self.added) < self._room:
            self._known[common] = Zone(name=tidy_name(name))
            self.added.append(self._known[common])
        return self._known.get(common)

    @cached_property
    def _room(self) -> int:
        return MAX_ZONES - zones.count(self._connection, self._site_pk)
