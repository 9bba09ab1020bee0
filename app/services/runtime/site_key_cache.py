"""The sites and keys, held in memory so that a locate touches no database."""

import asyncio
import time

from app.services.keys import digest
from app.services.site import Site
from app.settings import Settings
from app.storage import keys, sites
from app.storage.columns import now
from app.storage.database import Database
from hereabouts.errors import ForbiddenError, NotFoundError, UnauthorizedError, UnavailableError
from hereabouts.wire.keys import KeyInfo, Role

_RANK = {"requester": 0, "reporter": 1, "admin": 2}


class SiteKeyCache:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.sites: dict[str, Site] = {}
        self.stored_keys: dict[bytes, KeyInfo] = {}
        self._database = database
        self._given_keys = {
            digest(secret.get_secret_value()): KeyInfo(name, "admin", None, name, now())
            for name, secret in (("environment", settings.admin_key), ("local", settings.local_key))
            if secret
        }
        self._roles: dict[str, tuple[Role, str | None]] = {}  # with the site, by key id
        self.is_current = False  # the last refresh reached the database
        self._revision = -1
        self._read_at = 0.0
        self._reading = asyncio.Lock()

    async def refresh(self) -> None:
        """Catches up with all that was committed before the call. Callers that come together share one query."""
        asked_at = time.monotonic()
        async with self._reading:
            if self._read_at <= asked_at:
                self._read_at = time.monotonic()
                # While the database is away, what is known goes on serving.
                try:
                    await asyncio.to_thread(self._read)
                except UnavailableError:
                    self.is_current = False
                else:
                    self.is_current = True

    def _read(self) -> None:
        with self._database.snapshot() as connection:
            revision = sites.current_revision(connection)
            if revision == self._revision:
                return
            unchanged = {(site.pk, site.revision): site for site in self.sites.values()}
            self.sites = {
                row.id: unchanged.get((row.pk, row.revision)) or Site.of(connection, row)
                for row in sites.every(connection)
            }
            stored = keys.by_digest(connection)
            self._roles = {key.id: (key.role, key.site) for key in (stored | self._given_keys).values()}
            self.stored_keys = stored
            self._revision = revision

    async def key(self, secret: str | None) -> KeyInfo:
        if not secret:
            raise UnauthorizedError("this needs a key: send the header `Authorization: Bearer KEY`")
        hashed = digest(secret)
        if hashed not in self._given_keys and hashed not in self.stored_keys:
            await self.refresh()  # another process may have made it just now
        if key := self._given_keys.get(hashed) or self.stored_keys.get(hashed):
            return key
        raise UnauthorizedError("the key is unknown, or has been revoked: ask the operator for a new one")

    def is_valid(self, key: KeyInfo) -> bool:
        return self.has_key(key.id)

    def has_key(self, key_id: str) -> bool:
        return key_id in self._roles

    def may_report(self, key_id: str, site_id: str) -> bool:
        return self._roles.get(key_id) in (("admin", None), ("reporter", site_id))

    async def site(self, site_id: str) -> Site:
        if site_id not in self.sites:
            await self.refresh()
        if site := self.sites.get(site_id):
            return site
        raise NotFoundError(f"there is no site {site_id[:64]!r}: create it with POST /v1/admin/sites")


def may(key: KeyInfo, role: Role) -> bool:
    return _RANK[key.role] >= _RANK[role]


def require(key: KeyInfo, role: Role, site_id: str | None = None) -> None:
    if not may(key, role):
        raise ForbiddenError(f"this needs a key with the role {role}, and this one's is {key.role}")
    if key.role != "admin" and key.site != site_id:
        raise ForbiddenError(f"this key is for the site {key.site!r} only")
