"""A site's imports and survey stays."""

from app.services.site import Site
from app.storage import batches
from app.storage.database import Database
from hereabouts.wire.batches import Batch


def newest(database: Database, site: Site, limit: int, offset: int) -> list[Batch]:
    with database.read() as connection:
        return batches.newest(connection, site.pk, limit, offset)
