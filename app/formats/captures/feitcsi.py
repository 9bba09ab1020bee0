"""FeitCSI, for Intel's AX200 and AX210 cards.

A record is a 272-byte header and pairs of int16, real first, with all subcarriers of a link together. Only the
subcarriers in use are stored, from low to high, and the pilots among them are zero.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from app.formats.captures.collector import Collector
from app.formats.captures.numbers import Bytes, complex_pairs, total_power_db
from app.positioning.arrays import Numbers
from hereabouts.errors import InvalidInputError

EXPECTED = "the file that `feitcsi --output-file` writes"

# CSI length, receive antennas, streams, subcarriers, two RSSIs without their minus sign, transmitter, rate flags.
_HEADER = struct.Struct("<I42xBB4xI4xII6s18xI176x")
_VALUE_BYTES = 4
_MAX_ANTENNAS = 4
# From a legacy frame at 20 MHz to two halves of 996 at 160 MHz, with room to spare.
_SUBCARRIERS = range(52, 2049)


class _Layout(NamedTuple):
    links: int
    subcarriers: int
    bandwidth_mhz: int

    @property
    def label(self) -> str:
        return f"FeitCSI at {self.bandwidth_mhz} MHz"

    def decode(self, raw: Bytes) -> list[Numbers]:
        return [complex_pairs(raw.view("<i2")).reshape(len(raw), self.links, self.subcarriers)]


def recognises(data: bytes) -> bool:
    return _record_length(data, 0) > 0


def read(data: bytes, collector: Collector) -> None:
    if not recognises(data):
        raise InvalidInputError(f"this does not start with a FeitCSI header: expected {EXPECTED}")
    for record in _records(data, collector):
        _, antennas, streams, subcarriers, loss_a, loss_b, mac, rate = _HEADER.unpack_from(record)
        layout = _Layout(antennas * streams, subcarriers, bandwidth_mhz=20 << (rate >> 11 & 7))
        collector.add(mac, layout, record[_HEADER.size :], total_power_db((-loss_a, -loss_b)))


def _record_length(data: bytes, position: int) -> int:
    """The length that the record at `position` claims, or 0 unless its shape fits that."""
    if position + _HEADER.size > len(data):
        return 0
    length, antennas, streams, subcarriers, *_ = _HEADER.unpack_from(data, position)
    exists = 0 < antennas <= _MAX_ANTENNAS and 0 < streams <= _MAX_ANTENNAS and subcarriers in _SUBCARRIERS
    return _HEADER.size + length if exists and length == _VALUE_BYTES * antennas * streams * subcarriers else 0


def _records(data: bytes, collector: Collector) -> Iterator[bytes]:
    position = 0
    while (length := _record_length(data, position)) and position + length <= len(data):
        yield data[position : position + length]
        position += length
    collector.stop(len(data) - position)
