"""A site, its settings, floors and zones."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from hereabouts.wire.equipment import EquipmentList
from hereabouts.wire.fields import SITE_ID_PATTERN, Coordinate, Floor, Latitude, Longitude, Name, Time
from hereabouts.wire.tags import MAX_TAGS, AwayAfter, Tag

MAX_ZONES = 10_000
MAX_ZONE_CORNERS = 1_000
MAX_OUTLINE_CORNERS = 10_000
DEFAULT_RADIUS_M, MAX_RADIUS_M = 2_000.0, 100_000.0

SiteId = Annotated[str, Meta(pattern=SITE_ID_PATTERN + r"(?!\n)")]
CellSize = Annotated[float, Meta(ge=0.05, le=100)]
SiteRadius = Annotated[float, Meta(ge=1, le=MAX_RADIUS_M, description="How far from the origin a latitude may lie.")]
Interval = Annotated[float, Meta(ge=1, le=1e9)]
ModelCount = Annotated[int, Meta(ge=1, le=1_000)]
Days = Annotated[float, Meta(gt=0, le=100_000, description="Counted from a report's arrival.")]
KeptDays = Annotated[float, Meta(ge=0, le=100_000, description="With 0, nothing is kept.")]
Ring = Annotated[list[tuple[Coordinate, Coordinate]], Meta(min_length=3)]
_Polygon = Annotated[list[Ring], Meta(min_length=1)]
Outline = Annotated[list[_Polygon], Meta(description="Polygons, each a ring of `[x, y]` and then its holes.")]


class GeoOrigin(Struct, forbid_unknown_fields=True):
    """Where x = y = 0 lies. `rotation_deg` is the bearing of the y axis, clockwise from true north."""

    lat: Latitude
    lon: Longitude
    rotation_deg: Annotated[float, Meta(ge=-360, le=360)] = 0.0


class SiteSettings(Struct, forbid_unknown_fields=True, kw_only=True):
    name: Name | None = None
    cell_size_m: CellSize = 1.2
    origin: GeoOrigin | None = None
    radius_m: SiteRadius = DEFAULT_RADIUS_M
    auto_calibrate: bool = True
    calibration_interval_s: Interval = 3_600.0
    keep_models: ModelCount = 20
    keep_unlabelled_days: Days | None = 90.0
    keep_labelled_days: Days | None = None
    keep_history_days: KeptDays = 0.0
    keep_occupancy_days: KeptDays = 400.0
    away_after_s: AwayAfter | None = None


class NewSite(SiteSettings, kw_only=True):
    """A building or campus with one map. Only `id` is required."""

    id: SiteId


class SiteChanges(Struct, forbid_unknown_fields=True):
    """The settings to change. The others stay."""

    name: Name | UnsetType | None = UNSET
    cell_size_m: CellSize | UnsetType = UNSET
    origin: GeoOrigin | UnsetType | None = UNSET
    radius_m: SiteRadius | UnsetType = UNSET
    auto_calibrate: bool | UnsetType = UNSET
    calibration_interval_s: Interval | UnsetType = UNSET
    keep_models: ModelCount | UnsetType = UNSET
    keep_unlabelled_days: Days | UnsetType | None = UNSET
    keep_labelled_days: Days | UnsetType | None = UNSET
    keep_history_days: KeptDays | UnsetType = UNSET
    keep_occupancy_days: KeptDays | UnsetType = UNSET
    away_after_s: AwayAfter | UnsetType | None = UNSET


class SiteInfo(NewSite, forbid_unknown_fields=False, kw_only=True):
    """A site with its number of reports and the version of its active model."""

    reports: int
    model: int | None
    floors: list[int]
    created: Time


class Plan(Struct):
    """Where a floor's picture lies: its lower left corner and its width."""

    media_type: str
    width_m: float
    x: float
    y: float


class FloorInfo(Struct):
    floor: int
    plan: Plan | None
    outline: Outline | None = None


class ZoneShape(Struct, forbid_unknown_fields=True, kw_only=True):
    """A polygon of `[x, y]` corners on a floor. Without one, the zone is only a name."""

    floor: Floor = 0
    polygon: Annotated[list[tuple[Coordinate, Coordinate]], Meta(min_length=3, max_length=MAX_ZONE_CORNERS)] | None = (
        None
    )


class Zone(ZoneShape, kw_only=True):
    name: Name


class ZoneRename(Struct, forbid_unknown_fields=True):
    """Only with `merge` may another zone have the new `name` already. The two then become one."""

    name: Name
    merge: bool = False


class Frame(Struct, forbid_unknown_fields=True, kw_only=True):
    """What a site's locations mean: its origin, the zones that were defined, its equipment and its tags."""

    origin: GeoOrigin | None = None
    radius_m: SiteRadius = DEFAULT_RADIUS_M
    zones: Annotated[list[Zone], Meta(max_length=MAX_ZONES)] = []
    equipment: EquipmentList = []
    tags: Annotated[list[Tag], Meta(max_length=MAX_TAGS)] = []


class FrameLine(Struct):
    """The first line of the export of a site that has an origin, zones, equipment or tags."""

    frame: Frame
