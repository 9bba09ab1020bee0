"""Puts the sightings of one tag on one clock, whatever its receivers' clocks say.

The server's clock cannot be that one, since a log may be replayed at any speed and from any year. So the tag's clock is
that of the receiver which is furthest ahead. One that keeps the same distance behind it, while both advance, has its
offset added from then on. So has one that is behind it and runs with the server's clock, which no fast replay does.
A tag that is heard live follows no receiver into the future. How far the tag's clock is from the true time is learned
apart, and moves no sighting.
"""

import math

from msgspec import Struct

from app.positioning.sightings.heard import Delivery
from app.positioning.sightings.windows import LONGEST_HOLD_S, USUAL_LATENESS_S

# Clocks that agree within this are left alone. The window treats the rest as lateness.
TOLERANCE_S = 2.0
# A clock that has kept its distance from the server's for this long belongs to no replay.
STEADY_FOR_S = 10.0
# A clock that stands still, or runs twice as fast, cannot keep its distance from the server's for this long.
RUNNING_FOR_S = 2 * TOLERANCE_S
# A leap this far into the future is no pause in a log.
FAR_AHEAD_S = 600.0
_MAX_RECEIVERS = 256


class ReceiverClock(Struct, array_like=True, gc=False):
    newest_s: float  # by its own clock
    lead_s: float  # the tag's clock when that came
    offset_s: float = 0.0
    was_behind: bool = False
    lag_s: float = math.inf  # behind the server's clock
    lag_since_s: float = math.inf

    def note_lag(self, own_s: float, arrived_s: float) -> None:
        if not self._keeps_lag(own_s, arrived_s):
            self.lag_s, self.lag_since_s = arrived_s - own_s, arrived_s

    def runs_with_server(self, own_s: float, arrived_s: float) -> bool:
        return self._keeps_lag(own_s, arrived_s) and arrived_s - self.lag_since_s >= RUNNING_FOR_S

    def _keeps_lag(self, own_s: float, arrived_s: float) -> bool:
        return abs(arrived_s - own_s - self.lag_s) < TOLERANCE_S


