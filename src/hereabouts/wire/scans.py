"""Scans and their readings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hereabouts.wire.fields import MAX_CSI_ENTRIES, MAX_DISTANCE_M, MAX_READINGS, Dbm, Distance

CaptureFormat = Literal["nexmon", "intel5300", "atheros", "esp32", "feitcsi"]
CsiArray = Annotated[list[list[list[float]]], Meta(description="Packets × antenna links × subcarriers.")]
Age = Annotated[float, Meta(ge=0, le=1e15, description="How long before the scan this was last heard.")]


class WifiReading(Struct, omit_defaults=True, gc=False):
    """One access point's signal strength in dBm. A reading of 0 or 127, which mean "unknown", is dropped."""

    bssid: str
    rssi: Dbm
    frequency: Annotated[int, Meta(ge=0, le=100_000, description="In MHz.")] | None = None
    ssid: Annotated[str, Meta(max_length=128)] | None = None
    age_ms: Age | None = None


class BleReading(Struct, omit_defaults=True, gc=False):
    """One Bluetooth beacon's signal strength in dBm. A reading of 0 or 127, which mean "unknown", is dropped."""

    id: str
    rssi: Dbm
    age_ms: Age | None = None


class RangeReading(Struct, omit_defaults=True, gc=False):
    """The measured distance to an access point or anchor, by Wi-Fi RTT or UWB. It may be negative."""

    id: str
    distance_m: Distance
    accuracy_m: (
        Annotated[float, Meta(ge=0, le=MAX_DISTANCE_M, description="A standard deviation. 0 means unknown.")] | None
    ) = None
    age_ms: Age | None = None


class CsiEntry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Channel state information, as `real` and `imag`, as linear `amplitude`, or as a capture tool's own `data`."""

    bssid: str | None = None
    real: CsiArray | None = None
    imag: CsiArray | None = None
    amplitude: CsiArray | None = None
    format: CaptureFormat | None = None
    data: bytes | None = None
    rssi: Dbm | list[Dbm] | None = None


class Scan(Struct, omit_defaults=True, kw_only=True):
    """The readings of one sweep of a device's radios. It cannot be empty."""

    wifi: Annotated[list[WifiReading], Meta(max_length=MAX_READINGS)] = []
    ble: Annotated[list[BleReading], Meta(max_length=MAX_READINGS)] = []
    csi: Annotated[list[CsiEntry], Meta(max_length=MAX_CSI_ENTRIES)] = []
    ranges: Annotated[list[RangeReading], Meta(max_length=MAX_READINGS)] = []
