"""Writes rows as a spreadsheet program would."""

import io
from datetime import datetime

import xlsxwriter
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P


def xlsx(merged=None, **sheets):
    """`merged` is a range of the last sheet, and its value."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "yyyy-mm-dd hh:mm"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        if merged:
            sheet.merge_range(*merged)
    return file.getvalue()


def ods(**sheets):
    document = OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        document.spreadsheet.addElement(table := Table(name=name))
        for row in rows:
            table.addElement(line := TableRow())
            for value in row or [None]:
                is_number = isinstance(value, int | float)
                line.addElement(cell := TableCell(valuetype="float", value=value) if is_number else TableCell())
                if value is not None and not is_number:
                    cell.setAttribute("valuetype", "string")
                    cell.addElement(P(text=value))
    document.write(file := io.BytesIO())
    return file.getvalue()


def xls(**sheets):
    workbook, dates = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm")
    for name, rows in sheets.items():
        sheet = workbook.add_sheet(name)
        for number, row in enumerate(rows):
            for column, value in enumerate(row):
                sheet.write(number, column, value, *[dates] * isinstance(value, datetime))
    workbook.save(file := io.BytesIO())
    return file.getvalue()
