"""Nexmon CSI: Broadcom firmware that sends a UDP datagram for each core and spatial stream of a received frame.

A payload is `11 11`, RSSI and frame control (or `11 11` again), the transmitter's address, sequence control, core and
stream, channel specification, chip id, and four bytes for each subcarrier in FFT order. The firmware of 2018 has a
rate word after the address and nothing else, and leaves out the last subcarrier.
"""

import re
import struct
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from app.formats.captures import pcap
from app.formats.captures.collector import NO_RSSI, Collector
from app.formats.captures.numbers import Bytes, complex_pairs
from app.positioning.arrays import Numbers
from hereabouts.errors import InvalidInputError

EXPECTED = "Nexmon's datagrams, as `tcpdump -i wlan0 -w capture.pcap dst port 5500` records them"
recognises = pcap.recognises

_MAGIC = b"\x11\x11"
# Destination port 5500, length and checksum. Looking for these serves every link type: Ethernet, VLAN, Linux cooked.
_UDP_HEADER = re.compile(rb"\x15\x7c(..)..(?=\x11\x11)", re.DOTALL)
_UDP_HEADER_BYTES = 8
_MAX_HEADERS_BYTES = 128
_HEADER = struct.Struct("<2xbx6sHBBHH")
_HEADER_2018_BYTES = 14
_VALUE_BYTES = 4
_SUBCARRIERS_BY_BANDWIDTH_CODE = {2: 64, 3: 128, 4: 256}
_SUBCARRIERS_BY_2018_LENGTH = {
    _HEADER_2018_BYTES + _VALUE_BYTES * (count - 1): count for count in _SUBCARRIERS_BY_BANDWIDTH_CODE.values()
}
_CHIPS = {
    0x0001: "bcm4339",
    0x0065: "bcm43455c0",
    0xA6DC: "bcm43455c0",
    0x0003: "bcm4358",
    0xDEAD: "bcm4358",
    0x006A: "bcm4366c0",
    0xE834: "bcm4366c0",
}
# Bits of each part, its sign included, and of their shared exponent. The other chips give pairs of int16.
_FLOAT_BITS = {"bcm4358": (9, 5), "bcm4366c0": (12, 6)}
# Chance does not take the same datagrams from more than this share of frames. Above it, the shape is a real one.
_MAX_LOSS_SHARE = 0.1

_Link = tuple[int, int]  # core, stream


class _Layout(NamedTuple):
    chip: str
    subcarriers: int
    links: int

    @property
    def label(self) -> str:
        return f"Nexmon {self.chip} at {self.subcarriers * 20 // 64} MHz"

    def decode(self, raw: Bytes) -> list[Numbers]:
        bits = _FLOAT_BITS.get(self.chip)
        values = _packed_floats(raw, *bits) if bits else complex_pairs(raw.view("<i2"))
        return [values.reshape(len(raw), self.links, self.subcarriers)]


class _Source(NamedTuple):
    mac: bytes
    chip: str
    subcarriers: int


class _Record(NamedTuple):
    source: _Source
    sequence: int
    link: _Link
    rssi: float
    csi: bytes


def read(data: bytes, collector: Collector) -> None:
    if not recognises(data):
        raise InvalidInputError(f"this is no pcap or pcapng file: expected {EXPECTED}")
    _read_payloads(_payloads(data, collector), collector)


def _read_payloads(payloads: Iterable[bytes], collector: Collector) -> None:
    """Join each frame's records into one packet, with its links ordered by core and then by stream."""
    frames = _frames(record for payload in payloads if (record := _record(payload, collector)))
    link_sets: dict[_Source, Counter[frozenset[_Link]]] = defaultdict(Counter)
    for first, links in frames:
        link_sets[first.source][frozenset(links)] += 1
    fragments = {source: _fragments(counts) for source, counts in link_sets.items()}
    for first, links in frames:
        mac, chip, subcarriers = first.source
        if frozenset(links) in fragments[first.source]:
            collector.skip("with a core or stream missing")
        else:
            raw = b"".join([links[link] for link in sorted(links)])
            collector.add(mac, _Layout(chip, subcarriers, len(links)), raw, first.rssi)


