"""Reads a list of equipment from a table, a workbook, a JSON array, or a site's export."""

import re
from contextlib import suppress

import msgspec

from app.formats.json_limits import within_limits
from app.formats.json_records import is_json, read_json
from app.formats.notes import Notes
from app.formats.options import ImportOptions
from app.formats.source import EquipmentRows, Source
from app.formats.tables.equipment_rows import EquipmentReader
from app.formats.tables.workbooks import is_workbook, sheet_of
from hereabouts.errors import InvalidInputError
from hereabouts.wire.equipment import Equipment, entries_in, numbered
from hereabouts.wire.fields import MAX_BODY_BYTES

_FIRST_ITEM = re.compile(r"\s*\[\s*(\{[^{}]*\})")


def read_equipment(source: Source, options: ImportOptions, notes: Notes) -> EquipmentRows:
    if is_workbook(source):
        source = sheet_of(source, options, notes)
    if not source.opening.strip():
        raise InvalidInputError("the file is empty")
    if not is_json(source):
        return EquipmentReader(source, options, notes).read()
    if source.opening.lstrip().startswith("["):
        source.read(MAX_BODY_BYTES, "it is no list of equipment")
        entries = entries_in(within_limits("".join(source.lines(MAX_BODY_BYTES))))
        return EquipmentRows("A list of equipment, in JSON", numbered(entries))
    if (frame := read_json(source, notes).frame) and frame.equipment:
        return EquipmentRows("The equipment of an exported site", numbered(frame.equipment))
    raise InvalidInputError("this JSON is neither an array of equipment nor the export of a site that has some")


def is_equipment_array(source: Source) -> bool:
    if first := _FIRST_ITEM.match(source.opening):
        with suppress(msgspec.DecodeError):
            entry = msgspec.json.decode(first[1], type=Equipment)
            return entry != Equipment(id=entry.id)  # an id alone may be a report's
    return False


def is_equipment_table(source: Source, options: ImportOptions) -> bool:
    try:
        return EquipmentReader(source, options, Notes()).is_plainly_equipment
    except InvalidInputError:
        return False
