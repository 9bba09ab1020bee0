"""All that lasts of one tracked device. It is stored as an array, so a new field goes last, with a default."""

from msgspec import Struct, field

from app.positioning.presence.pace import ScanPace
from app.positioning.presence.trail import Trail
from app.positioning.presence.whereabouts import Whereabouts
from hereabouts.wire.positions import DevicePosition


class DeviceRecord(Struct, array_like=True):
    key_id: str
    seen_s: float  # when its last scan arrived
    position: DevicePosition  # without cells or a scan
    whereabouts: Whereabouts
    entered: str | None = None  # the zone of its last `enter`, by the name that it had then
    pace: ScanPace = field(default_factory=ScanPace)
    trail: Trail = field(default_factory=Trail)
    fixture: bool = False  # it is no occupant

    @property
    def away(self) -> bool:
        return not self.whereabouts.areas
