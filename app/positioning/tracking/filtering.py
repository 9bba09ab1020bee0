"""Kalman filters over single scans' answers. They decide how far to believe a new scan, and how far the past.

Without steps there are two, for a device that lingers and for one that walks, and each has the say that its predictions
have earned: an interacting multiple model (Blom and Bar-Shalom, 1988). One alone would either jitter or lag.
"""

import math
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from app.positioning.tracking.prediction import LINGERING, WALKING, Belief, coast, step
from app.positioning.walks.motion import GAIN_VARIANCE, State
from app.positioning.walks.reckoning import WALKING_SPEED_M_S, Legs

# A scan this many times the expected squared distance from the prediction is a jump: noise does it once in 400 scans.
JUMP = 6.0
# A scan with less trust is thin: it cannot prove a jump, and it takes several in a row to prove another floor.
MIN_TRUST, THIN_SCANS_FOR_A_FLOOR = 0.7, 4
# Successive scans share most of their error: this is the correlation, and the distance in which it fades.
SHARED_ERROR, SHARED_ERROR_M = 0.7, 30.0
# So a scan's variance is scaled. Steps carry the past across many scans, which must not count as independent. Without
# steps, only the part of the error that the scans do not share can be averaged away.
STEPPING_SCALE, COASTING_SCALE = 4.0, 0.35
# The chances in each second that a device sets off, and that it stops.
SETS_OFF_PER_S, STOPS_PER_S = 0.015, 0.025
# Of the Student's t by which the two are judged, so that one wild scan does not start a walk.
DEGREES_OF_FREEDOM = 6
# Scans that are queued or replayed arrive closer together than they were taken.
MIN_COASTING_S = 1.0
# In m²/s. While only thin scans come, a device has more likely stayed than gone.
LINGERING_PER_S = 0.5


class Sample(NamedTuple):
    """One scan's own answer."""

    place: complex
    floor: int
    variance: float
    trust: float
    news: float  # the share of its readings that the scan before did not have


class Motion(Struct, array_like=True, frozen=True, gc=False):
    """One filter's belief as it is kept, and the probability that its way of moving is the device's."""

    odds: float
    place: tuple[float, float]
    gain: tuple[float, float]  # corrects reckoned steps, or else is the velocity
    covariance: tuple[float, float]
    place_variance: float
    gain_variance: float

    @property
    def belief(self) -> Belief:
        place, gain, covariance = complex(*self.place), complex(*self.gain), complex(*self.covariance)
        return State(place, gain, self.place_variance, self.gain_variance, covariance)


class Course(Struct, array_like=True, frozen=True, gc=False):
    """The filters' state, in the site's coordinates, which mean the same to every model."""

    floor: int
    motions: list[Motion]  # that of its steps, or else those of lingering and walking
    error: float  # the variance of the answer, allowing for what the scans share
    anchor_variance: float  # of the last scan that was not thin, or else of the first
    dissent: int = 0  # thin scans in a row that were on another floor

    @property
    def place(self) -> complex:
        return sum([each.odds * complex(*each.place) for each in self.motions], 0j)


class Blend(NamedTuple):
    """The answer is `share` of the scan's own, and the rest of `predicted`."""

    course: Course
    predicted: complex
    share: float


class _Prediction(NamedTuple):
    odds: float
    belief: Belief
    growth: float  # of its variance


def begin(sample: Sample) -> Blend:
    course = Course(sample.floor, _unmoving(sample.place, sample.variance, False), sample.variance, sample.variance)
    return Blend(course, sample.place, 1.0)


def advance(course: Course, sample: Sample, elapsed_s: float, legs: Legs | None) -> Blend:
    """`legs` holds the steps since the last scan, if they are known."""
    stepping, thin, elsewhere = legs is not None, sample.trust < MIN_TRUST, sample.floor != course.floor
    if elsewhere and (not thin or course.dissent + 1 >= THIN_SCANS_FOR_A_FLOOR):
        return begin(sample)
    if thin and not stepping:
        return _linger(course, sample, elapsed_s)

    motions = (
        course.motions if stepping == (len(course.motions) == 1) else _unmoving(course.place, course.error, stepping)
    )
    predictions = _coasted(motions, elapsed_s) if legs is None else [_stepped(motions[0], legs, elapsed_s)]
    # A repeated scan says where the walker was, so it must not hold the steps back.
    ignored, nimblest = elsewhere or (stepping and not sample.news), predictions[-1]
    expected = course.error + nimblest.growth + sample.variance
    if not (thin or ignored) and abs(sample.place - nimblest.belief.place) ** 2 > JUMP * expected:
        return begin(sample)

    # A phone that repeats a scan has nothing better to say, where receivers that are slow to report soon will.
    say = 0.0 if ignored else (sample.trust**2 if thin else 1) * (sample.news or 1)
    noise = sample.variance * (STEPPING_SCALE if stepping else COASTING_SCALE)
    odds = [each.odds * _likelihood(each.belief, sample.place, noise) ** sample.news for each in predictions]
    total, share, past, growth, motions = sum(odds), 0.0, 0j, 0.0, []
    for weight, (_, belief, grown) in zip(odds, predictions, strict=True):
        # K = P / (P + R)
        own = belief.place_variance * say / (belief.place_variance * say + noise)
        share, past = share + weight / total * own, past + weight / total * (1 - own) * belief.place
        growth += weight / total * grown
        belief.measure(sample.place, say / noise)
        motions.append(_kept(weight / total, belief))
    moved_m = WALKING_SPEED_M_S * elapsed_s * motions[-1].odds if legs is None else legs.walked_m.item()
    error = _blended_error(course, growth, sample, share, moved_m)
    anchor_variance, dissent = course.anchor_variance if thin else sample.variance, (course.dissent + 1) * elsewhere
    predicted = past / (1 - share) if share < 1 else sample.place
    return Blend(Course(course.floor, motions, error, anchor_variance, dissent), predicted, share)


