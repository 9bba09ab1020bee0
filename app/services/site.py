"""A site as the use cases need it: its settings, geometry, stays and tags, and which model answers."""

from dataclasses import dataclass, field
from typing import Self

from sqlalchemy import Connection

from app.positioning.geometry import Geometry
from app.positioning.origin import Origin
from app.positioning.zones import Zones
from app.services.sighting.tag_index import TagIndex
from app.services.surveying.stay_index import StayIndex
from app.storage import equipment, tags, zones
from app.storage.sites import SiteRow
from hereabouts.wire.reports import Location
from hereabouts.wire.sites import SiteSettings


@dataclass(frozen=True, slots=True)
class Site:
    pk: int
    id: str
    revision: int
    settings: SiteSettings
    geometry: Geometry
    stays: StayIndex
    active_version: int | None
    tags: TagIndex = field(default_factory=lambda: TagIndex({}))
    listed: dict[str, Location] = field(default_factory=dict)  # where each piece of equipment hangs

    @classmethod
    def of(cls, connection: Connection, row: SiteRow) -> Self:
        settings, drawn = row.settings, Zones(zones.every(connection, row.pk, only_defined=True))
        listed = tuple(equipment.every(connection, row.pk))
        geometry = Geometry(settings.cell_size_m, Origin.of(settings.origin), settings.radius_m, drawn, listed)
        stays = StayIndex.of(connection, row.pk)
        enrolled, places = TagIndex(tags.every(connection, row.pk)), {entry.id: entry.location for entry in listed}
        return cls(row.pk, row.id, row.revision, settings, geometry, stays, row.active_version, enrolled, places)
