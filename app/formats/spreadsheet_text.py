"""Users' text in a file that a spreadsheet may open."""

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(text: str) -> str:
    """So that it is never run as a formula."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
