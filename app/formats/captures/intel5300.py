"""The Linux 802.11n CSI Tool for Intel's 5300 card.

A record is a big-endian length, a code and a body. CSI is a bit stream: for each of 30 subcarriers, three unused bits
and then an int8 real and imaginary part for each receive chain and, within it, each stream.
"""

import struct
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from app.formats.captures.collector import Collector
from app.formats.captures.numbers import Bytes, complex_pairs, signed_fields, total_power_db
from app.positioning.arrays import Numbers
from hereabouts.errors import InvalidInputError

EXPECTED = "the .dat file that the Intel 5300 tool's `log_to_file` writes"

_CSI_CODE, _FRAME_CODE = b"\xbb", b"\xc1"
# After the code: receive chains, streams, three RSSIs, gain, antenna of each chain, CSI length, rate flags.
_HEADER = struct.Struct("<9xBB3BxBBHH")
_FRAME_TRANSMITTER = slice(11, 17)
_SUBCARRIERS = 30
_UNUSED_BITS = 3
_ANTENNA_COUNTS = (1, 2, 3)
_WIDE_CHANNEL_FLAG = 0x800
# The card's RSSI is this far above dBm, before its automatic gain is taken off.
_RSSI_OFFSET_DB = 44
# With frame logging on, frames that gave no CSI can come first.
_RECORDS_TO_RECOGNISE = 1_000


class _Layout(NamedTuple):
    chains: tuple[int, ...]  # the receive chain of each antenna in use, from A to C
    streams: int
    bandwidth_mhz: int

    @property
    def label(self) -> str:
        return f"Intel 5300 at {self.bandwidth_mhz} MHz"

    def decode(self, raw: Bytes) -> list[Numbers]:
        links = np.add.outer(np.array(self.chains) * self.streams, np.arange(self.streams)).ravel()
        subcarrier_bits = _UNUSED_BITS + np.arange(_SUBCARRIERS) * (_UNUSED_BITS + 16 * len(links))
        first_bits = np.add.outer(16 * links, np.add.outer(subcarrier_bits, [0, 8]).ravel())
        return [complex_pairs(signed_fields(raw, first_bits, 8))]


def recognises(data: bytes) -> bool:
    records = islice(_records(data), _RECORDS_TO_RECOGNISE)
    return _starts_with_a_record(data) and any(_is_whole_csi(record) for record in records)


def read(data: bytes, collector: Collector) -> None:
    if not _starts_with_a_record(data):
        raise InvalidInputError(f"this does not start with an Intel 5300 record: expected {EXPECTED}")
    mac, consumed = b"", 0
    for record in collector.limited(_records(data)):
        consumed += 2 + len(record)
        if _is_whole_csi(record):
            chains, streams, *levels, gain, antennas, _, rate = _HEADER.unpack_from(record)
            layout = _layout(chains, streams, antennas, rate & _WIDE_CHANNEL_FLAG)
            collector.add(mac, layout, record[_HEADER.size :], total_power_db(levels) - _RSSI_OFFSET_DB - gain)
        elif record.startswith(_CSI_CODE):
            collector.skip("whose length does not fit the antennas")
        # Only the frame logged just before a CSI record says who sent it.
        mac = record[_FRAME_TRANSMITTER] if record.startswith(_FRAME_CODE) else b""
    collector.stop(len(data) - consumed)


def _starts_with_a_record(data: bytes) -> bool:
    return data[2:3] in (_CSI_CODE, _FRAME_CODE)


def _records(data: bytes) -> Iterator[bytes]:
    position = 0
    while (length := int.from_bytes(data[position : position + 2])) and position + 2 + length <= len(data):
        position += 2 + length
        yield data[position - length : position]


def _is_whole_csi(record: bytes) -> bool:
    if len(record) < _HEADER.size or not record.startswith(_CSI_CODE):
        return False
    chains, streams, _, _, _, _, _, length, _ = _HEADER.unpack_from(record)
    needed = (_SUBCARRIERS * (_UNUSED_BITS + 16 * chains * streams) + 7) // 8
    return chains in _ANTENNA_COUNTS and streams in _ANTENNA_COUNTS and len(record) - _HEADER.size == length == needed


@lru_cache(maxsize=256)
def _layout(chains: int, streams: int, antennas: int, wide: int) -> _Layout:
    """The card connects its chains to the antennas anew for each packet, strongest first. Two bits name each one's."""
    by_antenna = sorted(range(chains), key=lambda chain: antennas >> 2 * chain & 3)
    return _Layout(tuple(by_antenna), streams, 40 if wide else 20)
