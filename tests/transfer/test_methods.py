"""HTL-CD and JDA on simulated sites, through a whole calibration."""

import numpy as np
import pytest

from app.positioning.geometry import Geometry
from app.positioning.model_file import dump_model, load_model
from app.positioning.observation import Channel, Observation
from app.positioning.survey import Entry, Survey
from workers.training.evaluation.replay import recalibrated
from workers.training.evaluation.results import results_of

POINTS = [(x, y) for x in range(1, 24, 3) for y in range(1, 12, 3)]
DAY_S = 86_400
both = pytest.mark.parametrize("method", ["htlcd", "jda"])


def access_points(seed, count=16):
    return {f"ap{seed}-{n}": at for n, at in enumerate(np.random.default_rng(seed).uniform(0, (24, 12), (count, 2)))}


def visit(heard, day, points=POINTS, rounds=3, located=True, by_name=False):
    rng, entries = np.random.default_rng(day), []
    for number, (x, y) in enumerate(points * rounds):
        levels = {name: -35 - 30 * np.log10(1 + np.hypot(x - a, y - b)) for name, (a, b) in heard.items()}
        scan = Observation({name: dbm + rng.normal(0, 1.5) for name, dbm in levels.items()})
        place = {} if not located else {"zone": f"room {x} {y}"} if by_name else {"x": x, "y": y}
        entries.append(Entry(scan, day * DAY_S + 60 * number, period=int(day > 0), **place))
    return entries


def transferred(method, old, new):
    first = recalibrated(Survey.of(old), Geometry(1.2), "knn", None)
    return load_model(dump_model(recalibrated(Survey.of(old + new), Geometry(1.2), method, first)))


def error_m(model, asked):
    return results_of(model, Survey.of(asked)).error_m.mean()


def test_htlcd_maps_unreported_places_when_every_access_point_hangs_somewhere_else():
    old, new = access_points(1), access_points(2)
    reported = [point for point in POINTS if sum(point) % 2]
    others = visit(new, 301, [point for point in POINTS if point not in reported])
    reports = visit(new, 300, reported, rounds=2)

    model = transferred("htlcd", visit(old, 0), reports + visit(new, 299, located=False))

    assert error_m(model, others) < 0.6 * error_m(recalibrated(Survey.of(reports), Geometry(1.2), "knn", None), others)


@both
def test_a_few_reports_from_one_corner_leave_the_rest_of_the_map_alone(method):
    heard = access_points(1)

    model = transferred(method, visit(heard, 0), visit(heard, 300, POINTS[:3]))

    assert error_m(model, visit(heard, 301, POINTS[12:])) < 1


@both
def test_unlabelled_scans_alone_carry_the_map_past_a_partial_replacement(method):
    old = access_points(1)
    new = dict(list(old.items())[:10]) | access_points(2, 6)

    model = transferred(method, visit(old, 0), visit(new, 300, located=False))

    assert error_m(model, visit(new, 301)) < 1.2


@both
def test_named_zones_are_found_after_a_replacement(method):
    rooms, old = POINTS[::5], access_points(1)
    new = dict(list(old.items())[:8]) | access_points(2, 8)

    model = transferred(method, visit(old, 0, rooms, 6, by_name=True), visit(new, 300, rooms, 2, by_name=True))

    assert results_of(model, Survey.of(visit(new, 301, rooms, by_name=True))).right.mean() > 0.9


@both
@pytest.mark.parametrize("transmitters", [1, 2, 3])
@pytest.mark.parametrize("located", [False, True])
def test_two_places_and_one_new_scan_are_enough(method, transmitters, located):
    heard, ends = {f"ap{n}": (n, 0) for n in range(transmitters)}, [(1, 1), (20, 10)]

    model = transferred(method, visit(heard, 0, ends, 1), visit(heard, 300, ends[:1], 1, located))

    assert error_m(model, visit(heard, 301, ends)) < 5


@both
def test_with_nothing_to_transfer_to_the_classifier_is_trained_alone(method):
    heard = access_points(1)
    survey, asked = Survey.of(visit(heard, 0)), visit(heard, 1)

    errors = [error_m(recalibrated(survey, Geometry(1.2), name, None), asked) for name in (method, "knn")]

    assert errors[0] == pytest.approx(errors[1])


def test_jda_falls_back_on_the_new_reports_when_no_access_point_survives():
    new = access_points(2)

    model = transferred("jda", visit(access_points(1), 0), visit(new, 300))

    assert error_m(model, visit(new, 301)) < 1


@both
def test_csi_is_located_after_its_paths_have_drifted(method):
    spots, rng = POINTS[:6], np.random.default_rng(0)
    delays = np.exp(-2j * np.pi * np.outer(np.arange(8), np.arange(30)) / 64)
    paths, drift = rng.normal(size=(2, len(spots), 3, 8, 2)) @ [1, 1j]

    def captured(day, drifted):
        entries = visit({}, day, spots, rounds=4)
        for number, entry in enumerate(entries):
            channel = (paths + drifted * drift)[number % len(spots)] @ delays
            entry.observation.channels = [
                Channel("ap", (channel + rng.normal(0, 0.2, (5, 3, 30))).astype(np.complex64))
            ]
        return entries

    model = transferred(method, captured(0, 0), captured(300, 0.5)[:3])

    assert [expert.name for expert in model.experts] == [f"csi {method}"]
    assert error_m(model, captured(301, 0.5)) < 1  # the spots are 3 m apart
