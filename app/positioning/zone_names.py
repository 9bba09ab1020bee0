"""When two names mean one zone."""

import unicodedata


def folded(name: str) -> str:
    """Names that differ only in case, spacing or the encoding of accents are one zone. This form is stored."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", " ".join(name.split())).casefold())
