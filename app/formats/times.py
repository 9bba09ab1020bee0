"""Moments, as loggers and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from zoneinfo import ZoneInfo

from dateutil import parser

from app.formats import values
from app.formats.notes import Notes, quoted
from app.formats.options import ImportOptions, UnsettledError
from hereabouts.errors import InvalidInputError

# Wide enough for any survey, and narrow enough that a count since 1970 shows its own unit.
FIRST_YEAR, LAST_YEAR = 1995, 2100
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_SECONDS = (8e8, 4.1e9)
_TICKS_PER_SECOND = (1, 1e3, 1e6, 1e9)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
_SPREADSHEET_DAYS = (40_000, 55_000)  # 2009 to 2050
_NO_DATE = datetime(4, 1, 1)  # noqa: DTZ001
_MAX_CHARS = 64
_MONTHS = 12

TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d)?([.,]\d+)? ?([ap]m)? ?(Z|UTC|[+-]\d\d:?\d\d)?", re.IGNORECASE)
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(?:[_T -]?([0-2]\d[0-5]\d)([0-6]\d)(\d{3})?)?")
_AS_NUMBER = re.compile(r"\d{8,17}\.0+|\d\.\d+e\+?\d\d?", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)(?![\d/-])")
_ROUNDED = re.compile(r"\d([.,]\d{1,7})?e\+?\d+", re.IGNORECASE)
# dateutil reads GMT+2 as POSIX does, two hours west. Phones mean east.
_GMT_BEFORE_OFFSET = re.compile(r"(GMT|UTC)(?=[+-]\d)")


def _compact(text: str) -> re.Match[str] | None:
    """YYYYMMDDhhmmss and its kin, also after a program has taken it for a number and kept its digits."""
    text = unicodedata.normalize("NFKC", text)
    if _AS_NUMBER.fullmatch(text) and not _ROUNDED.fullmatch(text):
        text = f"{Decimal(text):.0f}"
    return _COMPACT.fullmatch(text)


def from_epoch(count: float) -> datetime | None:
    """Seconds, or thousandths, millionths or billionths of them, since 1970."""
    for ticks in _TICKS_PER_SECOND:
        if _EPOCH_SECONDS[0] <= count / ticks <= _EPOCH_SECONDS[1]:
            return _EPOCH + timedelta(seconds=count / ticks)
    return None


def is_stopwatch(text: str, in_seconds: bool) -> bool:
    """Whether this is a time of day, or a count from some start of its own."""
    count = values.number_or_none(text)
    if count is None or _compact(text):
        return bool(TIME_OF_DAY.fullmatch(text))
    is_day_number = _SPREADSHEET_DAYS[0] <= count <= _SPREADSHEET_DAYS[1] and not in_seconds
    return not (is_day_number or from_epoch(count) or (count >= _EPOCH_SECONDS[0] and _ROUNDED.fullmatch(text)))


def stopwatch_count(text: str) -> float | None:
    """The number, or for a time of day the seconds on its clock."""
    if not (clock := TIME_OF_DAY.fullmatch(text)):
        return values.number_or_none(text)
    hours, minutes = map(int, re.findall(r"\d+", text)[:2])
    hours = hours % 12 + 12 * (clock[3].lower() == "pm") if clock[3] else hours
    return 3600 * hours + 60 * minutes + float(f"0{(clock[1] or '')[1:]}{(clock[2] or '').replace(',', '.')}")


class Clock:
    """Reads one file's times. `all_times` is searched when a date such as 01/02/2024 needs the others to explain it."""

    def __init__(self, options: ImportOptions, notes: Notes, all_times: Callable[[], Iterable[str]] = tuple) -> None:
        self._notes = notes
        self._all_times = all_times
        self._day_first = None if options.date_order is None else options.date_order == "dmy"
        try:
            self._zone = ZoneInfo(options.time_zone) if options.time_zone else None
        except (KeyError, ValueError, OSError):
            raise InvalidInputError(f"--time-zone {options.time_zone} is unknown: give one like Europe/Paris") from None

    def read(self, cell: str) -> datetime | None:
        """The moment in UTC. None when the cell names no day, as with 10:15:00 or seconds since a logger started."""
        text = cell.strip()
        if values.is_blank(text):
            return None
        try:
            moment = self._parse(text)
            if moment is None:
                return None
            if FIRST_YEAR <= moment.year <= LAST_YEAR:
                return (moment if moment.tzinfo else self._localised(moment)).astimezone(UTC)
        except (ValueError, ArithmeticError):
            pass
        raise InvalidInputError(f"{quoted(cell)} is no time since {FIRST_YEAR}: write one such as 2024-01-31 14:05:00")

    def _parse(self, text: str) -> datetime | None:
        if len(text) > _MAX_CHARS:
            raise ValueError(text)
        if compact := _compact(text):
            day, minute, seconds, milliseconds = compact.groups("0000")
            # Added and not parsed, because some loggers round up to second 60.
            past_minute = timedelta(seconds=int(seconds), milliseconds=int(milliseconds))
            return datetime.fromisoformat(f"{day}T{minute}") + past_minute
        if ":" not in text and (count := values.number_or_none(text)) is not None:
            return self._from_number(text, count)
        text = _YEAR_LAST.sub(self._year_first, text, count=1)
        with suppress(ValueError):
            return datetime.fromisoformat(text)  # a hundred times as fast as dateutil
        moment = parser.parse(_GMT_BEFORE_OFFSET.sub("", text), default=_NO_DATE, tzinfos=self._named_zone)
        return None if moment.year == _NO_DATE.year else moment

    def _from_number(self, text: str, count: float) -> datetime | None:
        if _SPREADSHEET_DAYS[0] <= count <= _SPREADSHEET_DAYS[1]:
            self._notes.remark("Times such as 45352.5 are read as a spreadsheet's day numbers")
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(timedelta(days=count).total_seconds()))
        if count >= _EPOCH_SECONDS[0] and _ROUNDED.fullmatch(text):
            raise UnsettledError(f"{quoted(text)} is a time that a spreadsheet rounded: import the original file")
        return from_epoch(count)

    def _year_first(self, date: re.Match[str]) -> str:
        first, mark, second, year = date.groups()
        if self._day_first is None and int(first) != int(second):
            self._day_first = self._find_order(date[0], dotted=mark == ".")
        day, month = (first, second) if self._day_first else (second, first)
        if int(month) > _MONTHS:
            raise ValueError(date[0])  # dateutil would swap day and month
        return f"{year if len(year) == 4 else '20' + year}-{month:0>2}-{day:0>2}"

    def _find_order(self, example: str, dotted: bool) -> bool:
        for text in self._all_times():
            if (date := _YEAR_LAST.search(text)) and max(int(date[1]), int(date[3])) > _MONTHS:
                return int(date[1]) > _MONTHS
        if dotted:  # nobody who writes dots puts the month first
            return True
        raise UnsettledError(f"{quoted(example)} may have the day or the month first: give --date-order dmy or mdy")

    def _named_zone(self, name: str | None, offset_s: int | None) -> tzinfo | None:
        if offset_s is not None:
            return timezone(timedelta(seconds=offset_s))
        if name and not self._zone:
            raise UnsettledError(f"{quoted(name)} may mean several time zones: give --time-zone, such as Europe/Paris")
        return None

    def _localised(self, moment: datetime) -> datetime:
        if not self._zone:
            self._notes.remark("Times that name no zone are taken as UTC; --time-zone says otherwise")
        return moment.replace(tzinfo=self._zone or UTC)
