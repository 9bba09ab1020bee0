"""Cuts a tag's sightings into scans, one for each second of their own clock in which there is news.

A scan has each receiver's mean power over the last second in which that receiver heard the tag. The level is held for
as long as the receiver's pace lets one expect no newer, so receivers that report at different paces share a scan.
"""

import math
import zlib
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple, Self

from msgspec import Struct

from app.positioning.sightings.heard import Heard
from hereabouts.wire.scans import BleReading, Scan, WifiReading

WINDOW_S = 1.0
# A level outlasts one lost message, and not two.
HELD_PACES = 2.5
# The slowest gateways report about once a minute. A longer gap is an absence.
SLOWEST_PACE_S = 120.0
LONGEST_HOLD_S = 150.0
# Any receiver may be this late. Gateways that collect for ten seconds are common.
USUAL_LATENESS_S = 15.0
# Sightings this close are of one advertisement, on its three channels.
_SAME_PACKET_S = 0.05
# A live tag is looked at about once a second. A little more than that is still one scan.
_ONE_SWEEP_S = 1.5
# Times that are a whole second apart must not fall into one.
_ROUNDING_S = 0.001
_FORGET_RECEIVER_S = 600.0
_MAX_SAMPLES = 100
_MAX_CSI_BYTES = 256 * 2**10
_TIME, _FIRST = attrgetter("time_s"), itemgetter(0)


class Sweep(NamedTuple):
    """What the receivers hear of a tag at one moment. Levels are in dBm, by receiver."""

    time_s: float
    wifi: dict[str, float]
    ble: dict[str, float]
    csi: list[tuple[str, bytes]]
    news: float  # the share of it that was in no earlier sweep
    since_s: dict[str, float]  # for each receiver, the first sighting that its level rests on
    whole: bool  # every receiver has had its turn, so one that is missing does not hear the tag

    def without(self, receivers: Collection[str]) -> Self:
        wifi, ble = ({name: each[name] for name in each if name not in receivers} for each in (self.wifi, self.ble))
        return self._replace(wifi=wifi, ble=ble, csi=[each for each in self.csi if each[0] not in receivers])

    def levels(self) -> Scan:
        wifi = [WifiReading(*each) for each in self.wifi.items()]
        return Scan(wifi=wifi, ble=[BleReading(*each) for each in self.ble.items()])


class Link(Struct, array_like=True, gc=False):
    """How one receiver hears the tag."""

    receiver: str
    is_wifi: bool
    counted_s: float  # when its newest sighting went into a scan, which for a late one is after its time
    samples: list[tuple[float, float | None, int]] = []  # of its last second: time, level and checksum of the CSI
    csi: list[tuple[float, bytes]] = []
    level: float | None = None
    pace_s: float = 0.0  # its usual longest gap, or 0 until there has been one
    long_gap_s: float = 0.0

    def note_gap(self, gap_s: float) -> None:
        """A long gap sets the pace when it comes for the second time, and short ones wear it down.

        So a gateway that scans in bursts has the pace of its pauses, and one absence of the tag changes nothing.
        """
        if gap_s <= SLOWEST_PACE_S:
            self.pace_s = max(self.pace_s - gap_s / 2, min(gap_s, self.long_gap_s or gap_s))
            self.long_gap_s = max(self.long_gap_s - gap_s / 2, gap_s)

    def average(self) -> None:
        self.samples.sort(key=_FIRST)
        start_s = self.samples[-1][0] - WINDOW_S + _ROUNDING_S
        self.samples = [each for each in self.samples[-_MAX_SAMPLES:] if each[0] > start_s]
        powers = [10 ** (level / 10) for _, level, _ in self.samples if level is not None]
        self.level = round(10 * math.log10(sum(powers) / len(powers)), 2) if powers else None
        if self.csi:
            self.csi = [each for each in self.csi if each[0] > start_s]
            size = sum(len(packed) for _, packed in self.csi)
            while size > _MAX_CSI_BYTES and len(self.csi) > 1:
                size -= len(self.csi.pop(0)[1])


