"""What all readers share: sorting packets by transmitter and layout, the limits, and the account of what was lost.

A reader walks the records and hands over each packet's bytes. Packets of one layout are then decoded in one NumPy pass.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from app.formats.captures.numbers import Bytes
from app.positioning.arrays import Floats, Ints, Numbers
from app.positioning.observation import Channel
from app.positioning.packet_levels import without_gaps
from hereabouts.errors import InvalidInputError
from hereabouts.wire.fields import MAX_CSI_ENTRIES
from hereabouts.wire.transmitters import canonical_id

UNNAMED_TRANSMITTER = "unnamed"
# The largest body holds 350,000 of the smallest real records (Intel 5300, one link).
MAX_RECORDS = 500_000
# Layouts outnumber channels: an Intel card alone has six orders of its antennas, at two bandwidths.
MAX_LAYOUTS = 16 * MAX_CSI_ENTRIES
NO_RSSI = float("nan")
# No real record is longer, so more unread bytes than this are damage and not a missing end.
_LONGEST_RECORD_BYTES = 2**16
_LISTED_REASONS = 5

_Record = TypeVar("_Record")


@dataclass
class Capture:
    """A capture's packets, with one channel for each transmitter and shape."""

    channels: list[Channel]
    warning: str | None  # what was left out, and why
    description: str  # chip, bandwidth and packets, for people


class Layout(Protocol):
    """How a packet's bytes are arranged. Packets with equal layouts have equally many bytes."""

    @property
    def label(self) -> str:
        """The chip and bandwidth."""

    def decode(self, raw: Bytes) -> list[Numbers]:
        """From packets × bytes to one or more complex64 arrays of packets × links × subcarriers."""


@dataclass(slots=True)
class _Packets:
    raw: bytearray = field(default_factory=bytearray)
    positions: list[int] = field(default_factory=list)
    rssi: list[float] = field(default_factory=list)


class _Decoded(NamedTuple):
    values: Numbers
    positions: Ints
    rssi: Floats


class Collector:
    """Gathers one capture. A reader calls `add` or `skip` for each packet, and `stop` where the records end."""

    def __init__(self, default_transmitter: str | None) -> None:
        self._default = UNNAMED_TRANSMITTER if default_transmitter is None else canonical_id(default_transmitter)
        self._groups: dict[tuple[bytes, Layout], _Packets] = {}
        self._count = 0
        self._unread_bytes = 0
        self._skipped: Counter[str] = Counter()

    @staticmethod
    def limited(records: Iterable[_Record]) -> Iterator[_Record]:
        """`records`, refused once there are too many, whether or not they hold CSI."""
        for number, record in enumerate(records):
            if number == MAX_RECORDS:
                raise InvalidInputError(f"the capture has over {MAX_RECORDS:,} records: record fewer at one place")
            yield record

    def add(self, mac: bytes, layout: Layout, raw: bytes, rssi: float) -> None:
        """Take a packet. One whose `mac` is short or all zeros names no transmitter."""
        packets = self._groups.get((mac, layout))
        if packets is None:
            if len(self._groups) == MAX_LAYOUTS:
                raise _too_many_channels()
            packets = self._groups[mac, layout] = _Packets()
        packets.raw += raw
        packets.positions.append(self._count)
        packets.rssi.append(rssi)
        self._count += 1

    def skip(self, reason: str) -> None:
        """Note a packet that cannot be used. `reason` completes "skipped 3 packets ..."."""
        self._skipped[reason] += 1

    def stop(self, unread_bytes: int) -> None:
        """Note how much follows the last whole record."""
        self._unread_bytes = unread_bytes

    def finish(self, expected: str) -> Capture:
        """The capture, or an error if it has no packet. `expected` says what a right file would have been."""
        losses = [
            f"skipped {_counted(count, 'packet')} {reason}"
            for reason, count in self._skipped.most_common(_LISTED_REASONS)
        ]
        whole = _counted(self._count, "whole packet")
        if self._unread_bytes > _LONGEST_RECORD_BYTES:
            losses.insert(0, f"the capture is damaged after {whole}, and {self._unread_bytes:,} bytes are unread")
        elif self._unread_bytes:
            losses.insert(0, f"the capture is cut off after {whole}")
        warning = "; ".join(losses) or None
        if not self._count:
            raise InvalidInputError(f"found no CSI{f' ({warning})' if warning else ''}: expected {expected}")
        channels = self._channels()
        labels = ", ".join(dict.fromkeys(layout.label for _, layout in self._groups))
        transmitters = _counted(len({channel.transmitter for channel in channels}), "transmitter")
        return Capture(channels, warning, f"{labels}: {_counted(self._count, 'packet')} from {transmitters}")

    def _channels(self) -> list[Channel]:
        parts: dict[tuple[str, tuple[int, ...]], list[_Decoded]] = defaultdict(list)
        for (mac, layout), packets in self._groups.items():
            transmitter = mac.hex(":") if len(mac) == 6 and any(mac) else self._default
            positions, rssi = np.array(packets.positions), np.array(packets.rssi, float)
            for values in layout.decode(np.frombuffer(packets.raw, np.uint8).reshape(len(positions), -1)):
                parts[transmitter, values.shape[1:]].append(_Decoded(values, positions, rssi))
            if len(parts) > MAX_CSI_ENTRIES:
                raise _too_many_channels()
        return [_joined(transmitter, decoded) for (transmitter, _), decoded in parts.items()]


def _joined(transmitter: str, parts: list[_Decoded]) -> Channel:
    """Packets of one shape, back in the order of the file."""
    values, _, rssi = parts[0]
    if len(parts) > 1:
        order = np.argsort(np.concatenate([part.positions for part in parts]))
        values = np.concatenate([part.values for part in parts])[order]
        rssi = np.concatenate([part.rssi for part in parts])[order]
    levels = without_gaps(rssi)
    return Channel(transmitter, values, None if levels is None else levels.round(2))


def _too_many_channels() -> InvalidInputError:
    return InvalidInputError(
        f"the capture has over {MAX_CSI_ENTRIES} pairs of transmitter and antenna shape: "
        "have the capture tool filter on the addresses of your access points"
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
