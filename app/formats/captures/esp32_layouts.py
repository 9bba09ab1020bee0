"""Which subcarriers an ESP32's list of numbers stands for, after the tables in ESP-IDF's Wi-Fi driver guide.

The list holds one training field after another, and which ones depends on the frame. The fields go to separate arrays,
so that the legacy field, which every frame has, keeps one shape whatever the traffic is.
"""

from array import array
from typing import NamedTuple

import numpy as np

from app.formats.captures.numbers import Bytes, complex_pairs
from app.positioning.arrays import Numbers

_LEGACY_VALUES = 64
_HT20_SUBCARRIERS = np.r_[-28:0, 1:29]
# For the values that follow the legacy field in a 20 MHz frame: the number of space-time streams, and where a
# stream's centre lies when the radio is tuned to 40 MHz. Tuned to 20 MHz, it gives FFT order.
_HT20_FIELDS = {64: (1, 32), 128: (2, 32), 126: (2, 32), 124: (2, 30)}
# Likewise the streams of a 40 MHz frame, which are always in FFT order.
_HT40_STREAMS = {128: 1, 242: 2}
# The number of streams and the FFT size, by the number of values from an ESP32-C5 (odd per stream) or C6.
_WIFI6_FIELDS = {
    53: (1, 64),
    57: (1, 64),
    114: (2, 64),
    117: (1, 128),
    234: (2, 128),
    245: (1, 256),
    64: (1, 64),
    128: (1, 128),
    256: (1, 256),
}
# In use at every bandwidth, while the same distances from an FFT's edge lie in the guard band.
_NEAR_CENTRE = np.array([-3, -2, 2, 3])
# An empty subcarrier has less than this share of its neighbours' amplitude. A fade is seldom so narrow.
_EMPTY_SHARE = 0.25
# A C5's legacy field: 52 numbers of two bytes each, and two bytes that are not used.
_TWELVE_BIT_BYTES = 106


class ClassicLayout(NamedTuple):
    """ESP32, S2, S3 and C3: the legacy field as 1 × 64, and any HT fields as streams × 56 or streams × 128."""

    values: int
    first_word_invalid: bool
    wide_frame: bool
    secondary_channel: bool

    @property
    def label(self) -> str:
        return f"ESP32 at {40 if self.wide_frame else 20} MHz"

    def decode(self, raw: Bytes) -> list[Numbers]:
        values = _values(raw, self.first_word_invalid)
        legacy, rest = values[..., :_LEGACY_VALUES], values[..., _LEGACY_VALUES:]
        if self.secondary_channel:
            legacy = np.fft.ifftshift(legacy, axes=-1)
        extra = self.values - _LEGACY_VALUES
        if not extra:
            return [legacy]
        if self.wide_frame and extra in _HT40_STREAMS:
            return [legacy.copy(), _widened(rest.reshape(len(raw), _HT40_STREAMS[extra], -1), 128)]
        if not self.wide_frame and extra in _HT20_FIELDS:
            streams, centre = _HT20_FIELDS[extra]
            positions = _HT20_SUBCARRIERS + (centre if self.secondary_channel else 0)
            return [legacy.copy(), rest.reshape(len(raw), streams, -1).take(positions, axis=-1)]
        return [values]  # firmware that turns fields off or picks subcarriers


class Wifi6Layout(NamedTuple):
    """ESP32-C5 and C6: one field, as streams × 64, 128 or 256."""

    values: int
    first_word_invalid: bool

    @property
    def label(self) -> str:
        return f"ESP32-C5/C6 with {self.values} values"

    def decode(self, raw: Bytes) -> list[Numbers]:
        values = _values(raw, self.first_word_invalid)
        if self.values not in _WIFI6_FIELDS:
            return [values]
        streams, size = _WIFI6_FIELDS[self.values]
        values = values.reshape(len(raw), streams, -1)
        return [_widened(np.fft.ifftshift(values, axes=-1) if _runs_low_to_high(values) else values, size)]


def twelve_bit_numbers(listed: "array[int]") -> "array[int] | None":
    """What the list stands for, if it is a C5's legacy field that the firmware has printed byte by byte.

    An HT field is as long, and no column tells them apart. But here every other byte holds four bits, and is either
    far smaller than its neighbours or only their sign.
    """
    if len(listed) != _TWELVE_BIT_BYTES:
        return None
    low, high = listed[:-2:2], listed[1:-2:2]
    if min(high) < 0 or max(high) > 15 or not (max(low) - min(low) > 127 or set(high) == {0, 15}):
        return None
    return array("h", ((((top ^ 8) - 8) << 8) | (bottom & 0xFF) for bottom, top in zip(low, high, strict=True)))


def _values(raw: Bytes, first_word_invalid: bool) -> Numbers:
    """Packets × 1 × values. An invalid first word holds the frame's length in place of two subcarriers."""
    values = complex_pairs(raw.view(np.int16).reshape(len(raw), -1, 2)[..., ::-1]).reshape(len(raw), 1, -1)
    if first_word_invalid:
        values[..., :2] = 0
    return values


def _runs_low_to_high(values: Numbers) -> bool:
    """The order depends on the secondary channel, which these rows leave out. The empty subcarriers show it."""
    amplitude = np.abs(values).mean(axis=(0, 1))
    middle = len(amplitude) // 2
    if len(amplitude) % 2:  # without a guard band, only the centre is empty
        return bool(amplitude[middle] < _EMPTY_SHARE * amplitude[middle + _NEAR_CENTRE].mean())
    return bool(amplitude[middle + _NEAR_CENTRE].sum() > amplitude[_NEAR_CENTRE].sum())


def _widened(values: Numbers, size: int) -> Numbers:
    """Subcarriers 0 to k and -k to -1, with zeros between them up to an FFT of `size`."""
    count = values.shape[-1]
    return np.insert(values, [(count + 1) // 2] * (size - count), 0, axis=-1)
