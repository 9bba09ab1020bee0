"""The Atheros CSI Tool.

A record is a length, a header, the CSI and the received frame. Length and header are in the recording machine's byte
order. CSI is a stream of 10-bit numbers, imaginary before real, with all links of a tone together.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.formats.captures.collector import NO_RSSI, Collector
from app.formats.captures.numbers import Bytes, complex_pairs, signed_fields
from app.positioning.arrays import Numbers
from hereabouts.errors import InvalidInputError

EXPECTED = "the log file that the Atheros CSI Tool writes"

# Record length, CSI length, PHY error, tones, receive antennas, streams, combined RSSI, frame length.
_HEADERS = [struct.Struct(f"{order}H8xH2xB3xBBBB3xH") for order in "<>"]
_LENGTH_BYTES = 2
_PART_BITS = 10
_BANDWIDTH_MHZ_BY_TONES = {56: 20, 114: 40}
_MAX_ANTENNAS = 3
_FRAME_TRANSMITTER = slice(10, 16)
# The chip's RSSI counts from the noise floor, for which the ath9k driver's default is this.
_NOISE_FLOOR_DBM = -95


class _Layout(NamedTuple):
    antennas: int
    streams: int
    tones: int

    @property
    def label(self) -> str:
        return f"Atheros at {_BANDWIDTH_MHZ_BY_TONES[self.tones]} MHz"

    @property
    def length(self) -> int:
        return (2 * _PART_BITS * self.antennas * self.streams * self.tones + 7) // 8

    @property
    def exists(self) -> bool:
        antennas_exist = 0 < self.antennas <= _MAX_ANTENNAS and 0 < self.streams <= _MAX_ANTENNAS
        return antennas_exist and self.tones in _BANDWIDTH_MHZ_BY_TONES

    def decode(self, raw: Bytes) -> list[Numbers]:
        links = self.antennas * self.streams
        in_file = np.arange(self.tones * links * 2).reshape(self.tones, self.streams, self.antennas, 2)
        wanted = in_file.transpose(2, 1, 0, 3)[..., ::-1].reshape(links, -1)
        return [complex_pairs(signed_fields(raw, wanted * _PART_BITS, _PART_BITS))]


def recognises(data: bytes) -> bool:
    return _opening(data) is not None


def read(data: bytes, collector: Collector) -> None:
    if (opening := _opening(data)) is None:
        raise InvalidInputError(f"this does not start with an Atheros record: expected {EXPECTED}")
    first, header = opening
    for record in collector.limited(_records(data, first, header, collector)):
        _, csi_length, error, tones, antennas, streams, rssi, _ = header.unpack_from(record)
        layout = _Layout(antennas, streams, tones)
        if not csi_length:  # a frame that was no sounding frame
            continue
        if error:
            collector.skip("received with an error")
        elif not layout.exists or csi_length < layout.length:
            collector.skip("whose length does not fit the antennas")
        else:
            mac = record[header.size + csi_length :][_FRAME_TRANSMITTER]
            raw = record[header.size : header.size + layout.length]
            collector.add(mac, layout, raw, rssi + _NOISE_FLOOR_DBM if rssi else NO_RSSI)


def _opening(data: bytes) -> tuple[int, struct.Struct] | None:
    """Where the first record starts, and its byte order. Some versions put a byte for the order before it."""
    starts = (0, 1) if data[:1] in (b"\x00", b"\xff") else (0,)
    for start in starts:
        for header in _HEADERS:
            if _record_length(data, start, header):
                _, csi_length, _, tones, antennas, streams, _, _ = header.unpack_from(data, start)
                if not csi_length or _Layout(antennas, streams, tones).exists:
                    return start, header
    return None


def _record_length(data: bytes, position: int, header: struct.Struct) -> int:
    """The length that the record at `position` claims, or 0 unless its parts add up to that."""
    if position + header.size > len(data):
        return 0
    length, csi_length, _, _, _, _, _, frame_length = header.unpack_from(data, position)
    total: int = _LENGTH_BYTES + length
    return total if total == header.size + csi_length + frame_length else 0


def _records(data: bytes, position: int, header: struct.Struct, collector: Collector) -> Iterator[bytes]:
    while (length := _record_length(data, position, header)) and position + length <= len(data):
        yield data[position : position + length]
        position += length
    collector.stop(len(data) - position)
