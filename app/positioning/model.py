"""The model that is served: scans in, probabilities over cells out, and positions from those."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import hypot
from statistics import fmean, median

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.beliefs import Beliefs, Radius
from app.positioning.blending import Encodings, Scores, blend, expert_scores, softmax
from app.positioning.cells import Cells
from app.positioning.csi.spots import Spots
from app.positioning.equipment.hardware import Hardware
from app.positioning.footprint import OUTSIDE_RADIUS_M, Footprint
from app.positioning.methods.parts import Expert
from app.positioning.observation import Observation, TransmitterId, TransmitterSet
from hereabouts.wire.positions import LikelyCell, Position

# Scans differ in length by themselves. One is doubted only below this share of the usual known readings.
FULL_TRUST_SHARE = 0.5
# Scans from one spot share most of their error, so n of them count as n to this power.
BURST_EXPONENT = 0.1
# A doubted scan's scores are scaled by its trust to this power: gently, as the rest of the map is no likelier.
DOUBT_EXPONENT = 0.15
# A scan with no more than this share of its readings from added transmitters is from a radio that misses them.
STRAY_SHARE = 0.15
_MILLIMETRES, _PROBABILITY_DIGITS = 3, 7


@dataclass(frozen=True, eq=False)
class Model:
    """It never changes, so any number of threads may use it."""

    cells: Cells
    cell_size_m: float
    period: int  # the highest `Survey.period` that it learned from
    experts: tuple[Expert, ...]
    fallbacks: tuple[Expert, ...]  # for the scans that none of the experts can read
    radius: Radius
    expected: Floats  # for each cell, how many known transmitters a scan there usually has
    known_share: float  # of a scan's transmitters, how many are usually known
    former: tuple[Expert, ...] = ()  # for scans of the hardware as it was, while a change of it is in doubt
    footprint: Footprint | None = None
    spots: Spots | None = None
    hardware: Hardware | None = None

    @cached_property
    def transmitters(self) -> frozenset[TransmitterId]:
        return known_to(self.experts + self.fallbacks + self.former, self.hardware)

    @cached_property
    def surveyed_cells(self) -> Cells:
        """Those that the experts score."""
        return self.cells.take(self.hardware.surveyed) if self.hardware else self.cells

    def hearing(self, scan: Observation) -> tuple[int, int]:
        """How many transmitters the scan has, and how many of those the model knows."""
        return len(scan.wifi_addresses()) + len(scan.ble), self._known.count_in(scan)

    def beliefs(self, bursts: Sequence[Sequence[Observation]]) -> Beliefs:
        """There is at least one burst, and each holds one or more scans from one spot."""
        beliefs = self._by_fingerprints(bursts) if self.experts else self._undecided(bursts)
        if self.hardware is None:
            return beliefs
        scans = [burst[0] if len(burst) == 1 else _merged(burst) for burst in bursts]
        return self.hardware.refine(beliefs, scans, self.radius)

    def _undecided(self, bursts: Sequence[Sequence[Observation]]) -> Beliefs:
        count, cells = len(bursts), len(self.expected)
        heard, known, _, trust = np.array([self._match(burst, 0, valid=False) for burst in bursts], np.float32).T
        nothing = [None] * count
        even = np.full((count, cells), 1 / cells, np.float32)
        return Beliefs(even, heard, known, known.copy(), trust, [False] * count, [0.0] * count, nothing, nothing)

    def _by_fingerprints(self, bursts: Sequence[Sequence[Observation]]) -> Beliefs:
        scans = list(chain.from_iterable(bursts))
        encoded = Encodings(scans)
        scores, valid = self._scores(encoded)
        if len(scans) > len(bursts):
            sizes = np.array([len(burst) for burst in bursts])
            starts = sizes.cumsum() - sizes
            speaking = np.add.reduceat(valid, starts, dtype=np.float32)
            valid, counts = speaking > 0, np.maximum(speaking, 1)[:, None]
            scores = np.add.reduceat(scores, starts) / counts
            # The mean of the scores is robust, and the score of the mean scan has less noise, so each gets half.
            # CSI cannot be averaged, and must keep its say.
            merged = self._scores(
                Encodings([Observation() if each.channels else each for each in map(_merged, bursts)])
            )
            scores = np.where(merged.valid[:, None], (scores + merged.logits) / 2, scores) * counts**BURST_EXPONENT
        # In plain Python, because one scan is the common case and NumPy takes a microsecond a call.
        likeliest = scores.argmax(axis=1)
        matches = list(map(self._match, bursts, self.expected[likeliest].tolist(), valid.tolist()))
        heard, known, expected, trust = np.array(matches, np.float32).T
        if min(match[-1] for match in matches) < 1:
            scores *= trust[:, None] ** DOUBT_EXPONENT
        probabilities, outside = softmax(scores), list(map(self._is_outside, bursts))
        base_m, nothing = self._bases_m(encoded, bursts, probabilities), [None] * len(bursts)
        contradicted = list(map(self._is_contradicted, bursts, likeliest.tolist()))
        return Beliefs(probabilities, heard, known, expected, trust, outside, base_m, nothing, nothing, contradicted)

    def positions(self, beliefs: Beliefs, top: int, version: int) -> list[Position | None]:
        """Each burst's answer, listing its `top` likeliest cells. None where the burst shares nothing with the map."""
        _, probabilities, places, spreads = self.cells.estimate(beliefs.probabilities)
        likeliest = _likeliest(probabilities, max(top, 1))
        shares = probabilities[np.arange(len(likeliest))[:, None], likeliest].round(_PROBABILITY_DIGITS)
        gain, reach_m = self.radius.gain, self.radius.reach_m
        described = self._described
        answers: list[Position | None] = []
        for (x, y), fix, base_m, spread_m, trust, outside, cells, cell_shares in zip(
            places.round(_MILLIMETRES).tolist(),
            beliefs.fixes,
            beliefs.base_m,
            spreads.tolist(),
            beliefs.trust.tolist(),
            beliefs.outside,
            likeliest.tolist(),
            shares.tolist(),
            strict=True,
        ):
            _, _, floor, zone = described[cells[0]]
            # A zone's name has no radius with which to say "none of these".
            if not trust or (outside and zone):
                answers.append(None)
                continue
            chosen = zip(cells[:top], cell_shares, strict=False)
            listed = [LikelyCell(share, *described[cell]) for cell, share in chosen if share]
            if zone is not None:
                answers.append(Position(zone=zone, cells=listed, model=version))
                continue
            if fix:
                x, y, accuracy_m = round(fix.x, _MILLIMETRES), round(fix.y, _MILLIMETRES), fix.accuracy_m
            else:
                accuracy_m = hypot(base_m, gain * spread_m, (1 - trust) * reach_m, outside * OUTSIDE_RADIUS_M)
            answers.append(
                Position(x=x, y=y, floor=floor, accuracy_m=round(accuracy_m, 2), cells=listed, model=version)
            )
        return answers

    def explain_miss(self, burst: Sequence[Observation]) -> str:
        heard, known = map(max, zip(*map(self.hearing, burst), strict=True))
        if not known and any(scan.ranges for scan in burst):
            return (
                "the model knows none of the scan's anchors: list them as equipment, "
                "or report ranges to them with a location, then calibrate with `auto`"
            )
        if not heard:
            return "the scan holds no usable reading: send Wi-Fi, Bluetooth, CSI or range measurements"
        if self._is_outside(burst):
            return (
                "the scan is from none of the surveyed places: report scans from here with their zone, then calibrate"
            )
        if known:
            return (
                "the model knows a transmitter of this scan, but not measurements of this kind, shape or faintness: "
                "report scans like it with their location, then calibrate"
            )
        return (
            f"none of the scan's {heard} transmitters is in this site's map: "
            "check that this is the right site, and list one as equipment or report scans from here with their location"
        )

    def _bases_m(
        self, encoded: Encodings, bursts: Sequence[Sequence[Observation]], probabilities: Floats
    ) -> Sequence[float]:
        if self.spots is None or not any(scan.channels for scan in encoded.scans):
            return [self.radius.base_m] * len(bursts)
        radii_m = self.spots.radii_m(encoded[self.spots.encoder], self.radius.base_m)
        by_burst = np.split(radii_m, np.cumsum([len(burst) for burst in bursts[:-1]], dtype=int))
        return [float(own.mean(axis=0) @ shares) for own, shares in zip(by_burst, probabilities, strict=True)]

    def _scores(self, encoded: Encodings) -> Scores:
        scans = encoded.scans
        first = blend(self.experts, expert_scores(self.experts, encoded, len(self.expected)))
        if self.former and (rows := [row for row, scan in enumerate(scans) if self._sounds_as_before(scan)]):
            earlier = expert_scores(self.former, [scans[row] for row in rows], len(self.expected))
            first.logits[rows], first.valid[rows] = blend(self.former, earlier)
        if not self.fallbacks or first.valid.all():
            return first
        spare = blend(self.fallbacks, expert_scores(self.fallbacks, encoded, len(self.expected)))
        return Scores(np.where(first.valid[:, None], first.logits, spare.logits), first.valid | spare.valid)

    def _is_outside(self, burst: Sequence[Observation]) -> bool:
        return self.footprint is not None and 2 * sum(map(self.footprint.excludes, burst)) > len(burst)

    def _is_contradicted(self, burst: Sequence[Observation], cell: int) -> bool:
        return self.footprint is not None and self.footprint.contradicts(burst[-1], cell)

    def _sounds_as_before(self, scan: Observation) -> bool:
        only_before, only_now = self._differences
        if not only_before:  # transmitters have only been added
            return only_now.count_in(scan) <= STRAY_SHARE * (len(scan.wifi) + len(scan.ble))
        return (before := only_before.count_in(scan)) > 0 and before > only_now.count_in(scan)

    def _match(self, burst: Sequence[Observation], expected: float, valid: bool) -> tuple[float, float, float, float]:
        """The burst's heard, known, expected and trust."""
        heard = known = 0
        usual = 0.0
        for scan in burst:
            in_scan, in_map = self.hearing(scan)
            if scan.ble and in_map:  # unknown Bluetooth addresses are mostly the random ones of passing phones
                in_scan -= len(scan.ble) - self._known.count_in(Observation(ble=scan.ble))
            heard, known = heard + in_scan, known + in_map
            # A CSI receiver listens to only a few of the transmitters in range.
            usual += max(0 if scan.channels else expected, in_scan * self.known_share)
        trust = min(1.0, known / (FULL_TRUST_SHARE * usual)) if valid and usual else float(valid)
        return heard / len(burst), known / len(burst), expected, trust

    @cached_property
    def _known(self) -> TransmitterSet:
        return TransmitterSet(self.transmitters)

    @cached_property
    def _differences(self) -> tuple[TransmitterSet, TransmitterSet]:
        before, now = known_to(self.former), known_to(self.experts + self.fallbacks)
        return TransmitterSet(before - now), TransmitterSet(now - before)

    @cached_property
    def _described(self) -> list[tuple[float | None, float | None, int | None, str | None]]:
        cells = zip(
            self.cells.places.round(_MILLIMETRES).tolist(), self.cells.floor.tolist(), self.cells.zone, strict=True
        )
        return [(x, y, floor, None) if zone is None else (None, None, None, zone) for (x, y), floor, zone in cells]


