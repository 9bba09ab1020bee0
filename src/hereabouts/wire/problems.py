"""The shape of every error."""

from msgspec import Struct


class Problem(Struct):
    """An RFC 9457 problem. `detail` says what went wrong and what to do."""

    type: str
    title: str
    status: int
    detail: str
