"""Whose rows of a log are read. Receivers hear everyone, so those of strangers are not."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from app.formats import values
from app.formats.notes import Notes, quoted
from app.formats.tables.headings import Heading
from app.formats.tables.rows import Row
from app.formats.tables.table import Table
from hereabouts.errors import InvalidInputError
from hereabouts.wire.transmitters import holds_key

_REMEMBERED_ADDRESSES = 2**16


class WantedTags:
    """The enrolled tags, or else those that `--tag` names, or else the only one that the log holds."""

    def __init__(self, table: Table, column: Heading | None) -> None:
        self._table, self._column = table, column
        self._named = dict(map(self._read_option, table.options.tags))
        self._device_of = lru_cache(_REMEMBERED_ADDRESSES)(self._look_up)
        if column is None and self._named:
            raise InvalidInputError("no column says which tag was heard: give --column tag=NAME, or --device for --tag")
        if column and not self._named and (only := self._only_address(column)):
            self._named[only] = table.options.device or self._enrolled_or_own_name(only)

    def rows(self) -> Iterator[Row]:
        found = False
        for line, cells in self._table.rows(self._table.notes):
            if self._column is None or self.device(cells):
                found = True
                yield line, cells
            else:
                self._table.notes.count("Rows left out because they are of no tag that is enrolled or named", line)
        if self._column and not found:
            raise InvalidInputError(
                f"this reads as a log of receivers, and no address in {quoted(self._column.text)} is "
                f"{'one that --tag names' if self._named else 'that of an enrolled tag'}. Receivers hear strangers "
                "too, so enrol your tags, or name each with --tag NAME=ADDRESS. If these are a device's scans, give "
                f"--column transmitter={self._column.name}"
            )

    def device(self, cells: list[str]) -> str | None:
        return self._device_of(cells[self._column.index]) if self._column else self._table.options.device

    def _look_up(self, cell: str) -> str | None:
        if (address := tag_address(cell)) is None:
            return None
        return self._named.get(address) if self._named else self._table.options.enrolled(address)

    def _only_address(self, column: Heading) -> str | None:
        only = None
        for _, cells in self._table.rows(Notes()):
            if address := tag_address(cells[column.index]):
                if only not in (None, address):
                    return None
                only = address
        return only

    def _read_option(self, option: str) -> tuple[str, str]:
        name, _, spelling = option.rpartition("=")
        if (address := tag_address(spelling)) is None:
            raise InvalidInputError("--tag takes ADDRESS or NAME=ADDRESS, where the address is a MAC address or a name")
        return address, values.name(name) or self._enrolled_or_own_name(address)

    def _enrolled_or_own_name(self, address: str) -> str:
        if name := self._table.options.enrolled(address):
            return name
        if holds_key(address):
            raise InvalidInputError("the tag's id is a secret key, and cannot be its name: give --tag NAME=irk:…")
        return address


def tag_address(cell: str) -> str | None:
    if holds_key(cell):
        return cell.strip().lower()
    with suppress(InvalidInputError):
        address = values.transmitter(cell)
        return address.lower() if address.lower().startswith("ibeacon:") else address
    return None
