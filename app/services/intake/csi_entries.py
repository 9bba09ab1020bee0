"""A scan's `csi` entries as arrays."""

import struct
from itertools import chain, starmap

import numpy as np

from app.formats.captures import read_capture
from app.positioning.arrays import Floats, Numbers
from app.positioning.observation import Channel
from app.positioning.packet_levels import without_gaps
from hereabouts.errors import InvalidInputError
from hereabouts.wire.levels import refuse_another_unit
from hereabouts.wire.scans import CsiArray, CsiEntry
from hereabouts.wire.transmitters import canonical_id

MAX_LINKS = 64
MAX_SUBCARRIERS = 4_096
# Its square, summed over a packet, still fits in single precision.
MAX_MAGNITUDE = 1e15
_ROWS_A_STEP = 512


def read_entry(entry: CsiEntry) -> tuple[list[Channel], str | None]:
    """The entry's channels, and a warning if only a part of a capture could be read."""
    transmitter = None if entry.bssid is None else canonical_id(entry.bssid)
    given = [name for name in ("real", "imag", "amplitude", "format", "data") if getattr(entry, name) is not None]
    if given == ["format", "data"] and entry.format:
        capture = read_capture(entry.format, entry.data or b"", transmitter)
        for channel in capture.channels:
            if channel.rssi is None:
                channel.rssi = _rssi(entry, len(channel.values))
        return capture.channels, capture.warning

    values: Numbers
    if given == ["real", "imag"]:
        real, imag = _array("real", entry.real), _array("imag", entry.imag)
        if real.shape != imag.shape:
            raise InvalidInputError(f"`real` has the shape {real.shape} but `imag` has {imag.shape}")
        values = real + 1j * imag
    elif given == ["amplitude"]:
        values = _array("amplitude", entry.amplitude)
        if values.min() < 0:
            raise InvalidInputError("`amplitude` has negative values: give it linear, not in dB")
    else:
        raise InvalidInputError("a `csi` entry holds `real` and `imag`, or `amplitude`, or `format` and `data`")
    if transmitter is None:
        raise InvalidInputError("a `csi` entry with arrays needs the `bssid` of its transmitter")
    return [Channel(transmitter, values, _rssi(entry, len(values)))], None


def _array(name: str, packets: CsiArray | None) -> Floats:
    rows = list(chain.from_iterable(packets or ()))
    links, subcarriers = set(map(len, packets or ())), set(map(len, rows))
    if len(links) > 1 or len(subcarriers) > 1:
        raise InvalidInputError(
            f"`{name}` is ragged: its packets need the same numbers of links and subcarriers. "
            "Put packets of another shape in an entry of their own"
        )
    if not any(subcarriers):
        raise InvalidInputError(f"`{name}` is empty: give packets × antenna links × subcarriers")
    array = _flattened(rows).reshape(-1, *links, *subcarriers)
    if array.shape[1] > MAX_LINKS or array.shape[2] > MAX_SUBCARRIERS:
        raise InvalidInputError(
            f"`{name}` has the shape {array.shape}, but the order is packets × links × subcarriers, "
            f"with at most {MAX_LINKS} links and {MAX_SUBCARRIERS:,} subcarriers"
        )
    if np.abs(array).max() > MAX_MAGNITUDE:
        raise InvalidInputError(f"`{name}` has a value beyond {MAX_MAGNITUDE:g}")
    return array


def _flattened(rows: list[list[float]]) -> Floats:
    """`struct` reads lists over twice as fast as NumPy. No other request runs during one step."""
    pack, packed = struct.Struct(f"{len(rows[0])}d").pack, bytearray()
    for first in range(0, len(rows), _ROWS_A_STEP):
        packed += b"".join(starmap(pack, rows[first : first + _ROWS_A_STEP]))
    return np.frombuffer(packed)


def _rssi(entry: CsiEntry, packets: int) -> Floats | None:
    if entry.rssi is None:
        return None
    if isinstance(entry.rssi, list) and len(entry.rssi) not in (1, packets):
        raise InvalidInputError(f"`rssi` has {len(entry.rssi)} values for {packets} packets: give one, or one for each")
    refuse_another_unit("csi", entry.rssi if isinstance(entry.rssi, list) else [entry.rssi])
    return without_gaps(np.full(packets, entry.rssi, np.float64))
