"""How well a site's model still fits the building."""

from typing import Annotated

from msgspec import Meta, Struct

from hereabouts.wire.fields import Time
from hereabouts.wire.receivers import ReceiverInfo
from hereabouts.wire.records import Transmitter, TransmitterPlace

MqttFaults = Annotated[list[str], Meta(description="What is wrong between the MQTT broker and the answering process.")]


class SignalTotals(Struct):
    """Sums over scans, from which no scan or place can be recovered."""

    scans: float = 0.0
    heard: float = 0.0
    known: float = 0.0
    expected: float = 0.0
    contradicted: float = 0.0


class Signs(Struct, kw_only=True):
    """How recent scans differ from what the model learned."""

    scans: int
    unknown_share: Annotated[float, Meta(description="Of the readings, how many the model does not know.")]
    missing_share: Annotated[float, Meta(description="Of the readings that it expects, how many are not there.")]
    error_m: Annotated[float | None, Meta(description="The median error on reports that it has not seen.")] = None
    contradicted_share: Annotated[
        float, Meta(description="Of the scans, how many hear a transmitter loudly that belongs elsewhere.")
    ] = 0.0


class Drift(Struct, kw_only=True):
    """`reasons` is empty while the model fits."""

    reasons: list[str] = []
    reports: Signs | None = None
    locates: Signs | None = None


class WantedReport(Struct, omit_defaults=True, kw_only=True):
    """A place at which a fresh report would help."""

    x: float | None = None
    y: float | None = None
    floor: int | None = None
    zone: str | None = None
    reason: str


class HeldReports(Struct, kw_only=True):
    """Reports of one source that calibrations leave out, until an admin accepts or deletes them."""

    key: Annotated[str, Meta(description="The id of the key that sent them. Empty if that was not recorded.")]
    key_name: str | None
    device: str | None
    reports: int
    since: Time
    until: Time
    reason: str


class SiteHealth(Struct, kw_only=True):
    model: int | None
    calibrated: Time | None
    new_reports: int
    drifting: bool
    advice: str
    needs_care: Annotated[bool, Meta(description="The advice is a warning.")] = False
    drift: Drift
    transmitters: list[Transmitter]
    survey_next: list[WantedReport]
    held_back: list[HeldReports] = []
    equipment: Annotated[int, Meta(description="How many entries are listed.")] = 0
    equipment_is_new: Annotated[bool, Meta(description="It has changed since the last calibration.")] = False
    misplaced: Annotated[list[TransmitterPlace], Meta(description="Listed equipment, where scans put it instead.")] = []
    receivers: Annotated[list[ReceiverInfo], Meta(description="Those that have a warning.")] = []
    malformed: Annotated[dict[str, int], Meta(description="Receivers' unreadable messages, by format.")] = {}
    mqtt_faults: MqttFaults = []


class Readiness(Struct, omit_defaults=True):
    """Reports can be stored. `tracking` is false while Redis is away, and locates then use single scans."""

    tracking: bool
    mqtt_faults: MqttFaults = []
