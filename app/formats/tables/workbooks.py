"""A sheet of an Excel or OpenDocument workbook, as the delimited text that every table reader takes."""

import csv
import io
import zipfile
from datetime import date, time

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from app.formats.notes import Notes, quoted
from app.formats.options import ImportOptions
from app.formats.source import MAX_UPLOAD_BYTES, Source
from app.formats.tables.headings import read_heading
from app.formats.tables.table import MAX_ROWS_ABOVE_HEADER
from app.formats.zip_files import open_zip
from hereabouts.errors import InvalidInputError

_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OPENDOCUMENT = b"application/vnd.oasis.opendocument"
# A sheet is held whole, at some tens of bytes a cell. Its XML takes about as many.
MAX_CELLS, _MAX_UNPACKED_BYTES = 20_000_000, 2**30
_AS_CSV = "save the sheet as CSV"


def is_workbook(source: Source) -> bool:
    return source.head.startswith((_ZIP, _COMPOUND_FILE))


def sheet_of(source: Source, options: ImportOptions, notes: Notes) -> Source:
    """Each line of the text is the sheet's row of that number."""
    data = source.read(MAX_UPLOAD_BYTES, _AS_CSV)
    try:
        if data.startswith(_ZIP):
            _check_size(data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            name, merges = _chosen(workbook, options, notes), _OPENDOCUMENT not in source.head
            text = io.StringIO()
            csv.writer(text).writerows(_rows(workbook.get_sheet_by_name(name, load_merged_cells=merges), merges))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InvalidInputError(
            f"this is no workbook that can be read ({error}): {_AS_CSV}, or if it is an archive, unpack it"
        ) from None
    return Source(source.name, text.getvalue().encode(), "utf-8", source.is_one_of_many, separator=",")


def _check_size(data: bytes) -> None:
    with open_zip(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise InvalidInputError(f"the workbook unpacks to more than {_MAX_UNPACKED_BYTES >> 20:,} MB: {_AS_CSV}")


def _chosen(workbook: CalamineWorkbook, options: ImportOptions, notes: Notes) -> str:
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    if options.sheet is not None:
        fitting = [name for name in workbook.sheet_names if name.casefold() == options.sheet.casefold()]
    elif len(names) == 1:
        return names[0]
    else:
        fitting = [name for name in names if _has_header(workbook.get_sheet_by_name(name, load_merged_cells=False))]
    if len(fitting) != 1:
        raise InvalidInputError(f"the workbook has the sheets {', '.join(map(quoted, names))}: give --sheet NAME")
    notes.remark(f"Only sheet {quoted(fitting[0])} is read")
    return fitting[0]


def _has_header(sheet: CalamineSheet) -> bool:
    rows = ([_text(cell) for cell in row] for row in sheet.to_python(nrows=MAX_ROWS_ABOVE_HEADER + 1))
    return any(sum(map(bool, row)) > 1 and any(read_heading(0, cell).role for cell in row) for row in rows)


def _rows(sheet: CalamineSheet, merges: bool) -> list[list[str]]:
    last_row, last_column = sheet.end or (0, 0)
    if (last_row + 1) * (last_column + 1) > MAX_CELLS:
        raise InvalidInputError(f"the sheet spans more than {MAX_CELLS:,} cells: clear stray ones, or {_AS_CSV}")
    rows = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    # A floor or a room that is written once beside several rows is true of each.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1] if left <= last_column else ():
            row[left] = rows[top][left]
    return rows


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # as many digits as a spreadsheet shows
    if isinstance(cell, date | time):
        return cell.isoformat()
    return cell.value if isinstance(cell, CellError) else " ".join(str(cell).split())