def _fragments(counts: Counter[frozenset[_Link]]) -> set[frozenset[_Link]]:
    """The sets of links that lost datagrams explain: rare ones that are part of the fullest."""
    fullest, rare = max(counts, key=len), max(1, _MAX_LOSS_SHARE * counts.total())
    return {links for links, count in counts.items() if links < fullest and count <= rare}


def _payloads(data: bytes, collector: Collector) -> Iterator[bytes]:
    for frame in collector.limited(pcap.frames(data, collector)):
        if udp := _UDP_HEADER.search(frame, 0, _MAX_HEADERS_BYTES):
            end = udp.end() + int.from_bytes(udp[1]) - _UDP_HEADER_BYTES
            if end > len(frame):
                collector.skip("shortened by the snapshot length, which `tcpdump -s 0` lifts")
            else:
                yield frame[udp.end() : end]


def _record(payload: bytes, collector: Collector) -> _Record | None:
    if len(payload) < _HEADER.size or not payload.startswith(_MAGIC):
        collector.skip("without a Nexmon header")
        return None
    rssi, mac, sequence, low, high, chanspec, chip_id = _HEADER.unpack_from(payload)
    has_rssi = not payload.startswith(_MAGIC, 2)
    if not has_rssi and len(payload) in _SUBCARRIERS_BY_2018_LENGTH:
        source = _Source(mac, "bcm4339", _SUBCARRIERS_BY_2018_LENGTH[len(payload)])
        return _Record(source, 0, (0, 0), NO_RSSI, payload[_HEADER_2018_BYTES:] + bytes(_VALUE_BYTES))
    subcarriers = _SUBCARRIERS_BY_BANDWIDTH_CODE.get(chanspec >> 11 & 7, 0)
    end = _HEADER.size + _VALUE_BYTES * subcarriers
    if chip_id not in _CHIPS:
        collector.skip(f"from the unknown chip {chip_id:#06x}")
    elif not subcarriers:
        collector.skip("at a bandwidth other than 20, 40 or 80 MHz")
    elif not end <= len(payload) <= end + _VALUE_BYTES:
        collector.skip("whose length does not fit the bandwidth")
    else:
        link = low | high  # firmware builds differ in this field's byte order, and one byte is always 0
        level = rssi if has_rssi else NO_RSSI
        source = _Source(mac, _CHIPS[chip_id], subcarriers)
        return _Record(source, sequence, (link & 7, link >> 3 & 7), level, payload[_HEADER.size : end])
    return None


def _frames(records: Iterable[_Record]) -> list[tuple[_Record, dict[_Link, bytes]]]:
    """Each frame's first record, and its CSI by link."""
    frames: list[tuple[_Record, dict[_Link, bytes]]] = []
    links: dict[_Link, bytes] = {}
    current = None
    for record in records:
        # Control frames and retries repeat a sequence number, so a link that comes again starts a frame too.
        if (record.source, record.sequence) != current or record.link in links:
            current, links = (record.source, record.sequence), {}
            frames.append((record, links))
        links[record.link] = record.csi
    return frames


def _packed_floats(raw: Bytes, part_bits: int, exponent_bits: int) -> Numbers:
    """(real + i imag) × 2^exponent, which float32 holds exactly.

    A word's low bits are a signed exponent. Above it lie the imaginary part and, on top, the real one, each as a
    magnitude with a sign bit above it.
    """
    words = raw.view("<i4").ravel()
    exponent = words << (32 - exponent_bits) >> (32 - exponent_bits)
    sign_bit = 1 << (part_bits - 1)
    parts = np.empty((len(words), 2), np.float32)
    for column, shift in enumerate((exponent_bits + part_bits, exponent_bits)):
        part = words >> shift
        magnitude = part & (sign_bit - 1)
        parts[:, column] = np.ldexp(np.where(part & sign_bit, -magnitude, magnitude).astype(np.float32), exponent)
    return complex_pairs(parts)