def _stepped(motion: Motion, legs: Legs, elapsed_s: float) -> _Prediction:
    belief = motion.belief
    step(belief, legs, elapsed_s)
    return _Prediction(1.0, belief, max(belief.place_variance - motion.place_variance, 0))


def _coasted(motions: list[Motion], elapsed_s: float) -> list[_Prediction]:
    """Each filter starts from a mixture of both, by how likely the device is to have changed from one to the other."""
    elapsed_s, (lingering, walking) = max(elapsed_s, MIN_COASTING_S), motions
    rate, beliefs = SETS_OFF_PER_S + STOPS_PER_S, (lingering.belief, walking.belief)
    changed = (1 - math.exp(-rate * elapsed_s)) / rate
    set_off, stopped = lingering.odds * SETS_OFF_PER_S * changed, walking.odds * STOPS_PER_S * changed
    predictions = []
    for pace, a, b in ((LINGERING, lingering.odds - set_off, stopped), (WALKING, set_off, walking.odds - stopped)):
        belief = _mixed(*beliefs, b / (a + b))
        before = belief.place_variance
        coast(belief, pace, elapsed_s)
        predictions.append(_Prediction(a + b, belief, max(belief.place_variance - before, 0)))
    return predictions


def _mixed(a: Belief, b: Belief, share: float) -> Belief:
    """The Gaussian with the moments of `share` of b and the rest of a."""
    place, gain, rest = b.place - a.place, b.gain - a.gain, 1 - share
    return State(
        a.place + share * place,
        a.gain + share * gain,
        rest * a.place_variance + share * (b.place_variance + rest * abs(place) ** 2),
        rest * a.gain_variance + share * (b.gain_variance + rest * abs(gain) ** 2),
        rest * a.covariance + share * (b.covariance + rest * place * gain.conjugate()),
    )


def _likelihood(belief: Belief, place: complex, noise: float) -> float:
    variance = belief.place_variance + noise
    return (
        math.pow(1 + 2 * abs(place - belief.place) ** 2 / variance / DEGREES_OF_FREEDOM, -DEGREES_OF_FREEDOM / 2 - 1)
        / variance
    )


def _linger(course: Course, sample: Sample, elapsed_s: float) -> Blend:
    """A thin scan and no steps: it is weighed against the last good scan, however long ago that was."""
    place, elsewhere = course.place, sample.floor != course.floor
    weight = 0.0 if elsewhere else course.anchor_variance * sample.trust**2 * sample.news
    share = weight / (weight + sample.variance)
    error = _blended_error(course, LINGERING_PER_S * elapsed_s, sample, share, 0.0)
    unmoving = _unmoving(place + share * (sample.place - place), error, stepping=False)
    # The next good scan is free to show that the device went, after all.
    motions = [_kept(each.odds, each.belief) for each in _coasted(unmoving, elapsed_s)]
    return Blend(replace(course, motions=motions, error=error, dissent=(course.dissent + 1) * elsewhere), place, share)


def _blended_error(course: Course, growth: float, sample: Sample, share: float, moved_m: float) -> float:
    """(1 − K)²·(E + growth) + K²·V + 2·K·(1 − K)·ρ·√(E·V). A repeated scan is no news, and never lowers it."""
    shared = SHARED_ERROR * math.exp(-moved_m / SHARED_ERROR_M) * math.sqrt(course.error * sample.variance)
    error = (1 - share) ** 2 * (course.error + growth) + share**2 * sample.variance + 2 * share * (1 - share) * shared
    return error if sample.news else max(error, course.error)


def _unmoving(place: complex, error: float, stepping: bool) -> list[Motion]:
    if stepping:
        return [_kept(1.0, State(place, 1 + 0j, error * STEPPING_SCALE, GAIN_VARIANCE, 0j))]
    return [
        _kept(0.5, State(place, 0j, error * COASTING_SCALE, pace.speed_m_s**2, 0j)) for pace in (LINGERING, WALKING)
    ]


def _kept(odds: float, belief: Belief) -> Motion:
    place, gain, covariance = ((z.real, z.imag) for z in (belief.place, belief.gain, belief.covariance))
    return Motion(odds, place, gain, covariance, belief.place_variance, belief.gain_variance)