class Window(Struct, array_like=True, gc=False):
    time_s: float = -math.inf  # of the last sweep
    links: dict[str, Link] = {}
    whole: bool = False

    def sweeps(self, heard: Sequence[Heard]) -> Iterator[Sweep]:
        """Seconds are counted back from the newest sighting, so that the last sweep is a full one."""
        if not heard:
            return
        ordered = sorted(heard, key=_TIME)
        newest_s = ordered[-1].time_s
        if (elapsed_s := newest_s - self.time_s) < _ONE_SWEEP_S:
            seconds = [ordered]
        else:
            # Late sightings join the first second that is new.
            most_s = elapsed_s - _ROUNDING_S
            by_age = groupby(ordered, lambda each: min(newest_s - each.time_s + _ROUNDING_S, most_s) // WINDOW_S)
            seconds = [list(second) for _, second in by_age]
        yield from filter(None, map(self.sweep, seconds))

    def sweep(self, ordered: Sequence[Heard]) -> Sweep | None:
        """None if every sighting is a repeat, or too late. Time never goes back: a late one counts as of now."""
        before_s, time_s = self.time_s, max(self.time_s, ordered[-1].time_s)
        if time_s - before_s > LONGEST_HOLD_S:
            self.whole = False
        links, new = self.links, dict[str, int]()
        for each in ordered:
            name, counted_s = "~" + each.receiver if each.is_wifi else each.receiver, max(each.time_s, before_s)
            link, sample = links.get(name), (each.time_s, each.rssi, zlib.crc32(each.csi) if each.csi else 0)
            if (late_s := time_s - each.time_s) > USUAL_LATENESS_S and late_s > self._hold_s(link):
                continue
            if link is None:
                link = links[name] = Link(each.receiver, each.is_wifi, counted_s)
            elif sample in link.samples or each.time_s <= link.samples[-1][0] - WINDOW_S + _ROUNDING_S:
                continue
            elif (gap_s := counted_s - link.counted_s) > _SAME_PACKET_S:
                link.note_gap(gap_s)
                link.counted_s = counted_s
                self.whole |= gap_s <= SLOWEST_PACE_S
            link.samples.append(sample)
            if each.csi:
                link.csi.append((each.time_s, each.csi))
            new[name] = new.get(name, 0) + 1
        if not new:
            return None
        self.time_s = time_s
        return self._levels(new)

    def _levels(self, new: dict[str, int]) -> Sweep:
        wifi: dict[str, float] = {}
        ble: dict[str, float] = {}
        csi: list[tuple[str, bytes]] = []
        held, news, since_s = 0, 0.0, {}
        for name, link in sorted(self.links.items()):
            if name in new:
                link.average()
                news += min(new[name] / len(link.samples), 1)
            elif (silent_s := self.time_s - link.counted_s) > self._hold_s(link):
                link.csi = []
                if silent_s > _FORGET_RECEIVER_S:
                    del self.links[name]
                continue
            held, since_s[link.receiver] = held + 1, link.samples[0][0]
            if link.level is not None:
                (wifi if link.is_wifi else ble)[link.receiver] = link.level
            if link.csi:
                csi += [(link.receiver, packed) for _, packed in link.csi]
        return Sweep(self.time_s, wifi, ble, csi, news / held, since_s, self.whole)

    def _hold_s(self, link: Link | None) -> float:
        """A receiver that has not shown its pace yet is taken to have the others'."""
        if not (pace_s := link and link.pace_s):
            known = sorted(each.pace_s for each in self.links.values() if each.pace_s)
            pace_s = known[len(known) // 2] if known else SLOWEST_PACE_S
        return min(max(HELD_PACES * pace_s, WINDOW_S), LONGEST_HOLD_S)
