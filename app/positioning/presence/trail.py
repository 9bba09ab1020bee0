"""What history keeps of a device's positions: one mark for as long as it stands still."""

import math

from msgspec import Struct

from app.positioning.tracking.filtering import Sample
from app.positioning.walks.plane import VARIANCE_PER_SQUARED_RADIUS
from hereabouts.wire.positions import Position

# A device stands still while the tracker keeps it within this share of its radius from where the mark began.
STILL_RADII = 0.5
LEAST_MARK_MS, LONGEST_MARK_MS = 1_000, 900_000
# Marks are stored in runs. A query for a time need look no further ahead than the longest run.
RUN_MARKS, LONGEST_RUN_MS = 32, 3_600_000


class Mark(Struct, array_like=True, gc=False):
    """The mean of some scans' own answers, which unlike the tracker's do not lag. Whole numbers pack small."""

    start_ms: int
    span_ms: int
    resumes: bool  # the device was away before it
    in_zone: bool  # its visit tells in which
    floor: int | None
    scans: int = 0  # none in a zone that is only a name
    x_mm: int = 0
    y_mm: int = 0
    scan_radius_mm: int = 0
    radius_mm: int = 0  # the tracker's

    @property
    def end_ms(self) -> int:
        return self.start_ms + self.span_ms

    def add(self, sample: Sample, radius_m: float) -> None:
        self.scans += 1

        def mean(before_mm: int, metres: float) -> int:
            return round(before_mm + (1_000 * metres - before_mm) / self.scans)

        self.x_mm, self.y_mm = mean(self.x_mm, sample.place.real), mean(self.y_mm, sample.place.imag)
        self.scan_radius_mm = mean(self.scan_radius_mm, math.sqrt(sample.variance / VARIANCE_PER_SQUARED_RADIUS))
        self.radius_mm = mean(self.radius_mm, radius_m)


class Trail(Struct, array_like=True):
    """A device's newest marks, which do not make a run yet."""

    marks: list[Mark] = []
    anchor: tuple[float, float] | None = None  # where the tracker had it when the last mark began

    def extend(
        self, time_s: float, position: Position, sample: Sample | None, turns: bool, resumes: bool
    ) -> list[Mark]:
        """Gives the run that this completes, if any. It `turns` where its zone or floor changes."""
        time_ms, run = round(1_000 * time_s), []
        place = None if sample is None or position.x is None or position.y is None else (position.x, position.y)
        if turns or resumes or not self._stands_still(time_ms, place, position.accuracy_m or 0.0):
            starts_ms = [time_ms, *(mark.start_ms for mark in self.marks)]
            if len(self.marks) >= RUN_MARKS or max(starts_ms) - min(starts_ms) > LONGEST_RUN_MS - LONGEST_MARK_MS:
                run = self.close()
            self.marks.append(Mark(time_ms, 0, resumes, bool(position.zone), position.floor))
            self.anchor = place
        mark = self.marks[-1]
        mark.span_ms = max(mark.span_ms, time_ms - mark.start_ms)
        if sample and place:
            mark.add(sample, position.accuracy_m or 0.0)
        return run

    def close(self) -> list[Mark]:
        run, self.marks, self.anchor = self.marks, [], None
        return run

    def _stands_still(self, time_ms: int, place: tuple[float, float] | None, radius_m: float) -> bool:
        if not self.marks or not 0 <= (span_ms := time_ms - self.marks[-1].start_ms) <= LONGEST_MARK_MS:
            return False
        if place is None or self.anchor is None:
            return place == self.anchor
        return span_ms < LEAST_MARK_MS or math.dist(place, self.anchor) <= STILL_RADII * radius_m
