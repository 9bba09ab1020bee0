"""What a scan's CSI says about its place, as rows of 16 numbers. Training and serving both call `extract`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from app.positioning.arrays import Floats, Ints, Numbers
from app.positioning.csi.layout import Band
from app.positioning.csi.packets import MAX_PACKETS, Packets, between_links, clean, unit
from app.positioning.observation import Observation

# Across 20 MHz that is a bin for each MHz, which follows echoes up to 400 ns late: more than a building has.
BINS = 16
# Echoes 40 dB below the total are lost in noise.
_ECHO_FLOOR = 1e-4
# Ripple 60 dB below the mean amplitude is rounding.
_RIPPLE_FLOOR = 1e-6
# Values cleaned at once. It keeps the working arrays near 10 MB however large the survey is.
_BATCH_VALUES = 1 << 18

Part = Literal["level", "amplitude", "ripple", "phase", "echoes", "half turns", "quarter turns"]


class Kind(NamedTuple):
    """One sort of feature, from one band of one shape of CSI. Features of different kinds cannot be compared."""

    links: int
    subcarriers: int
    band: int
    part: Part


class Block(NamedTuple):
    """Features of one kind: a row for each transmitter of each scan."""

    scans: Ints
    transmitters: Sequence[str]
    values: Floats  # rows × a multiple of BINS


def extract(scans: Sequence[Observation]) -> Iterator[tuple[Kind, Block]]:
    """Blocks of features, perhaps several of a kind.

    None depends on a packet's gain, phase or timing offset, or on what its guard, DC and pilot positions hold.
    """
    for owners, captures in batches(scans):
        _, links, subcarriers = captures[0].shape
        for band, packets in clean(captures):
            present = [owners[capture] for capture in packets.captures.tolist()]
            rows, transmitters = np.array([scan for scan, _ in present]), [name for _, name in present]
            for part, values in _parts(packets):
                yield Kind(links, subcarriers, band, part), Block(rows, transmitters, values.reshape(len(rows), -1))
            # Gain control erased the level, and the RSSI brings it back.
            dbm = np.array([scans[scan].wifi.get(name, np.nan) for scan, name in present], np.float32)
            if len(known := np.flatnonzero(~np.isnan(dbm))):
                levels = Block(rows[known], [transmitters[row] for row in known], dbm[known, None].repeat(BINS, 1))
                yield Kind(links, subcarriers, band, "level"), levels


def batches(scans: Sequence[Observation]) -> Iterator[tuple[list[tuple[int, str]], list[Numbers]]]:
    """Captures of one shape, with the scan and transmitter of each, so that NumPy treats many in one call."""
    pieces: dict[tuple[int, str, tuple[int, ...]], list[Numbers]] = defaultdict(list)
    for scan, observation in enumerate(scans):
        for channel in observation.channels:
            pieces[scan, channel.transmitter, channel.values.shape[1:]].append(channel.values)
    shapes: dict[tuple[tuple[int, ...], str], dict[tuple[int, str], Numbers]] = defaultdict(dict)
    for (scan, transmitter, shape), arrays in pieces.items():
        capture = _joined(arrays)
        shapes[shape, capture.dtype.kind][scan, transmitter] = capture
    for alike in shapes.values():
        owners, captures, size = [], [], 0
        for owner, capture in alike.items():
            owners.append(owner)
            captures.append(capture)
            size += capture[:MAX_PACKETS].size
            if size >= _BATCH_VALUES:
                yield owners, captures
                owners, captures, size = [], [], 0
        if owners:
            yield owners, captures


def _joined(arrays: Sequence[Numbers]) -> Numbers:
    if len(arrays) == 1:
        return arrays[0]
    return np.concatenate(arrays if all(map(np.iscomplexobj, arrays)) else [np.abs(array) for array in arrays])


def _parts(packets: Packets) -> Iterator[tuple[Part, Floats]]:
    binning, spectrum, pooling = _transforms(packets.band)
    # The square root evens out the noise, which grows with the amplitude.
    yield "amplitude", np.sqrt(_times(packets.mean(packets.amplitudes), binning))
    # How fast the amplitude ripples tells how late the echoes are, and the fastest ripple is the noise, so it tells
    # how weak the signal was. Both change over metres, where the amplitude itself changes over centimetres.
    ripple = (_times(packets.amplitudes, spectrum) ** 2).mean(1)
    yield "ripple", np.log(packets.mean(ripple) @ pooling + _RIPPLE_FLOOR)
    if packets.values.dtype.kind != "c":
        return
    response = _times(_aligned(packets), binning)
    yield "phase", _real(packets.mean(response * unit(response.sum(2, keepdims=True)).conj()))
    yield "echoes", np.log(packets.mean(np.abs(np.fft.ifft(response)) ** 2) + _ECHO_FLOOR)
    if response.shape[1] > 1:
        # Between its antennas, a transmitter adds half turns whenever it restarts, and an Intel 5300 adds quarter
        # turns to every packet. The second and fourth power cancel them.
        products = between_links(response)
        strength, doubled = np.sqrt(np.abs(products)), unit(products) ** 2
        yield "half turns", _real(packets.mean(strength * doubled))
        yield "quarter turns", _real(packets.mean(strength * doubled * doubled))


def _aligned(packets: Packets) -> Numbers:
    """Without the timing offset τ, which turns subcarrier k by 2πkτ: τ is the mean turn between neighbours."""
    tones, values = packets.band.tones, packets.values
    steps = (values[:, :, 1:] * values[:, :, :-1].conj()).sum(1)[:, np.diff(tones) == 1].sum(1)
    turns = np.angle(steps)[:, None, None] * (tones - tones[-1] / 2).astype(np.float32)
    return values * (np.cos(turns) - 1j * np.sin(turns))  # type: ignore[no-any-return]


def _times(values: Numbers, matrix: Floats) -> Numbers:
    """A product along the last axis, as one call to BLAS."""
    return (values.reshape(-1, len(matrix)) @ matrix).reshape(*values.shape[:-1], -1)


def _real(values: Numbers) -> Floats:
    return np.concatenate([values.real, values.imag], axis=1)


@lru_cache(maxsize=64)
def _transforms(band: Band) -> tuple[Floats, Floats, Floats]:
    """Subcarriers → bins, subcarriers → cosine and sine of each rate of ripple, and their squares → bins."""
    points = BINS * max(2, -(-(band.tones[-1] + 1) // BINS))
    places = np.interp(np.linspace(0, band.tones[-1], points), band.tones, np.arange(len(band.tones)))
    below, share = places.astype(int), (places % 1)[:, None]
    above = np.minimum(below + 1, len(band.tones) - 1)

    def from_subcarriers(on_even_grid: Floats) -> Floats:
        matrix = np.zeros((len(band.tones), on_even_grid.shape[1]), np.float32)
        np.add.at(matrix, below, (1 - share) * on_even_grid)
        np.add.at(matrix, above, share * on_even_grid)
        return matrix

    binning = np.repeat(np.eye(BINS), points // BINS, axis=0) * BINS / points
    rates = np.arange(1, 2 * BINS + 1) * min(1, len(band.tones) / (4 * BINS))
    angles = 2 * np.pi * np.outer(np.arange(points) / points, rates)
    waves = np.hanning(points)[:, None] * np.hstack([np.cos(angles), np.sin(angles)]) / points
    waves -= waves.mean(0)
    # Slow ripples keep a bin each. The fast ones are all noise, and share the last bins.
    bins = np.minimum(np.arange(2 * BINS), BINS * 3 // 4 + np.maximum(np.arange(2 * BINS) - BINS * 3 // 4, 0) // 5)
    pooling = np.tile(np.eye(BINS, dtype=np.float32)[bins], (2, 1))
    return from_subcarriers(binning), from_subcarriers(waves), pooling