class Clock(Struct, array_like=True, gc=False):
    time_s: float = -math.inf
    since_s: float = -math.inf  # the start of the unbroken run that ends at `time_s`
    arrived_s: float = -math.inf  # when `time_s` last advanced, by the server's clock
    error_s: float = 0.0  # added to a time on this clock, it gives the true one
    steady_lag_s: float = 0.0
    steady_since_s: float = math.inf
    receivers: dict[str, ReceiverClock] = {}
    leader: str = ""  # the receiver that `time_s` is from

    def align(self, delivery: Delivery) -> bool:
        """Corrects the delivery's times in place. True if it is from an earlier log, with which time starts anew."""
        arrived_s, before_s, newest = delivery.arrived_s, self.time_s, dict[str, float]()
        for each in delivery.heard:
            if each.time_s > newest.get(each.receiver, -math.inf):
                newest[each.receiver] = each.time_s
        offsets = {name: self._offset_s(name, own_s, delivery) for name, own_s in newest.items()}
        lead_s, leader = _lead(newest, offsets)
        restarted = lead_s < self.since_s - LONGEST_HOLD_S and self._gives_way(newest, arrived_s)
        for name, own_s in newest.items():
            if not restarted and self._is_left_behind(name, own_s, offsets[name], arrived_s):
                offsets[name] = self._run_on_s(arrived_s) - own_s
                lead_s, leader = _lead(newest, offsets)
        if restarted or lead_s > self.time_s + LONGEST_HOLD_S:
            self.since_s, self.error_s = lead_s, 0.0
            if restarted:
                self.time_s, before_s, self.receivers = -math.inf, -math.inf, {}
        slack_s = TOLERANCE_S + min(max(arrived_s - self.arrived_s, 0), LONGEST_HOLD_S)
        if lead_s > self.time_s:
            self.time_s, self.arrived_s, self.leader = lead_s, arrived_s, leader
            self._compare_with_server(arrived_s)
        for name, own_s in newest.items():
            # In a log that is in order, a receiver is only behind because it has not heard the tag lately.
            behind = self.time_s - own_s - offsets[name] > TOLERANCE_S and any(
                each.time_s + offsets[name] < before_s for each in delivery.heard if each.receiver == name
            )
            offsets[name] = self._learn(name, own_s, offsets[name], behind, slack_s)
            self.receivers[name].note_lag(own_s, arrived_s)
            if abs(arrived_s - own_s) <= TOLERANCE_S and own_s + offsets[name] >= self.time_s - TOLERANCE_S:
                self.error_s = -offsets[name]
        if any(offsets.values()):
            for each in delivery.heard:
                each.time_s += offsets[each.receiver]
        return restarted

    def _offset_s(self, name: str, own_s: float, delivery: Delivery) -> float:
        known, arrived_s = self.receivers.get(name), delivery.arrived_s
        offset_s = known.offset_s if known else 0.0
        if offset_s:
            expected_s = self._run_on_s(arrived_s)
            if abs(own_s - expected_s) < abs(own_s + offset_s - expected_s) / 2:
                offset_s = 0.0  # its clock has been set
            elif self._is_live(arrived_s):  # nothing is heard after it arrives, which also follows a clock that gains
                offset_s = min(offset_s, max(arrived_s - self.error_s, self.time_s) - own_s)
        if own_s > arrived_s + TOLERANCE_S and self._is_live(arrived_s) and self._is_steady():
            now_s = max(arrived_s - self.error_s, self.time_s)
            if own_s + offset_s > now_s + TOLERANCE_S:
                return now_s - own_s
        if own_s + offset_s > (far_s := max(arrived_s, self.time_s) + FAR_AHEAD_S) and all(
            each.time_s + offset_s > far_s for each in delivery.heard if each.receiver == name
        ):
            return arrived_s - self.error_s - own_s
        return offset_s

    def _is_left_behind(self, name: str, own_s: float, offset_s: float, arrived_s: float) -> bool:
        """It hears the tag now, yet is late: the tag's clock has leapt, or its own has stepped back."""
        if (late_s := self.time_s - own_s - offset_s) <= RUNNING_FOR_S:
            return False
        if late_s > USUAL_LATENESS_S and abs(arrived_s - own_s) <= TOLERANCE_S:
            return True
        return name in self.receivers and self.receivers[name].runs_with_server(own_s, arrived_s)

    def _run_on_s(self, now_s: float) -> float:
        """What the tag's clock would say, had it run with the server's since it last advanced."""
        return self.time_s + max(now_s - self.arrived_s, 0)

    def _learn(self, name: str, own_s: float, offset_s: float, behind: bool, slack_s: float) -> float:
        if (known := self.receivers.get(name)) is None:
            if len(self.receivers) >= _MAX_RECEIVERS:
                del self.receivers[min(self.receivers, key=lambda each: self.receivers[each].lead_s)]
            self.receivers[name] = ReceiverClock(own_s, self.time_s, offset_s, behind)
            return offset_s
        own_step_s, step_s = own_s - known.newest_s, self.time_s - known.lead_s
        if behind and -LONGEST_HOLD_S < own_step_s <= 0:
            return offset_s  # a repeat, or one that was overtaken
        if behind and known.was_behind and own_step_s > 0 and step_s > 0 and abs(own_step_s - step_s) <= slack_s:
            gap_s, leader, behind = self.time_s - own_s - offset_s, self.receivers.get(self.leader), False
            if leader and leader.offset_s > 0 and gap_s < USUAL_LATENESS_S:
                # It was moved too far. To move the others after it would push the clock on without end.
                leader.offset_s = max(leader.offset_s - gap_s, 0.0)
            else:
                offset_s += gap_s
        known.newest_s, known.lead_s, known.offset_s, known.was_behind = own_s, self.time_s, offset_s, behind
        return offset_s

    def _compare_with_server(self, arrived_s: float) -> None:
        lag_s = arrived_s - self.time_s
        if abs(lag_s - self.steady_lag_s) > TOLERANCE_S or arrived_s < self.steady_since_s:
            self.steady_lag_s, self.steady_since_s = lag_s, arrived_s
        elif self._is_steady() and abs(lag_s - self.error_s) > TOLERANCE_S:
            self.error_s = lag_s if abs(lag_s) > TOLERANCE_S else 0.0
        if self.error_s > 0:
            self.error_s = max(min(self.error_s, lag_s), 0.0)

    def _is_steady(self) -> bool:
        return self.arrived_s - self.steady_since_s >= STEADY_FOR_S

    def _is_live(self, now_s: float) -> bool:
        return now_s - self.arrived_s <= LONGEST_HOLD_S and (
            abs(self.arrived_s - self.time_s - self.error_s) <= STEADY_FOR_S
        )

    def _gives_way(self, newest: dict[str, float], now_s: float) -> bool:
        """An old log does not move a tag that is being heard, and neither does one receiver with an odd clock."""
        if now_s - self.arrived_s > LONGEST_HOLD_S:
            return True
        known = filter(None, map(self.receivers.get, newest))
        return not self._is_live(now_s) and any(each.newest_s + each.offset_s >= self.since_s for each in known)


def _lead(newest: dict[str, float], offsets: dict[str, float]) -> tuple[float, str]:
    return max([(own_s + offsets[name], name) for name, own_s in newest.items()])
