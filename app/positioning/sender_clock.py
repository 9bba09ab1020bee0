"""When a device's scans were taken, by our clock. Its own may be wrong, and what it sends may have waited.

A scan's *lag* is its arrival less the time that it claims: the clock's error plus the wait. One lag cannot tell the
two apart. But a queue is sent faster than it was filled, so a lag that holds steady is the clock's. Where the
evidence allows several answers, the result is the span that covers them all.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

# A clock that agrees with ours within this is left alone.
TOLERANCE_S = 2.0
# A lag that stays within the first for as long as the second is steady. Some apps give only whole seconds.
_JITTER_S, _STEADY_FOR_S = 1.0, 2.0
# Once the clock has shown another error for this long, the earlier one is no longer considered.
_OUTDATED_AFTER_S = 120.0
# Requests that follow each other this closely are a burst.
_BURST_GAP_S = 0.25
# A burst that goes on for longer is a fast radio's stream, and no queue.
_LONGEST_QUEUE_S = 15.0
# Stands for "before anything that we know of", since JSON has no infinity.
_LONG_AGO_S = 0.0


class Span(NamedTuple):
    earliest_s: float
    latest_s: float


class _Error(Struct, array_like=True):
    lag_s: float
    seen_s: float


class SenderClock(Struct, omit_defaults=True):
    """What the requests of one device, with one key, have shown."""

    errors: list[_Error] = []  # those that the clock is known to have had lately
    steady: _Error | None = None  # the lag of the latest requests, and when it began
    # Until an error is known, these give a guess.
    least_lag_s: float | None = None
    states_sending: bool = False
    sends_queue: bool = False
    # The latest burst, and the request before it.
    arrived_s: float = _LONG_AGO_S
    burst_began_s: float = _LONG_AGO_S
    silent_since_s: float = _LONG_AGO_S
    burst_scans: int = 0

    def note(self, arrived_s: float, scans: int, claimed_s: Collection[float], sent_s: float | None) -> None:
        """A request with so many `scans`. `sent_s` is what the device's clock showed as it left, if it says so."""
        gap_s = arrived_s - self.arrived_s
        if gap_s > _BURST_GAP_S:
            self.silent_since_s, self.burst_began_s, self.burst_scans = self.arrived_s, arrived_s, 0
        self.arrived_s, self.burst_scans = max(self.arrived_s, arrived_s), self.burst_scans + scans
        if sent_s is not None:
            self.states_sending = True
            self._note_lag(arrived_s - sent_s, gap_s, waited=False)
        elif claimed_s:
            self._note_lag(arrived_s - max(claimed_s), gap_s, waited=min(claimed_s) < max(claimed_s))

    @property
    def is_catching_up(self) -> bool:
        """The latest burst may hold scans from any moment of the silence before it."""
        silence_s = self.burst_began_s - self.silent_since_s
        return self.burst_scans > 1 and self.arrived_s - self.burst_began_s < min(silence_s, _LONGEST_QUEUE_S)

    def taken(self, claimed_s: float, arrived_s: float, may_be_live: bool) -> Span:
        """`may_be_live` says that it came during a survey, where a slow clock would put it at another place."""
        least_s, most_s = self._error_range(arrived_s - claimed_s, may_be_live)
        return Span(min(claimed_s + least_s, arrived_s), min(claimed_s + most_s, arrived_s))

    def _error_range(self, lag_s: float, may_be_live: bool) -> tuple[float, float]:
        if self.errors:
            # No scan is taken after it arrives.
            possible = [each.lag_s for each in self.errors if each.lag_s <= lag_s + TOLERANCE_S]
            return (min(possible), max(possible)) if possible else (-math.inf, lag_s)
        least_s = lag_s if self.least_lag_s is None else self.least_lag_s
        if self.states_sending:
            return least_s, least_s
        if least_s < 0:
            return -math.inf, least_s
        return 0.0, least_s if may_be_live and not self.sends_queue else 0.0

    def _note_lag(self, lag_s: float, gap_s: float, waited: bool) -> None:
        if self.least_lag_s is None:
            self.sends_queue = waited
        elif self.least_lag_s - lag_s > max(gap_s, _BURST_GAP_S):
            self.sends_queue = True
        elif gap_s > _BURST_GAP_S:
            self.sends_queue = False
        self.least_lag_s = lag_s if self.least_lag_s is None else min(self.least_lag_s, lag_s)
        if waited or self.steady is None or abs(lag_s - self.steady.lag_s) > _JITTER_S:
            self.steady = None if waited else _Error(lag_s, self.arrived_s)
        if abs(lag_s) <= TOLERANCE_S:
            self._believe(0.0)
        elif self.steady and self.arrived_s - self.steady.seen_s >= _STEADY_FOR_S:
            self._believe(min(lag_s, self.steady.lag_s))

    def _believe(self, lag_s: float) -> None:
        recent = [each for each in self.errors if self.arrived_s - each.seen_s < _OUTDATED_AFTER_S]
        same = [each for each in recent if abs(each.lag_s - lag_s) <= TOLERANCE_S]
        # The network only ever adds to a lag.
        least_s = min([lag_s, *(each.lag_s for each in same)]) if lag_s else 0.0
        self.errors = [*(each for each in recent if each not in same), _Error(least_s, self.arrived_s)]
