"""Averaging CSI for the fingerprint database."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from app.positioning.arrays import Floats, Numbers
from app.positioning.csi.packets import between_links, clean, unit
from app.positioning.observation import Channel
from hereabouts.wire.mean_csi import MeanCsi

_DECIMALS = 3
# Radios add quarter or half turns between their antennas, at random. A fourth power cancels both.
_QUARTER_TURNS = 4


def mean_csi(channels: Iterable[Channel]) -> list[MeanCsi]:
    """Raw CSI averages to noise, because gain and phase change with every packet. These two quantities do not."""
    captures: dict[tuple[str, int, int], list[Numbers]] = defaultdict(list)
    for channel in channels:
        _, links, subcarriers = channel.values.shape
        captures[channel.transmitter, links, subcarriers].append(channel.values)
    return [_mean(*key, captures[key]) for key in sorted(captures)]


def _mean(transmitter: str, links: int, subcarriers: int, captures: Sequence[Numbers]) -> MeanCsi:
    amplitude = np.zeros((links, subcarriers))
    turns = np.zeros((links - 1, subcarriers), np.complex128)
    has_phase = np.array([np.iscomplexobj(capture) for capture in captures])
    for _, packets in clean(captures):
        amplitude[:, packets.band.positions] = packets.mean(packets.amplitudes).mean(0)
        phasors = packets.mean(unit(between_links(packets.values)) ** _QUARTER_TURNS)
        turns[:, packets.band.positions] = phasors[has_phase[packets.captures]].sum(0)
    phase_deg = _rounded(np.angle(turns, deg=True) / _QUARTER_TURNS) if turns.any() else None
    return MeanCsi(transmitter, links, subcarriers, sum(map(len, captures)), _rounded(amplitude), phase_deg)


def _rounded(values: Floats) -> list[list[float]]:
    return [row.tolist() for row in values.round(_DECIMALS)]
