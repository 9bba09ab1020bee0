"""Hysteresis between zones: a device on an edge stays in one zone, and one that has clearly moved changes at once."""

import math

from msgspec import Struct

from app.positioning.arrays import Floats
from app.positioning.cells import Cells
from app.positioning.zones import Zones
from hereabouts.wire.positions import Position

# This many scans in a row outside the zone change it, however narrowly. On an edge that is one chance in a million.
PATIENCE = 20.0
# A scan this many radii beyond the edge is rarely noise. Each radius more counts as this many further scans.
CLEAR_MARGIN, SCANS_PER_RADIUS = 0.75, 24.0
# Errors have long tails, so short of this many radii one scan counts as at most this many, and cannot decide alone.
CERTAIN_MARGIN, MOST_SCANS = 2.5, 10.0
# Each false alarm shows that the device is near an edge, and raises the clear margin by this much, up to a limit.
WARINESS_STEP, MAX_WARINESS = 0.25, 1.25
# What is left of that after a scan.
WARINESS_KEPT = 0.98
# It is wary of no more zones than meet at a corner.
MAX_BESIDE = 4
# A scan that was long in coming counts as one for each so many seconds, up to a limit.
SLOW_S, MOST_SLOW_SCANS = 12.0, 2.5
# After this long a clear one decides alone, but the next must then be clearer by this.
SELDOM_S, SELDOM_WARINESS_STEP = 120.0, 0.5
# Another floor is infinitely far, which times a trust of 0 would be no number.
MAX_MARGIN = 100.0
# Between named zones, odds of 20 to 1 count as one radius past the edge. Greater odds are seldom earned.
ODDS_PER_RADIUS, MAX_NAMED_MARGIN = 20.0, 1.4


class ZoneState(Struct, array_like=True, frozen=True, gc=False):
    zone: str | None
    doubt: float = 0.0  # in scans
    wariness: float = 0.0  # in radii, towards the zones `beside`
    beside: tuple[str | None, ...] = ()  # those that it has lately seemed to be in, by mistake
    rival: str | None = None  # the one that the doubt is for


def steady_zone(state: ZoneState, seen: str | None, margin: float, weight: float, elapsed_s: float) -> ZoneState:
    """`seen` is the latest answer's zone, and `margin` how far past the edge it lay, in radii of its error.

    `weight` is 1 for a new and ordinary scan, and less for one that says less.
    """
    wariness = state.wariness * WARINESS_KEPT**weight
    if seen == state.zone:
        if not state.doubt:
            return ZoneState(seen, 0.0, wariness, state.beside if wariness > WARINESS_STEP / 4 else ())
        return ZoneState(seen, 0.0, min(wariness + WARINESS_STEP, MAX_WARINESS), _with(state.beside, state.rival))
    # Wavering at one edge says nothing against a zone that lies elsewhere.
    wary = wariness if seen in state.beside else 0.0
    if elapsed_s > SELDOM_S and margin >= CLEAR_MARGIN + wary:
        return ZoneState(seen, 0.0, min(wary + SELDOM_WARINESS_STEP, MAX_WARINESS), _with(state.beside, state.zone))
    further = SCANS_PER_RADIUS * max(margin - CLEAR_MARGIN - wary, 0)
    further = further if margin >= CERTAIN_MARGIN + wary else min(further, MOST_SCANS)
    doubt = state.doubt + weight * min(max(elapsed_s / SLOW_S, 1), MOST_SLOW_SCANS) + further
    if doubt >= PATIENCE:
        return ZoneState(seen, 0.0, wary, _with(state.beside, state.zone))
    return ZoneState(state.zone, doubt, wariness, state.beside, seen)


def _with(zones: tuple[str | None, ...], zone: str | None) -> tuple[str | None, ...]:
    return (*(each for each in zones if each != zone), zone)[-MAX_BESIDE:]


def zone_of(position: Position, zones: Zones) -> str | None:
    if position.x is None or position.y is None or position.floor is None:
        return position.zone
    return zones.at(position.x, position.y, position.floor)


def margin_past(current: str | None, position: Position, zones: Zones, cells: Cells, probabilities: Floats) -> float:
    """How clearly `position` lies in its own zone and not in `current`, in radii."""
    seen = position.zone
    if position.x is None or position.y is None or position.floor is None or (current and current in cells.zone):
        placed = probabilities[: cells.layer_starts[-1]].sum()
        new, old = (
            float(probabilities[cells.zone.index(name)] if name and name in cells.zone else placed) + 1e-12
            for name in (seen, current)
        )
        return min(math.log(new / old, ODDS_PER_RADIUS), MAX_NAMED_MARGIN)
    where = position.x, position.y, position.floor
    beyond_m = -zones.depth_m(current, *where) if current else -math.inf
    if beyond_m < 0 and seen:
        # It has left no zone, but has entered one that may lie within another.
        beyond_m = zones.depth_m(seen, *where)
    return max(-MAX_MARGIN, min(beyond_m / max(position.accuracy_m or 0.0, 1e-3), MAX_MARGIN))
