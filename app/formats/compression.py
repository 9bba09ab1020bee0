"""How compressed files begin."""

GZIP, XZ = b"\x1f\x8b", b"\xfd7zXZ\x00"


def is_compressed(data: bytes) -> bool:
    return data.startswith((GZIP, XZ))
