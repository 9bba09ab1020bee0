"""What a calibration tried and found. It is stored with the model and shown to the operator."""

from typing import Literal

from msgspec import Struct

# No address starts with it.
BEACON_MARK = "~"

TransmitterState = Literal["alive", "new", "gone", "moved", "travelling"]
Placing = Literal["listed", "sibling", "misplaced", "inferred"]


class Score(Struct, kw_only=True):
    """Horizontal errors on held-out reports, the newest weighing most. Reports that only name a zone have no metres."""

    count: int
    mean_m: float | None = None
    median_m: float | None = None
    p90_m: float | None = None
    floor_rate: float | None = None
    zone_rate: float | None = None
    zone_rates: dict[str, float] = {}  # the same for each zone
    quantiles_m: list[float] = []  # at 0%, 5%, … 100%


class Candidate(Struct, kw_only=True):
    """Something that was tried, and its share of the blend. One that was skipped has a note in place of a score."""

    name: str
    score: Score | None = None
    weight: float = 0.0
    seconds: float = 0.0
    note: str | None = None


class Transmitter(Struct, kw_only=True, omit_defaults=True):
    """A beacon's `id` is its address after a `~`. A new one's `twin` is the older one whose place it took."""

    id: str
    state: TransmitterState
    twin: str | None = None


class TransmitterPlace(Struct, kw_only=True, omit_defaults=True):
    """Where a model takes a transmitter or ranging anchor to hang.

    It is `listed` in the equipment, the `sibling` of the listed address `of`, or `inferred` from scans. A `misplaced`
    one is listed, but scans put it here: `off_m` from the list's place, or on another floor.
    """

    id: str
    how: Placing
    x: float | None = None
    y: float | None = None
    floor: int | None = None
    zone: str | None = None
    of: str | None = None
    off_m: float | None = None


class IgnoredDevice(Struct):
    """A device whose locations were left out, and why."""

    device: str
    reason: str


class PlaceError(Struct):
    """The mean held-out error in one cell."""

    x: float
    y: float
    floor: int
    error_m: float


class Basis(Struct, kw_only=True):
    """The reports on which `auto` last chose the methods, which a refit keeps with their scores and radius."""

    period: int
    located: int
    traits: list[str]  # the kinds of measurement, and whether most places had been revisited
    equipment_option: int = 0


class Record(Struct, kw_only=True):
    """How a model came to be. `method` names the winner, or the parts of a blend joined by "+"."""

    method: str
    held_out: Score | None = None
    candidates: list[Candidate] = []
    transmitters: list[Transmitter] = []
    equipment: list[TransmitterPlace] = []
    ignored_devices: list[IgnoredDevice] = []
    ignored_reports: int = 0
    place_errors: list[PlaceError] = []
    unknown_share: float = 0.0  # of a recent scan's readings, how many the model usually does not know
    notes: list[str] = []
    basis: Basis | None = None
    refitted: bool = False  # nothing was tried or held out: the scores are those of its `basis`
