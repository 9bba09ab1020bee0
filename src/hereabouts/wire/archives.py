"""A site's archive: a ZIP file of all that the site can be rebuilt from. A new field needs a default."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hereabouts.wire.batches import Batch, BatchId
from hereabouts.wire.fields import Time
from hereabouts.wire.jobs import Job
from hereabouts.wire.reports import Report
from hereabouts.wire.selections import NameOrEmpty
from hereabouts.wire.sites import FloorInfo, Frame, SiteInfo, SiteSettings
from hereabouts.wire.stays import Stay
from hereabouts.wire.walks import Walk

ARCHIVE_ENDING = ".hereabouts.zip"
MAX_ARCHIVE_BYTES = 2**30
SETUP_FILE, REPORTS_FILE, WALKS_FILE = "site.json", "reports.ndjson", "walks.ndjson"
_PICTURE_ENDINGS = {"image/png": "png", "image/jpeg": "jpg", "image/svg+xml": "svg"}
_Count = Annotated[int, Meta(ge=0, le=10**9)]


# A later release's archive may hold what this one would lose, so unknown fields are refused.
class Setup(Struct, forbid_unknown_fields=True, kw_only=True):
    """All but the measurements and the pictures."""

    settings: SiteSettings
    frame: Frame
    floors: list[FloorInfo] = []
    batches: list[Batch] = []
    stays: list[Stay] = []
    calibrated_periods: Annotated[_Count, Meta(description="Calibrations have judged the reports of these.")] = 0
    last_model: Annotated[_Count, Meta(description="The versions of models go on from here.")] = 0


class ArchivedReport(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """With what calibrations know of it besides: they weigh it by its sender, and correct its clock by its arrival."""

    report: Report
    received: Time
    period: _Count = 0
    key: NameOrEmpty = ""
    batch: BatchId | None = None
    held: Literal["contradicted", "displaced", "outvoted", "slip", "harmful"] | None = None
    accepted: bool = False


class ArchivedWalk(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    walk: Walk
    key: NameOrEmpty = ""
    batch: BatchId | None = None


class Rebuilt(Struct):
    site: SiteInfo
    warnings: Annotated[list[str], Meta(description="What is left to do by hand.")]
    job: Annotated[Job | None, Meta(description="The calibration, if there is anything to learn from.")]


def picture_file(floor: int, media_type: str) -> str:
    return f"plans/{floor}.{_PICTURE_ENDINGS.get(media_type)}"
