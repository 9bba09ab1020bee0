"""The rows that ESP32-CSI-Tool and Espressif's esp-csi print to the serial port.

A row is `CSI_DATA`, some columns, and a list of numbers, in brackets or as bytes in base64. Whatever else a serial log
holds is passed over.
"""

import base64
import binascii
import re
import string
from array import array
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise

import msgspec

from app.formats.captures.collector import Collector, Layout
from app.formats.captures.esp32_layouts import ClassicLayout, Wifi6Layout, twelve_bit_numbers

EXPECTED = "the rows `CSI_DATA,...,[numbers]` as ESP32-CSI-Tool or esp-csi prints them, in their column order"

_MARKER = b"CSI_DATA"
# ESP32-CSI-Tool's header gives its last column the marker's name.
_MARKER_AS_COLUMN = re.compile(rb"(LEN[ ,;\t|]{1,4})CSI_DATA")
_RADIO_COLUMNS = (
    b"MAC RSSI RATE SIG_MODE MCS BANDWIDTH SMOOTHING NOT_SOUNDING AGGREGATION STBC FEC_CODING SGI NOISE_FLOOR "
    b"AMPDU_CNT CHANNEL SECONDARY_CHANNEL LOCAL_TIMESTAMP ANT SIG_LEN RX_STATE"
)
# The columns between the marker and the list, for files without a header row: ESP32-CSI-Tool and esp-csi, then
# esp-csi's radar console and esp-csi on the ESP32-C5 and C6, each with and without gains. They differ in number.
_KNOWN_COLUMNS = (
    b"ROLE %b REAL_TIME_SET REAL_TIMESTAMP LEN" % _RADIO_COLUMNS,
    b"ID %b LEN FIRST_WORD" % _RADIO_COLUMNS,
    b"SEQ TIMESTAMP TARGET_SEQ TARGET %b AGC_GAIN FFT_GAIN LEN FIRST_WORD" % _RADIO_COLUMNS,
    b"SEQ TIMESTAMP TARGET_SEQ TARGET %b LEN FIRST_WORD" % _RADIO_COLUMNS,
    b"SEQ MAC RSSI RATE NOISE_FLOOR FFT_GAIN AGC_GAIN CHANNEL LOCAL_TIMESTAMP SIG_LEN RX_STATE LEN FIRST_WORD",
    b"ID MAC RSSI RATE NOISE_FLOOR CHANNEL LOCAL_TIMESTAMP SIG_LEN RX_STATE LEN FIRST_WORD",
)
# The radar console's desktop tool has its own names for some.
_SYNONYMS = {b"CWB": b"BANDWIDTH", b"CHANNEL_SECONDARY": b"SECONDARY_CHANNEL", b"FIRST_WORD_INVALID": b"FIRST_WORD"}
# Every bound is about four times what the tools print.
_HEADER_ROW = re.compile(rb"\bTYPE *([,;\t|])([^\r\n]{0,1000})")
_ROW = re.compile(rb" *([,;\t|])([^\[\r\n]{0,1000}+)\[([^\]\r\n]{0,16000}+)\]")
_BASE64_ROW = re.compile(rb"(CSI_DATA[^\[\r\n]{0,1000}?[,;\t|] ?)([A-Za-z0-9+/]{64,5500}+={0,2})")
_COLOUR_CODE = re.compile(rb"\x1b\[[0-9;]{0,20}[Mm]")
_MAC_ADDRESS = re.compile(rb"[0-9A-F]{2}(?:[:-][0-9A-F]{2}){5}")
_HEAD_BYTES = 2**18  # a minute of boot and connection messages, in UTF-16
_MIN_VALUES, _MAX_VALUES = 26, 1024
# ESP32-CSI-Tool prints only the legacy training field by default, but the `len` of them all.
_LEGACY_FIELD_NUMBERS = 128
_UPPER_CASE = bytes.maketrans(string.ascii_lowercase.encode(), string.ascii_uppercase.encode())
_LIST_SEPARATORS = bytes.maketrans(b",;|", b"   ")
_decode_numbers = msgspec.json.Decoder(list[int]).decode


class _DamagedRowError(Exception):
    """The message completes "skipped 3 packets ..."."""


def recognises(data: bytes) -> bool:
    rows = map(_ROW.match, _pieces(_plain(data[:_HEAD_BYTES])))
    return any(row and _MAC_ADDRESS.search(row[2]) for row in rows)


def read(data: bytes, collector: Collector) -> None:
    text = _plain(data)
    columns = _columns_by_count(text[:_HEAD_BYTES])
    whole = text.removesuffix(_unfinished_row(text))
    collector.stop(len(text) - len(whole))
    for piece in collector.limited(_pieces(whole)):
        try:
            _add_row(piece, columns, collector)
        except _DamagedRowError as damage:
            collector.skip(str(damage))


