"""What became of an imported file."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hereabouts.errors import ConflictError, InvalidInputError
from hereabouts.wire.batches import Batch
from hereabouts.wire.jobs import WalkReceipt
from hereabouts.wire.reports import Receipt

_MAX_NOTES = 20
_MAX_NAMED = 2
_REFUSED = "refused: "


# What becomes of an earlier import of the same scans.
Earlier = Literal["replace", "keep"]


class EarlierImports(Struct):
    """The imports that hold a file's scans."""

    batches: list[Batch] = []
    would_double: Annotated[bool, Meta(description="They hold some with other times, places or devices.")] = False

    @property
    def finding(self) -> str:
        named = " and ".join(map(described, self.batches[:_MAX_NAMED]))
        return f"these scans are already stored, with other times, places or devices, by {named}"

    def to_replace(self, answer: Earlier | None) -> list[Batch]:
        if answer is None and self.would_double:
            raise ConflictError(
                f"{self.finding}: give --earlier replace to store these in its place, or --earlier keep to have both"
            )
        return self.batches if answer == "replace" else []


def described(batch: Batch) -> str:
    return f"the import of {batch.source!r} on {batch.time:%Y-%m-%d} (batch {batch.id}, {batch.reports:,} reports)"


class ImportSummary(Struct):
    """`description` says how the file was read, and `notes` what was skipped, assumed or refused."""

    description: str
    reports: int = 0
    walks: int = 0
    duplicates: int = 0
    rejected: int = 0
    notes: list[str] = []
    batch: str | None = None
    equipment: int = 0
    skipped: Annotated[int, Meta(description="Rows, files and single readings that could not be read.")] = 0
    losses: Annotated[str, Meta(description="The same as a sentence, or empty.")] = ""
    replaced: Annotated[int, Meta(description="Reports of an earlier import that were taken back.")] = 0

    @property
    def first_refusal(self) -> str:
        return next(note for note in self.notes if note.startswith(_REFUSED)).removeprefix(_REFUSED)

    def check_refusals(self, partial: bool) -> None:
        """An import has failed if the site refused most of it, or all of one that may be `partial`."""
        taken = self.reports + self.walks + self.duplicates
        if self.rejected and (not taken or (self.rejected > taken and not partial)):
            share = f"{self.rejected:,} of {self.rejected + taken:,} were refused" if taken else "nothing was stored"
            raise InvalidInputError(f"{share}: {self.first_refusal}")

    def stopped(self, site: str) -> str:
        """For whoever ran an import that broke off."""
        counts = {"report": self.reports, "walk": self.walks}
        stored = " and ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
        return (
            f"the import stopped after storing at least {stored}. Import "
            f"again for the rest, or take it back: hereabouts reports delete --site {site} --batch {self.batch}"
        )

    def count_reports(self, receipt: Receipt) -> None:
        self.reports += receipt.accepted
        self.duplicates += receipt.duplicates
        for remark in receipt.rejected:
            self.count_refusal(remark.detail)
        for remark in receipt.warnings:
            self._note(remark.detail)

    def count_walk(self, receipt: WalkReceipt) -> None:
        self.walks += not receipt.duplicate
        self.duplicates += receipt.duplicate

    def count_refusal(self, detail: str) -> None:
        self.rejected += 1
        self._note(_REFUSED + detail)

    def _note(self, note: str) -> None:
        is_first_refusal = self.rejected == 1 and note.startswith(_REFUSED)
        if is_first_refusal or (note not in self.notes and len(self.notes) < _MAX_NOTES):
            self.notes.append(note)
