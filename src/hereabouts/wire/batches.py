"""Reports that came together, and can be taken back together: an import, a surveyor's stay, or a tag's survey."""

import secrets
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct

from hereabouts.wire.fields import MAX_NAME_LENGTH, Time

BatchKind = Literal["import", "stay", "survey"]
BatchId = Annotated[str, Meta(pattern=r"^(import|stay|survey)-[A-Za-z0-9_-]{1,64}$(?!\n)")]
IMPORT_ID_PATTERN = r"^import-[A-Za-z0-9_-]{1,64}$"


class NewBatch(Struct, frozen=True):
    """A batch exists from its first report on, so its sender knows the id whatever becomes of a request."""

    id: str
    source: str

    @classmethod
    def of(cls, kind: BatchKind, source: str) -> Self:
        printable = "".join(letter if letter.isprintable() else "\ufffd" for letter in source[:MAX_NAME_LENGTH])
        return cls(f"{kind}-{secrets.token_hex(6)}", printable)


class Batch(Struct, kw_only=True):
    """`reports` counts those that are still stored, the scans of its `walks` among them."""

    id: BatchId
    kind: BatchKind
    time: Annotated[Time, Meta(description="When its first report arrived.")]
    source: Annotated[str, Meta(description="The imported files, or the device that surveyed.")]
    key: Annotated[str, Meta(description="The id of the key that sent it.")]
    reports: int
    walks: int