def _plain(data: bytes) -> bytes:
    """Upper case, without colours, quotes or zero bytes. Rows are ASCII, so UTF-8, UTF-16 and line noise read alike."""
    text = _BASE64_ROW.sub(_as_list, _COLOUR_CODE.sub(b"", data.translate(None, b"\0\"'")))
    return _MARKER_AS_COLUMN.sub(rb"\1DATA", text.translate(_UPPER_CASE))


def _as_list(row: re.Match[bytes]) -> bytes:
    try:
        return row[1] + msgspec.json.encode(array("b", base64.b64decode(row[2])).tolist())
    except binascii.Error:
        return row[0]


def _pieces(text: bytes) -> Iterator[bytes]:
    """What follows each marker, up to the next. A lost line end thus spoils one row at most."""
    starts = chain((marker.start() for marker in re.finditer(_MARKER, text)), [len(text)])
    return (text[start + len(_MARKER) : end] for start, end in pairwise(starts))


def _unfinished_row(text: bytes) -> bytes:
    """The start of a row at the very end, which is there when the recording stopped in the middle of one."""
    last_line = text[max(text.rfind(b"\n"), text.rfind(b"\r")) + 1 :]
    _, marker, rest = last_line.rpartition(_MARKER)
    unfinished = b"]" not in rest if marker else _MARKER.startswith(rest)
    return marker + rest if unfinished else b""


def _columns_by_count(head: bytes) -> dict[int, list[bytes]]:
    """The known columns, and those of the file's own header row, since many people add some to the firmware."""
    choices = [names.split() for names in _KNOWN_COLUMNS]
    for header in _HEADER_ROW.finditer(head):
        names = [b"_".join(name.split()) for name in header[2].split(header[1])]
        names = [_SYNONYMS.get(name, name) for name in names[: names.index(b"DATA")]] if b"DATA" in names else []
        if {b"MAC", b"RSSI", b"LEN"} <= set(names) and (b"BANDWIDTH" in names) == (b"SECONDARY_CHANNEL" in names):
            choices.append(names)
    return {len(names): names for names in choices}


def _add_row(piece: bytes, columns: dict[int, list[bytes]], collector: Collector) -> None:
    if not (row := _ROW.match(piece)):
        raise _DamagedRowError("whose row is broken off")
    separator, before_list, listed = row.groups()
    *texts, _ = before_list.split(separator)
    if len(texts) not in columns:
        raise _DamagedRowError("with an unknown set of columns, which a header row could explain")
    cells, numbers = dict(zip(columns[len(texts)], texts, strict=True)), _numbers(listed)
    from_csi_tool = b"FIRST_WORD" not in cells
    # A serial line drops characters. The count shows it, where a shifted list would pass for a channel.
    if len(numbers) != _number(cells, b"LEN") and not (from_csi_tool and len(numbers) == _LEGACY_FIELD_NUMBERS):
        raise _DamagedRowError("whose list is not as long as `len` says")
    if b"SECONDARY_CHANNEL" not in cells:
        numbers = twelve_bit_numbers(numbers) or numbers
    count, unpaired = divmod(len(numbers), 2)
    if unpaired or not _MIN_VALUES <= count <= _MAX_VALUES:
        raise _DamagedRowError(f"whose list is not {_MIN_VALUES} to {_MAX_VALUES:,} pairs of numbers")
    first_word_invalid = from_csi_tool or bool(_number(cells, b"FIRST_WORD"))
    layout: Layout = Wifi6Layout(count, first_word_invalid)
    if b"SECONDARY_CHANNEL" in cells:
        wide, secondary = bool(_number(cells, b"BANDWIDTH")), bool(_number(cells, b"SECONDARY_CHANNEL"))
        layout = ClassicLayout(count, first_word_invalid, wide, secondary)
    collector.add(_address(cells[b"MAC"]), layout, numbers.tobytes(), _number(cells, b"RSSI"))


def _numbers(listed: bytes) -> "array[int]":
    try:
        return array("h", _decode_numbers(b"[%b]" % b",".join(listed.translate(_LIST_SEPARATORS).split())))
    except (msgspec.DecodeError, OverflowError):
        raise _DamagedRowError("whose list holds something other than 16-bit whole numbers") from None


def _number(cells: dict[bytes, bytes], name: bytes) -> float:
    try:
        return float(cells[name])
    except ValueError:
        raise _DamagedRowError(f"whose `{name.decode().lower()}` is not a plain number") from None


@lru_cache(maxsize=1024)
def _address(cell: bytes) -> bytes:
    if not _MAC_ADDRESS.fullmatch(cell.strip()):
        raise _DamagedRowError("whose `mac` is no MAC address")
    return bytes.fromhex(cell.translate(None, b":-").decode())
