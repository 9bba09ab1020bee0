"""Who heard whom. In a table of scans a device hears transmitters, and in a log fixed receivers hear tags.

The two look alike, and one read as the other gives a map that is quietly wrong. So in doubt the user is asked.
"""

import re
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from app.formats import values
from app.formats.notes import Notes, quoted
from app.formats.tables.headings import Heading
from app.formats.tables.table import Table
from app.formats.tables.wanted_tags import tag_address
from app.formats.times import Clock
from hereabouts.errors import InvalidInputError
from hereabouts.wire.transmitters import holds_key

_DETAIL = "(id|name|mac|address|addr|macaddress)?"
_RECEIVER = re.compile(f"(ble|bt)?(receiver|gateway|gw|sniffer|rx|locator){_DETAIL}")
# A survey may call its phone, its access points or its spots any of these.
_PERHAPS_RECEIVER = re.compile(f"(ble|bt)?(node|scanner|sensor|reader|hub|proxy){_DETAIL}")
_TAG = re.compile(f"(ble|bt)?(tag|client|asset|badge|target|tx){_DETAIL}|(ble|bt|device)(mac|address)")
_ACCESS_POINT = re.compile("bssid|^ap|accesspoint")
_RADIOS = frozenset(["wifi", "wi-fi", "wlan", "ble", "bt", "bluetooth", "gps"])
# With fewer rows, to have heard one transmitter is no sign of anything.
_MIN_ROWS = 6
# Nobody surveys one place, another, and the first again within this time.
_MAX_TURN_S = 10


class LogColumns(NamedTuple):
    receiver: Heading
    tag: Heading | None  # None in the log of one tag


def log_columns(table: Table) -> LogColumns | None:
    """None for a table of scans."""
    if _assigned(table, "transmitter"):
        return None
    receivers = _assigned(table, "receiver") or _named_receivers(table)
    if not receivers:
        if tags := _assigned(table, "tag"):
            raise InvalidInputError(f"say which column names who heard {quoted(tags[0].text)}: --column receiver=NAME")
        return None
    receiver = receivers[0]
    tag = _tag_column(table, receivers)
    if not (_assigned(table, "receiver") or _assigned(table, "tag") or _is_log(table, receiver, tag)):
        return None
    if tag is None and (other := _varying_names(table, receivers)):
        raise InvalidInputError(
            f"column {quoted(other.text)} may say which tag was heard: give --column tag={other.name}, "
            f"or if the log is of one tag, --column ignore={other.name}"
        )
    return LogColumns(receiver, tag)


def refuse_a_disguised_log(table: Table, transmitter: Heading) -> None:
    """For a table that is about to be read as scans, though it may be a log whose headings do not say so."""
    if transmitter.rank < 0:
        return
    if _holds_a_tag(table, transmitter):
        raise _in_doubt(_varying_names(table, [transmitter], "device", "zone"), transmitter)
    if len(table.sample) < _MIN_ROWS:
        return
    for rival in table.headings:
        # An access point has one name, however many addresses it has.
        is_rival = rival is not transmitter and rival.role == "transmitter"
        if is_rival and _ACCESS_POINT.search(rival.word) and _fans_out(table, transmitter, rival):
            raise _in_doubt(rival, transmitter)
    if _ACCESS_POINT.search(transmitter.word) or not table.has("time"):
        return
    if (place := _varying_names(table, [transmitter], "zone")) and _is_everywhere_at_once(table, transmitter, place):
        raise _in_doubt(place, transmitter)
    addresses = (cells[transmitter.index].strip() for _, cells in table.rows(Notes()))
    first = next(addresses)
    if (other := _varying_names(table, [transmitter], "device", "zone")) and all(each == first for each in addresses):
        raise _in_doubt(other, transmitter)


