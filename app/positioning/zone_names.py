"""When two names mean one zone."""

import unicodedata

from hereabouts.wire.fields import MAX_NAME_LENGTH

_ROOM_FOR_A_NUMBER = 10


def folded(name: str) -> str:
    """Names that differ only in case, spacing or the encoding of accents are one zone. This form is stored."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", " ".join(name.split())).casefold())


def numbered(name: str, number: int) -> str:
    """For another zone of the same name."""
    stem = " ".join(name.split())[: MAX_NAME_LENGTH - _ROOM_FOR_A_NUMBER].rstrip()
    return f"{stem} ({number})"
