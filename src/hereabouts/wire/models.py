"""Model versions, and asking for a new one."""

from msgspec import Struct

from hereabouts.wire.fields import Time
from hereabouts.wire.methods import MethodName
from hereabouts.wire.records import Record, Score


class CalibrationRequest(Struct, forbid_unknown_fields=True):
    """With `auto` the methods compete, and a worse model stays unpublished. A named one always takes over."""

    method: MethodName = "auto"


class ModelSummary(Struct, kw_only=True):
    """`held_out` is null where there were too few reports to hold any out."""

    version: int
    created: Time
    active: bool
    published: bool
    reports: int
    method: str
    held_out: Score | None
    candidates: dict[str, float | None]


class ModelDetails(ModelSummary, kw_only=True):
    record: Record