def _is_everywhere_at_once(table: Table, transmitter: Heading, place: Heading) -> bool:
    """A device is in one place at a time. Receivers all hear a tag at once, so their names keep taking turns."""
    when = [heading for role in ("date", "time") for heading in table.headings if heading.role == role][:2]
    devices = [heading for heading in table.headings if heading.role == "device"]
    clock = Clock(table.options, Notes())
    heard: defaultdict[tuple[str, ...], set[tuple[float, str]]] = defaultdict(set)
    for cells in table.sample:
        with suppress(InvalidInputError):
            if time := clock.read(" ".join(cells[heading.index] for heading in when)):
                whom = tuple(cells[heading.index] for heading in (transmitter, *devices))
                heard[whom].add((time.timestamp(), cells[place.index]))
    turns = 0
    for sightings in heard.values():
        last: dict[str, tuple[int, float]] = {}
        for number, (time_s, name) in enumerate(sorted(sightings)):
            turns += name in last and number > last[name][0] + 1 and time_s - last[name][1] <= _MAX_TURN_S
            last[name] = number, time_s
    return turns > len(table.sample) / 2


def _holds_a_tag(table: Table, column: Heading) -> bool:
    """Every row counts, since a tag may turn up late among strangers."""
    for cell in {cells[column.index] for _, cells in table.rows(Notes())}:
        if (address := tag_address(cell)) and (holds_key(address) or table.options.enrolled(address)):
            return True
    return False


def _is_log(table: Table, receiver: Heading, tag: Heading | None) -> bool:
    if tag is None:
        return True
    several_hear_one = _fans_out(table, tag, receiver)
    if _ACCESS_POINT.search(tag.word):
        if several_hear_one and _RECEIVER.fullmatch(receiver.word):
            raise _in_doubt(receiver, tag)
        return False
    if several_hear_one or _RECEIVER.fullmatch(receiver.word) or _TAG.fullmatch(tag.word):
        return True
    if _fans_out(table, receiver, tag) or len(set(table.sampled(tag))) == 1:
        raise _in_doubt(receiver, tag)
    return False  # each transmitter has a name beside its address


def _in_doubt(receiver: Heading | None, tag: Heading) -> InvalidInputError:
    column, name = (quoted(receiver.text), receiver.name) if receiver else ("a column", "NAME")
    return InvalidInputError(
        f"it is not clear who heard whom. If {column} names fixed receivers that heard tags, give "
        f"--column receiver={name}. If these are a device's scans of what it heard, give "
        f"--column transmitter={tag.name}"
    )


def _assigned(table: Table, role: str) -> list[Heading]:
    return [heading for heading in table.headings if heading.role == role and heading.rank < 0]


def _named_receivers(table: Table) -> list[Heading]:
    return [
        heading
        for pattern in (_RECEIVER, _PERHAPS_RECEIVER)
        for heading in table.headings
        if not heading.role
        and pattern.fullmatch(heading.word)
        and _RADIOS.isdisjoint(cell.strip().lower() for cell in table.sampled(heading))
    ]


def _tag_column(table: Table, receivers: list[Heading]) -> Heading | None:
    # Where a gateway hears sensors, it is the sensor that moves.
    heard = [each for each in receivers[1:] if _fans_out(table, receivers[0], each)]
    others = sorted((each for each in table.headings if each not in receivers), key=lambda each: each.rank)
    unknown = [each for each in others if not each.role]
    candidates = [
        *_assigned(table, "tag"),
        *(each for each in others if each.role == "transmitter"),
        *(each for each in unknown if _TAG.fullmatch(each.word) or table.holds_addresses(each)),
        *heard,
        *(each for each in others if each.role == "device"),
        *(each for each in unknown if each.word == "id" and _holds_names(table, each)),
    ]
    return next(iter(candidates), None)


def _varying_names(table: Table, but: list[Heading], *roles: str) -> Heading | None:
    """A column of unknown use, or in one of `roles`, which holds several names, and each of them again and again."""
    for heading in table.headings:
        if heading not in but and (heading.role is None or heading.role in roles) and _holds_names(table, heading):
            names = set(table.sampled(heading))
            if 1 < len(names) <= len(table.sample) / 2 and _fans_out(table, but[0], heading):
                return heading
    return None


def _holds_names(table: Table, heading: Heading) -> bool:
    return any(values.number_or_none(cell) is None for cell in table.sampled(heading))


def _fans_out(table: Table, one: Heading, many: Heading) -> bool:
    """Whether some value of `one` stands beside several of `many`."""
    beside: defaultdict[str, set[str]] = defaultdict(set)
    for cells in table.sample:
        if not (values.is_blank(cells[one.index]) or values.is_blank(cells[many.index])):
            beside[cells[one.index].strip()].add(cells[many.index].strip())
    return any(len(each) > 1 for each in beside.values())
