"""The Python client of Hereabouts, with the types that it sends and receives and the errors that it raises."""

from importlib import import_module
from typing import TYPE_CHECKING

from hereabouts.errors import (
    ConflictError,
    ForbiddenError,
    HereaboutsError,
    InvalidInputError,
    NotFoundError,
    RateLimitedError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
    UnsupportedMediaError,
)
from hereabouts.wire.alerts import Alert, IssuedWebhook, NewWebhook, Webhook, WebhookDelivery
from hereabouts.wire.batches import Batch, NewBatch
from hereabouts.wire.cells import Cell, Fingerprint
from hereabouts.wire.equipment import Equipment, EquipmentChange, HeardRadio
from hereabouts.wire.health import SiteHealth
from hereabouts.wire.jobs import Acceptance, Consequences, Erasure, Job, WalkReceipt
from hereabouts.wire.keys import IssuedKey, KeyInfo, NewKey
from hereabouts.wire.models import ModelSummary
from hereabouts.wire.positions import DevicePosition, Event, LikelyCell, Position, Query
from hereabouts.wire.presence import HistoryPoint, Occupancy, OccupancySeries, Presence, Visit
from hereabouts.wire.receivers import Listening, ReceiverInfo
from hereabouts.wire.records import TransmitterPlace
from hereabouts.wire.reports import Location, Receipt, Remark, Report
from hereabouts.wire.scans import BleReading, CsiEntry, RangeReading, Scan, WifiReading
from hereabouts.wire.selections import Selection
from hereabouts.wire.sightings import Sighting, SightingReceipt
from hereabouts.wire.sites import Frame, GeoOrigin, NewSite, SiteChanges, SiteInfo, Zone, ZoneShape
from hereabouts.wire.tags import NamedTag, NewTag, Tag, TagInfo
from hereabouts.wire.walks import Anchor, GnssFix, Imu, PlacedWalk, TimedScan, TrackPoint, Walk

if TYPE_CHECKING:
    from hereabouts.client.clients import AsyncClient, Client
else:

    def __getattr__(name: str) -> object:
        """The clients load on first use, so that a server, which needs only the types, is spared httpx."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("hereabouts.client.clients"), name)


__version__ = "0.2.0"
__all__ = [
    "Acceptance",
    "Alert",
    "Anchor",
    "AsyncClient",
    "Batch",
    "BleReading",
    "Cell",
    "Client",
    "ConflictError",
    "Consequences",
    "CsiEntry",
    "DevicePosition",
    "Equipment",
    "EquipmentChange",
    "Erasure",
    "Event",
    "Fingerprint",
    "ForbiddenError",
    "Frame",
    "GeoOrigin",
    "GnssFix",
    "HeardRadio",
    "HereaboutsError",
    "HistoryPoint",
    "Imu",
    "InvalidInputError",
    "IssuedKey",
    "IssuedWebhook",
    "Job",
    "KeyInfo",
    "LikelyCell",
    "Listening",
    "Location",
    "ModelSummary",
    "NamedTag",
    "NewBatch",
    "NewKey",
    "NewSite",
    "NewTag",
    "NewWebhook",
    "NotFoundError",
    "Occupancy",
    "OccupancySeries",
    "PlacedWalk",
    "Position",
    "Presence",
    "Query",
    "RangeReading",
    "RateLimitedError",
    "Receipt",
    "ReceiverInfo",
    "Remark",
    "Report",
    "Scan",
    "Selection",
    "Sighting",
    "SightingReceipt",
    "SiteChanges",
    "SiteHealth",
    "SiteInfo",
    "Tag",
    "TagInfo",
    "TimedScan",
    "TooLargeError",
    "TrackPoint",
    "TransmitterPlace",
    "UnauthorizedError",
    "UnavailableError",
    "UnsupportedMediaError",
    "Visit",
    "Walk",
    "WalkReceipt",
    "Webhook",
    "WebhookDelivery",
    "WifiReading",
    "Zone",
    "ZoneShape",
]
