"""The fingerprint database."""

from typing import Annotated

from msgspec import Meta, Struct

from hereabouts.wire.fields import Time
from hereabouts.wire.mean_csi import MeanCsi


class Fingerprint(Struct):
    """The mean of the `reports` of a cell's latest period. Signal strengths are in dBm, by transmitter."""

    reports: int
    wifi: dict[str, float]
    ble: dict[str, float]
    csi: list[MeanCsi]


class Cell(Struct, omit_defaults=True, kw_only=True):
    """A square of the grid, at the mean place of its reports, or a zone that is known only by name."""

    x: float | None = None
    y: float | None = None
    floor: int | None = None
    zone: str | None = None
    reports: int
    updated: Annotated[Time, Meta(description="When the newest report in its fingerprint was measured.")]
    fingerprint: Fingerprint | None = None
