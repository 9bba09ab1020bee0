"""A CSI capture file as one report."""

from app.formats.captures import detect_format, read_capture
from app.formats.options import ImportOptions
from app.formats.source import Contents, Source
from hereabouts.errors import InvalidInputError
from hereabouts.wire.fields import MAX_BODY_BYTES
from hereabouts.wire.reports import Report
from hereabouts.wire.scans import CsiEntry

# Base64 adds a third, and the report's other fields need a little room.
MAX_CAPTURE_BYTES = MAX_BODY_BYTES * 3 // 4 - 2**20


def is_capture(source: Source) -> bool:
    return detect_format(source.head) is not None


def read_capture_file(source: Source, options: ImportOptions) -> Contents:
    if not (options.at or options.unlabelled):
        raise InvalidInputError(
            "a capture does not say where it was taken: give --at X,Y, --zone NAME or --unlabelled, "
            "or import a CSV that lists captures under the headings file, x, y"
        )
    entry, description = capture_entry(source)
    return Contents(description, iter([Report(csi=[entry])]))


def capture_entry(source: Source) -> tuple[CsiEntry, str]:
    """The file as the service takes it, and what it holds. It is decoded here too, so that a fault names its file."""
    tool = detect_format(source.head)
    if tool is None:
        raise InvalidInputError("this is no capture of Nexmon, the Intel 5300 or Atheros tools, an ESP32 or FeitCSI")
    data = source.read(MAX_CAPTURE_BYTES, "keep its start (`head -c 20M`), since a thousand packets a place are plenty")
    capture = read_capture(tool, data, None)
    return CsiEntry(format=tool, data=data), f"A CSI capture, {capture.description}"
