"""Making and revoking keys."""

import hashlib
import secrets

from msgspec.structs import asdict

from app.services.site import Site
from app.storage import keys, sites
from app.storage.columns import now
from app.storage.database import Database
from hereabouts.errors import InvalidInputError, NotFoundError
from hereabouts.wire.keys import IssuedKey, KeyInfo, NewKey


def new_secret() -> str:
    # Hexadecimal, so that it survives FIND3's app, which puts its whole URL in lower case.
    return secrets.token_hex(20)


def digest(secret: str) -> bytes:
    # 160 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def issue(database: Database, wanted: NewKey, site: Site | None) -> IssuedKey:
    if wanted.role == "admin" and site:
        raise InvalidInputError("an admin key opens every site: leave `site` out, or choose another role")
    if wanted.role != "admin" and not site:
        raise InvalidInputError(f"a {wanted.role} key belongs to one site: name it in `site`")
    secret, key = new_secret(), KeyInfo(secrets.token_hex(6), wanted.role, wanted.site, wanted.name, now())
    with database.write() as connection:
        keys.add(connection, key, digest(secret), sites.lock(connection, site.pk).pk if site else None)
        sites.announce(connection)
    return IssuedKey(**asdict(key), key=secret)


def issue_first_admin_key(database: Database) -> IssuedKey | None:
    """A new admin key, unless there is one."""
    with database.read() as connection:
        if any(key.role == "admin" for key in keys.by_digest(connection).values()):
            return None
    return issue(database, NewKey("admin", name="first admin key"), None)


def revoke(database: Database, key_id: str) -> None:
    with database.write() as connection:
        if not keys.remove(connection, key_id):
            raise NotFoundError("there is no key with this id: GET /v1/admin/keys lists them")
        sites.announce(connection)
