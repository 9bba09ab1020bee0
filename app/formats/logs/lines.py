"""Feeds a log's lines to its reader, and accounts for those that it cannot read."""

from collections.abc import Callable

import msgspec

from app.formats.notes import Notes, quoted
from app.formats.source import Source
from hereabouts.errors import InvalidInputError

# A log is held in memory. This is over an hour of every sensor at 100 Hz.
MAX_LOG_LINES = 3_000_000


def feed_lines(source: Source, separator: str, read_fields: Callable[[list[str]], None], notes: Notes) -> None:
    for number, line in enumerate(source.lines(), 1):
        if number > MAX_LOG_LINES:
            raise InvalidInputError(f"the log has more than {MAX_LOG_LINES:,} lines: split it")
        notes.rows_read += 1
        try:
            read_fields([field.strip() for field in line.split(separator)])
        except (ValueError, IndexError, msgspec.ValidationError):
            cause = f"{quoted(line.strip())} has a missing field, or a number that is unreadable or out of range"
            notes.skip(number, InvalidInputError(cause))
        except InvalidInputError as error:
            notes.skip(number, error)
