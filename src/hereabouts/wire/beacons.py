"""The name of an iBeacon, which outlasts its address. Every kind of receiver has to spell it alike."""

import struct
from uuid import UUID

APPLE = 0x004C
_IBEACON = struct.Struct(">2s16sHHx")
_IBEACON_TYPE_AND_LENGTH = b"\x02\x15"


def ibeacon_name(uuid: UUID, major: int, minor: int) -> str:
    return f"ibeacon:{uuid}-{major}-{minor}"


def ibeacon_in(apple_data: bytes) -> str | None:
    """From what follows Apple's company id in an advertisement."""
    if len(apple_data) < _IBEACON.size or not apple_data.startswith(_IBEACON_TYPE_AND_LENGTH):
        return None
    _, uuid, major, minor = _IBEACON.unpack_from(apple_data)
    return ibeacon_name(UUID(bytes=uuid), major, minor)
