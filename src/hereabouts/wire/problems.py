"""The shape of every error."""

from typing import Annotated

from msgspec import Meta, Struct


class Problem(Struct, omit_defaults=True):
    """An RFC 9457 problem. `detail` says what went wrong and what to do."""

    type: str
    title: str
    status: int
    detail: str
    batch: Annotated[str | None, Meta(description="Of what an upload had stored before it failed.")] = None
