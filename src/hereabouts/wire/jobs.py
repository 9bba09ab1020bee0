"""Background work, as its watchers see it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hereabouts.wire.fields import Time

JobKind = Literal["calibration", "walk"]
Asker = Literal["admin", "schedule", "change"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Job(Struct):
    id: int
    site: str
    kind: JobKind
    method: str | None
    reason: Annotated[str, Meta(description="Why it was queued.")]
    status: JobStatus
    progress: Annotated[float, Meta(description="From 0 to 1.")]
    detail: str
    model: Annotated[int | None, Meta(description="The version that a calibration made.")]
    published: Annotated[bool, Meta(description="Whether that version became the active one.")]
    attempts: int
    created: Time
    finished: Time | None
    asked_by: Annotated[Asker, Meta(description="`change` is new or changed data that called for it.")] = "change"

    @property
    def pending(self) -> bool:
        return self.status in ("queued", "running")


class WalkReceipt(Struct):
    """The walk is on disk. Its scans are reports once `job` has succeeded."""

    id: str
    duplicate: bool
    job: Job


class Erasure(Struct, omit_defaults=True):
    """How much was deleted, or would be in a dry run. Once `job` has succeeded, no model holds any of it."""

    reports: int
    walks: int
    job: Job | None
    warnings: Annotated[list[str], Meta(description="What else is lost.")] = []
    survey_share: Annotated[float | None, Meta(description="Their share of the reports that have a place.")] = None


class Acceptance(Struct):
    """How many reports are no longer held back, and the calibration that learns from them."""

    reports: int
    job: Job | None


class Consequences(Struct):
    """What a change costs, and the calibration that it calls for. A dry run has no job."""

    warnings: list[str]
    job: Job | None = None
