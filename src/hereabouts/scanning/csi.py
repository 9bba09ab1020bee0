"""Live CSI, cut into short captures. The service decodes them, so that this machine needs no NumPy."""

import re
import socket
import struct
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Literal, NamedTuple

from hereabouts.errors import InvalidInputError, UnavailableError
from hereabouts.wire.scans import CsiEntry, Scan

NEXMON_PORT = 5500
# The firmware signs its datagrams with the first. Anyone else on the network must not be able to feed the map.
_NEXMON_SENDERS = "10.10.10.10", "127.0.0.1"
_LONGEST_DATAGRAM_BYTES = 4_096
# An ESP32 restarts when its port is opened, and then joins its network.
_FIRST_PACKET_WAIT_S = 20
# Some thousand packets. More from one spot add nothing.
_MAX_CAPTURE_BYTES = 2**20
_LONGEST_ROW_BYTES = 20_000
_POLL_S = 0.05
_RAW_IP_LINK = 101
# In one of our pcap records: after its header, the IP and UDP headers, and the first four bytes of the payload.
_NEXMON_ADDRESS = slice(48, 54)
_ESP32_ADDRESS = re.compile(rb"CSI_DATA,[^\[]*?,((?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}),")


class Capture(NamedTuple):
    """A file's header, and a piece of it for each packet."""

    format: Literal["nexmon", "esp32"]
    header: bytes
    packets: list[bytes]

    def as_scan(self) -> Scan:
        return Scan(csi=[self._entry(self.packets)])

    def by_transmitter(self) -> dict[str, CsiEntry]:
        packets: defaultdict[str, list[bytes]] = defaultdict(list)
        for packet in self.packets:
            if self.format == "nexmon" and len(packet) > _NEXMON_ADDRESS.stop:
                packets[packet[_NEXMON_ADDRESS].hex(":")].append(packet)
            elif self.format == "esp32" and (row := _ESP32_ADDRESS.search(packet)):
                packets[row[1].decode().lower()].append(packet)
        return {address: self._entry(its) for address, its in packets.items()}

    def _entry(self, packets: list[bytes]) -> CsiEntry:
        return CsiEntry(format=self.format, data=self.header + b"".join(packets))


@contextmanager
def nexmon(listen: str, window_s: float) -> Iterator[Callable[[], Capture]]:
    """`listen` is ADDRESS:PORT."""
    address, _, port = listen.rpartition(":")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as inlet:
        try:
            inlet.bind((address, int(port)))
        except (OSError, ValueError, OverflowError) as error:
            raise InvalidInputError(f"cannot listen on {listen!r} ({error}): give --listen ADDRESS:PORT") from None
        yield partial(_nexmon_capture, inlet, window_s)


@contextmanager
def esp32(port: str, baud: int, window_s: float) -> Iterator[Callable[[], Capture]]:
    import serial

    header = b""

    def capture() -> Capture:
        unfinished = b""

        def rows() -> list[bytes]:
            """Nothing else leaves the machine, since the boot log can hold the network's password."""
            nonlocal header, unfinished
            *lines, unfinished = (unfinished + line.read(line.in_waiting or 1)).split(b"\n")
            unfinished = unfinished[-_LONGEST_ROW_BYTES:]
            header = next((each + b"\n" for each in lines if each.startswith(b"type,")), header)
            return [each + b"\n" for each in lines if b"CSI_DATA," in each]

        if line.in_waiting:  # what piled up since the last scan may be from another place
            line.reset_input_buffer()
        heard = _window(rows, window_s, f"no CSI_DATA row came from {port}: check the firmware, and --baud")
        return Capture("esp32", header, heard)

    try:
        line = serial.Serial(port, baud, timeout=_POLL_S)
    except (serial.SerialException, ValueError) as error:
        raise InvalidInputError(f"cannot open {port} ({error}): check --serial, and that you may use it") from None
    with line:
        yield capture


def _nexmon_capture(inlet: socket.socket, window_s: float) -> Capture:
    def records() -> list[bytes]:
        with suppress(TimeoutError):
            payload, (sender, _) = inlet.recvfrom(_LONGEST_DATAGRAM_BYTES)
            if sender in _NEXMON_SENDERS:
                return [_pcap_record(payload)]
        return []

    # What piled up since the last scan may be from another place.
    inlet.setblocking(False)
    deadline = time.monotonic() + window_s
    with suppress(BlockingIOError):
        while time.monotonic() < deadline:
            inlet.recv(_LONGEST_DATAGRAM_BYTES)
    inlet.settimeout(_POLL_S)
    heard = _window(
        records, window_s, "no Nexmon datagram came: configure the extractor with nexutil, and make traffic"
    )
    header = struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 2**16, _RAW_IP_LINK)
    return Capture("nexmon", header, heard)


def _pcap_record(payload: bytes) -> bytes:
    udp = struct.pack(">HHH2x", NEXMON_PORT, NEXMON_PORT, 8 + len(payload)) + payload
    frame = struct.pack(">BxH4xBB10x", 0x45, 20 + len(udp), 1, socket.IPPROTO_UDP) + udp
    return struct.pack("<8xII", len(frame), len(frame)) + frame


def _window(receive: Callable[[], list[bytes]], window_s: float, silence: str) -> list[bytes]:
    """What arrives within `window_s` of the first packet."""
    packets: list[bytes] = []
    size, deadline = 0, time.monotonic() + _FIRST_PACKET_WAIT_S
    while time.monotonic() < deadline and size < _MAX_CAPTURE_BYTES:
        if arrived := receive():
            if not packets:
                deadline = time.monotonic() + window_s
            packets += arrived
            size += sum(map(len, arrived))
    if not packets:
        raise UnavailableError(silence)
    return packets
