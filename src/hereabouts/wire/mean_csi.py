"""The mean CSI of a cell."""

import msgspec


class MeanCsi(msgspec.Struct, omit_defaults=True):
    """One transmitter's packets of one shape. Subcarriers keep their order, and those without signal are 0."""

    transmitter: str
    links: int
    subcarriers: int
    packets: int
    amplitude: list[list[float]]  # links × subcarriers, after scaling each packet to a mean power of 1
    phase_deg: list[list[float]] | None = None  # of each link against the one before, modulo 90: -45 to 45
