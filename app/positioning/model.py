"""The model that is served: scans in, probabilities over cells out, and positions from those."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import hypot

import numpy as np
from numpy.typing import NDArray

from app.positioning.arrays import Bools, Floats
from app.positioning.beliefs import Beliefs, Radius
from app.positioning.blending import Encodings, Scores, blend, expert_scores, softmax
from app.positioning.bursts import Bursts, merged
from app.positioning.cells import Cells
from app.positioning.csi.spots import Spots
from app.positioning.equipment.hardware import Hardware
from app.positioning.footprint import OUTSIDE_RADIUS_M, Footprint
from app.positioning.methods.levels import LevelEncoder
from app.positioning.methods.parts import Expert, FeatureEncoder
from app.positioning.observation import Observation, TransmitterId, TransmitterSet
from app.positioning.ranking import take_likeliest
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
        return self._known.hearing(scan)

    def beliefs(self, bursts: Sequence[Sequence[Observation]], for_drift: bool = True) -> Beliefs:
        """Of at least one burst, each of one or more scans from one spot. Only drift needs `contradicted`."""
        beliefs = self._by_fingerprints(bursts, for_drift) if self.experts else self._undecided(bursts)
        if self.hardware is None:
            return beliefs
        scans = [burst[0] if len(burst) == 1 else merged(burst) for burst in bursts]
        return self.hardware.refine(beliefs, scans, self.radius)

    def _undecided(self, bursts: Sequence[Sequence[Observation]]) -> Beliefs:
        given, count, cells = Bursts(bursts), len(bursts), len(self.expected)
        heard, known, _, trust = self._matches(
            given, Encodings(given.scans), np.zeros(count, np.float32), np.zeros(count, bool)
        )
        nothing = [None] * count
        even = np.full((count, cells), 1 / cells, np.float32)
        return Beliefs(even, heard, known, known.copy(), trust, [False] * count, [0.0] * count, nothing, nothing)

    def _by_fingerprints(self, given: Sequence[Sequence[Observation]], for_drift: bool) -> Beliefs:
        bursts = Bursts(given)
        encoded = Encodings(bursts.scans)
        scores, valid = self._scores(encoded)
        if len(bursts.scans) > len(given):
            speaking = bursts.sums(valid)
            valid, counts = speaking > 0, np.maximum(speaking, 1)[:, None]
            # The mean of the scores is robust, and the score of the mean scan has less noise, so each gets half.
            # CSI cannot be averaged, and must keep its say.
            scores = bursts.sums(scores) / counts
            averaged = self._scores(
                Encodings([Observation() if each.channels else each for each in map(merged, given)])
            )
            scores = np.where(averaged.valid[:, None], (scores + averaged.logits) / 2, scores) * counts**BURST_EXPONENT
        likeliest = scores.argmax(axis=1)
        heard, known, expected, trust = self._matches(bursts, encoded, self.expected.take(likeliest), valid)
        if np.minimum.reduce(trust) < 1:
            scores *= trust[:, None] ** DOUBT_EXPONENT
        probabilities, outside = softmax(scores), self._outside(bursts, encoded)
        base_m, nothing = self._bases_m(encoded, given, probabilities), [None] * len(given)
        contradicted = list(map(self._is_contradicted, given, likeliest.tolist())) if for_drift else ()
        return Beliefs(probabilities, heard, known, expected, trust, outside, base_m, nothing, nothing, contradicted)

    def positions(self, beliefs: Beliefs, top: int, version: int) -> list[Position | None]:
        """Each burst's answer, listing its `top` likeliest cells. None where the burst shares nothing with the map."""
        _, probabilities, places, spreads = self.cells.estimate(beliefs.probabilities)
        likeliest, shares = take_likeliest(probabilities, max(top, 1))
        shares, gain, reach_m = shares.round(_PROBABILITY_DIGITS), self.radius.gain, self.radius.reach_m
        listed = list(map(LikelyCell, shares.ravel().tolist(), *self._described.take(likeliest.ravel(), 1).tolist()))
        answers: list[Position | None] = []
        for (x, y), fix, base_m, spread_m, trust, outside, first, count in zip(
            places.round(_MILLIMETRES).tolist(),
            beliefs.fixes,
            beliefs.base_m,
            spreads.tolist(),
            beliefs.trust.tolist(),
            beliefs.outside,
            range(0, shares.size, shares.shape[1]),
            np.add.reduce(shares[:, :top] > 0, axis=1).tolist(),
            strict=True,
        ):
            floor, zone, cells = listed[first].floor, listed[first].zone, listed[first : first + count]
            # A zone's name has no radius with which to say "none of these".
            if not trust or (outside and zone):
                answers.append(None)
                continue
            if zone is not None:
                answers.append(Position(zone=zone, cells=cells, model=version))
                continue
            if fix:
                x, y, accuracy_m = round(fix.x, _MILLIMETRES), round(fix.y, _MILLIMETRES), fix.accuracy_m
            else:
                accuracy_m = hypot(base_m, gain * spread_m, (1 - trust) * reach_m, outside * OUTSIDE_RADIUS_M)
            answers.append(Position(x=x, y=y, floor=floor, accuracy_m=round(accuracy_m, 2), cells=cells, model=version))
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
        if self._outside(Bursts([burst]), Encodings(burst))[0]:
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

    def _outside(self, bursts: Bursts, encoded: Encodings) -> list[bool]:
        """Most of a burst's scans are from beyond the surveyed ground."""
        if self.footprint is None:
            return [False] * len(bursts.sizes)
        excluded = self.footprint.excludes(encoded[self._footprint_encoder].values)
        if not np.count_nonzero(excluded):
            return [False] * len(bursts.sizes)
        excluded &= [not scan.channels for scan in bursts.scans]
        outside: list[bool] = (bursts.means(excluded) > 0.5).tolist()
        return outside

    def _is_contradicted(self, burst: Sequence[Observation], cell: int) -> bool:
        return self.footprint is not None and self.footprint.contradicts(burst[-1], cell)

    def _sounds_as_before(self, scan: Observation) -> bool:
        only_before, only_now = self._differences
        if not only_before:  # transmitters have only been added
            return only_now.count_in(scan) <= STRAY_SHARE * (len(scan.wifi) + len(scan.ble))
        return (before := only_before.count_in(scan)) > 0 and before > only_now.count_in(scan)

    def _matches(
        self, bursts: Bursts, encoded: Encodings, expected: Floats, valid: Bools
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Each burst's heard, known, expected and trust."""
        heard, known, listens = self._all_counts(encoded)
        usual = np.maximum(listens * bursts.for_each_scan(expected), heard * np.float32(self.known_share))
        heard, known, enough = bursts.means(heard), bursts.means(known), FULL_TRUST_SHARE * bursts.means(usual)
        trust = np.divide(known, enough, out=np.ones_like(known), where=known < enough)
        return heard, known, expected.astype(np.float32), trust * valid

    def _all_counts(self, encoded: Encodings) -> Floats:
        """`_counts` as columns. Of plain Wi-Fi scans, an encoder has usually looked up every address already."""
        scans = encoded.scans
        if self._full_encoder is None or any(scan.ble or scan.channels for scan in scans):
            return np.array(list(map(self._counts, scans)), np.float32).T
        counts = np.ones((3, len(scans)), np.float32)
        counts[0] = [len(scan.wifi) for scan in scans]
        counts[1] = (encoded[self._full_encoder].values > 0).sum(axis=1, dtype=np.uint16)
        return counts

    def _counts(self, scan: Observation) -> tuple[int, int, bool]:
        """Its heard and known, and whether it listens to all that is in range, which a CSI receiver does not."""
        heard, known = self._known.hearing(scan)
        if scan.ble and known:  # unknown Bluetooth addresses are mostly the random ones of passing phones
            heard -= len(scan.ble) - self._known.count_in(Observation(ble=scan.ble))
        return heard, known, not scan.channels

    @cached_property
    def _footprint_encoder(self) -> FeatureEncoder:
        """An expert's if that is the same, so that scans are encoded once."""
        assert self.footprint
        own, others = self.footprint.encoder, (each.encoder for expert in self.experts for each in expert.pipelines)
        return next(filter(own.is_like, others), own)

    @cached_property
    def _full_encoder(self) -> LevelEncoder | None:
        """An expert's that has a column for every known transmitter."""
        for encoder in (pipeline.encoder for expert in self.experts for pipeline in expert.pipelines):
            if type(encoder) is LevelEncoder and len(encoder.transmitters) == len(self.transmitters):
                return encoder
        return None

    @cached_property
    def _known(self) -> TransmitterSet:
        return TransmitterSet(self.transmitters)

    @cached_property
    def _differences(self) -> tuple[TransmitterSet, TransmitterSet]:
        before, now = known_to(self.former), known_to(self.experts + self.fallbacks)
        return TransmitterSet(before - now), TransmitterSet(now - before)

    @cached_property
    def _described(self) -> NDArray[np.object_]:
        """The x, y, floor and zone of a `LikelyCell`, each for all cells."""
        cells = zip(
            self.cells.places.round(_MILLIMETRES).tolist(), self.cells.floor.tolist(), self.cells.zone, strict=True
        )
        rows = [(x, y, floor, None) if zone is None else (None, None, None, zone) for (x, y), floor, zone in cells]
        return np.array(rows, object).T.copy()


def known_to(experts: Sequence[Expert], hardware: Hardware | None = None) -> frozenset[TransmitterId]:
    read = (name for expert in experts for pipeline in expert.pipelines for name in pipeline.encoder.transmitters)
    return frozenset(chain(read, hardware.transmitters if hardware else ()))
