"""What became of an imported file."""

from msgspec import Struct

from hereabouts.wire.jobs import WalkReceipt
from hereabouts.wire.reports import Receipt

_MAX_NOTES = 20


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

    def stopped(self, site: str) -> str:
        """For whoever ran an import that broke off."""
        return (
            f"the import stopped after storing at least {self.reports:,} reports and {self.walks:,} walks. Import "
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
        self._note(f"refused: {detail}")

    def _note(self, note: str) -> None:
        if note not in self.notes and len(self.notes) < _MAX_NOTES:
            self.notes.append(note)
