"""Reads the files that `evaluate` is given, as if they were imported into one site."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from app.formats.importing import Imported, ImportOptions, read_path
from app.formats.row_notes import FileRow, RowNotes
from app.formats.source import EquipmentRows
from app.positioning.geometry import Geometry
from app.positioning.survey import Entry, Survey
from hereabouts.cli.output import progress_bar, say
from hereabouts.errors import InvalidInputError
from hereabouts.wire.equipment import numbered
from hereabouts.wire.sites import Frame, GeoOrigin
from workers.training.evaluation.history import Intake

_REPORTS_PER_UPDATE = 500


class HistoryFiles:
    """The first file that gives an origin or zones sets them for the others. `equipment` replaces an export's."""

    def __init__(self, options: ImportOptions, equipment: EquipmentRows | None = None) -> None:
        self._options, self._intake, self._equipment = options, Intake(), equipment
        self._frame: Frame | None = None
        self._has_places = False

    def geometry(self, cell_size_m: float) -> Geometry:
        """Once the files are read."""
        rows = self._equipment.rows if self._equipment else numbered(self._frame.equipment if self._frame else [])
        try:
            return self._intake.equipped(cell_size_m, rows)
        except InvalidInputError as error:
            raise InvalidInputError(f"the equipment: {error}") from None

    def survey(self, paths: list[Path], title: str | None = None) -> Survey:
        return _gathered(entry for _, entry in self._rows(paths, title) if entry)

    def questions(self, paths: list[Path]) -> tuple[Survey, list[FileRow]]:
        """The scans that say where they were taken, and every row. Those that are no question have a `reason`."""
        rows = []

        def located() -> Iterator[Entry]:
            for row, entry in self._rows(paths):
                if entry and entry.x is None and entry.zone is None:
                    row = row._replace(reason="it does not say where it was taken")
                elif entry:
                    yield entry
                rows.append(row)

        return _gathered(located()), rows

    def _rows(self, paths: list[Path], title: str | None = None) -> Iterator[tuple[FileRow, Entry | None]]:
        for path in paths:
            notes = RowNotes()
            try:
                imported = read_path(path, self._options, notes)
                say(f"{title or path}: {imported.description}")
                if imported.equipment:
                    raise InvalidInputError("it lists equipment and no scans: give it with --equipment")
                self._settle_frame(imported)
                for read in notes.rows(imported.items):
                    row, entry = self._intake.admit(read._replace(file=str(path / read.file)), notes)
                    self._has_places |= entry is not None and entry.x is not None
                    yield row, entry
            except InvalidInputError as error:
                raise InvalidInputError(f"{title or path}: {error}") from None
            for note in filter(None, [notes.losses, *notes]):
                say(f"  {note}")

    def _settle_frame(self, imported: Imported) -> None:
        frame = imported.frame
        # Once there are places in x and y, a guessed origin would put the two kinds in different frames.
        if not (frame or self._frame or self._has_places) and imported.origin:
            frame = Frame(origin=GeoOrigin(*imported.origin))
        if frame and not self._frame:
            self._frame = frame
            self._intake.adopt(frame)
        if frame not in (None, self._frame):
            raise InvalidInputError("its origin or zones differ from those of an earlier file: evaluate it alone")


def _gathered(entries: Iterable[Entry]) -> Survey:
    def watched() -> Iterator[Entry]:
        for count, entry in enumerate(entries):
            if count % _REPORTS_PER_UPDATE == 0:
                bar.update(task, description=f"{count:,} reports read")
            yield entry

    with progress_bar() as bar:
        task = bar.add_task("reading", total=None)
        return Survey.of(watched())
