"""What is remembered of a tag between two looks at it, and what its new sightings make of that."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct, field

from app.positioning.sightings.clocks import Clock
from app.positioning.sightings.heard import Delivery, Heard
from app.positioning.sightings.stays import Stay, Surveyed, second_of
from app.positioning.sightings.thinning import Thinning
from app.positioning.sightings.windows import Sweep, Window
from app.services.runtime.live.receivers import Rate
from app.storage.columns import moment
from hereabouts.wire.batches import NewBatch

# A second of a survey waits this long for other receivers' sightings.
SURVEY_WAIT_S = 1.8
# After such a pause, located sightings begin a new batch.
SURVEY_PAUSE_S = 600.0
_MAX_WAITING_SIGHTINGS = 10_000


class Timed(NamedTuple):
    sweep: Sweep
    error_s: float  # of the tag's clock
    restarts: bool  # it is the first of an earlier log, to which the tag's track does not lead

    @property
    def time(self) -> datetime:
        return moment(self.sweep.time_s + self.error_s)


class Survey(Struct, array_like=True):
    """The located sightings of one batch."""

    batch: NewBatch
    key_id: str
    last_arrived_s: float = 0.0
    seconds: dict[int, tuple[float, list[Heard]]] = {}  # with when the first sighting of each arrived
    stay: Stay = field(default_factory=Stay)

    @property
    def due_s(self) -> float | None:
        return min(first_s for first_s, _ in self.seconds.values()) + SURVEY_WAIT_S if self.seconds else None

    def add(self, located: Sequence[Heard], arrived_s: float) -> None:
        self.last_arrived_s = arrived_s
        for each in located:
            self.seconds.setdefault(second_of(each.time_s), (arrived_s, []))[1].append(each)

    def close(self, now_s: float) -> list[Surveyed]:
        """The scans of the seconds that have waited for long enough. Where very many wait, of the older half."""
        ready = {second for second, (first_s, _) in self.seconds.items() if now_s - first_s >= SURVEY_WAIT_S}
        if sum(len(heard) for _, heard in self.seconds.values()) > _MAX_WAITING_SIGHTINGS:
            ready.update(list(self.seconds)[: math.ceil(len(self.seconds) / 2)])
        return list(self.stay.scans([each for second in ready for each in self.seconds.pop(second)[1]]))


class TagMemory(Struct, array_like=True):
    clock: Clock = field(default_factory=Clock)
    window: Window = field(default_factory=Window)
    rate: Rate = field(default_factory=Rate)
    thinning: Thinning = field(default_factory=Thinning)
    survey: Survey | None = None

    def take(self, device: str, deliveries: Sequence[Delivery]) -> list[Timed]:
        sweeps: list[Timed] = []
        heard: list[Heard] = []
        error_s, restarts = self.clock.error_s, False
        for delivery in deliveries:
            if self.clock.align(delivery):
                sweeps += self._sweeps(heard, error_s, restarts)
                self.window, heard, restarts = Window(), [], True
            heard += delivery.heard
            error_s = self.clock.error_s
            if located := [each for each in delivery.heard if each.location]:
                self._survey_for(device, delivery).add(located, delivery.arrived_s)
        return [*sweeps, *self._sweeps(heard, error_s, restarts)]

    def _sweeps(self, heard: list[Heard], error_s: float, restarts: bool) -> Iterator[Timed]:
        before_s = self.window.time_s
        for sweep in self.window.sweeps(heard):
            yield Timed(sweep, error_s, restarts)
            restarts = False
        if heard and math.isfinite(before_s):
            self.rate.add(len(heard), self.window.time_s - before_s)

    def _survey_for(self, device: str, delivery: Delivery) -> Survey:
        survey = self.survey
        if survey is None or (delivery.arrived_s - survey.last_arrived_s > SURVEY_PAUSE_S and not survey.seconds):
            self.survey = survey = Survey(NewBatch.of("survey", device), delivery.key_id)
        return survey