def known_to(experts: Sequence[Expert], hardware: Hardware | None = None) -> frozenset[TransmitterId]:
    read = (name for expert in experts for pipeline in expert.pipelines for name in pipeline.encoder.transmitters)
    return frozenset(chain(read, hardware.transmitters if hardware else ()))


def _merged(burst: Sequence[Observation]) -> Observation:
    """Each transmitter at its mean level, and each anchor at its median range."""
    return Observation(
        wifi=_typical([scan.wifi for scan in burst], fmean),
        channels=[channel for scan in burst for channel in scan.channels],
        ble=_typical([scan.ble for scan in burst], fmean),
        ranges=_typical([scan.ranges for scan in burst], median),
        offline=burst[-1].offline,
        range_accuracy_m=_typical([scan.range_accuracy_m for scan in burst], median),
    )


def _typical(scans: Sequence[dict[str, float]], average: Callable[[list[float]], float]) -> dict[str, float]:
    readings = defaultdict(list)
    for address, value in chain.from_iterable(map(dict.items, scans)):
        readings[address].append(value)
    return {address: average(values) for address, values in readings.items()}


def _likeliest(probabilities: Floats, count: int) -> Ints:
    if count >= probabilities.shape[1]:
        return np.argsort(-probabilities, axis=1)
    rows = np.arange(len(probabilities))[:, None]
    some = probabilities.argpartition(-count, axis=1)[:, -count:]
    return some[rows, probabilities[rows, some].argsort(axis=1)[:, ::-1]]
