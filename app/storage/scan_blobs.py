"""A scan as it is stored: MessagePack, with CSI in the narrowest type that loses nothing."""

import zlib
from collections.abc import Sequence
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from app.positioning.observation import Channel
from hereabouts.wire.scans import BleReading, CsiEntry, RangeReading, WifiReading

_NARROW_TYPES = ("i1", "<i2", "<i4", "<f4")
_EVERY = slice(None)


class PackedChannel(msgspec.Struct):
    transmitter: str
    shape: tuple[int, int, int, int]  # real and imaginary part, or amplitude alone × packets × links × subcarriers
    dtype: str
    deflated: bytes
    rssi: list[float] | None

    @classmethod
    def of(cls, channel: Channel) -> Self:
        values = channel.values
        parts = _narrowest(np.stack([values.real, values.imag]) if np.iscomplexobj(values) else values[None])
        rssi = None if channel.rssi is None else channel.rssi.tolist()
        return cls(channel.transmitter, parts.shape, parts.dtype.str, zlib.compress(parts.tobytes(), 1), rssi)

    def channel(self) -> Channel:
        parts = self._parts().astype(np.float32)
        values = parts[0] + 1j * parts[1] if len(parts) == 2 else parts[0]
        return Channel(self.transmitter, values, None if self.rssi is None else np.array(self.rssi))

    def entry(self, packets: slice = _EVERY) -> CsiEntry:
        parts = self._parts()[:, packets].tolist()
        arrays = {"real": parts[0], "imag": parts[1]} if len(parts) == 2 else {"amplitude": parts[0]}
        return CsiEntry(bssid=self.transmitter, rssi=self.rssi and self.rssi[packets], **arrays)

    def _parts(self) -> NDArray[Any]:
        return np.frombuffer(zlib.decompress(self.deflated), self.dtype).reshape(self.shape)


class StoredScan(msgspec.Struct, omit_defaults=True):
    wifi: list[WifiReading] = []
    ble: list[BleReading] = []
    csi: list[PackedChannel] = []
    ranges: list[RangeReading] = []
    offline: list[str] = []


_encode = msgspec.msgpack.Encoder().encode
unpack_scan = msgspec.msgpack.Decoder(StoredScan).decode


def pack_scan(
    wifi: list[WifiReading],
    ble: list[BleReading],
    channels: Sequence[Channel],
    ranges: Sequence[RangeReading] = (),
    offline: Sequence[str] = (),
) -> bytes:
    return _encode(
        StoredScan(wifi, ble, [PackedChannel.of(channel) for channel in channels], list(ranges), list(offline))
    )


def _narrowest(values: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(invalid="ignore"):
        for dtype in _NARROW_TYPES:
            if np.array_equal(narrow := values.astype(dtype), values):
                return narrow
    return values.astype("<f8")
