from dataclasses import replace

import numpy as np
import pytest

from app.positioning.geometry import Geometry
from app.positioning.observation import Channel, Observation
from app.positioning.survey import Entry, Survey
from tests.csi.building import DAY_S, Hall, located, mean_error, trained
from workers.training.calibration import calibrate
from workers.training.methods.csi.gain import levelled_scans
from workers.training.prepare.preparation import prepare


def changed(scan: Observation, change) -> Observation:
    return Observation(scan.wifi, [replace(channel, values=change(channel.values)) for channel in scan.channels])


def learned(entries: list[Entry]):
    return levelled_scans(prepare(Survey.of(entries), Geometry(1.0), None).dataset)


@pytest.fixture(scope="module")
def hall():
    return Hall(16, 4, rssi=False, scaled=True)


@pytest.fixture(scope="module")
def model(hall):
    return trained(hall.survey())


def test_csi_that_is_scaled_by_the_level_places_a_scan_as_well_as_an_rssi_does(model, hall):
    with_rssi, places = Hall(16, 4), hall.between(150)

    assert mean_error(model, hall, places) < 1.15 * mean_error(trained(with_rssi.survey()), with_rssi, places)


def test_gain_control_is_not_taken_for_a_level():
    assert learned(Hall(rssi=False).survey(visits=2))[1] == ()


@pytest.mark.parametrize("transmitters", [1, 7])
def test_a_large_random_gain_is_not_taken_for_a_level(hall, transmitters):
    rng = np.random.default_rng(0)
    scans = [changed(hall.scan(spot), lambda values: values * 10 ** rng.normal()) for spot in hall.spots]
    scans = [Observation({}, scan.channels[:transmitters]) for scan in scans]

    assert learned([e._replace(observation=s) for e, s in zip(hall.survey(), scans, strict=True)])[1] == ()


def test_a_gain_that_changed_halfway_through_the_survey_is_not_taken_for_a_level():
    entries = Hall(rssi=False).survey()
    entries[24:] = [e._replace(observation=changed(e.observation, lambda values: 10 * values)) for e in entries[24:]]

    assert learned(entries)[1] == ()


def test_each_kind_of_receiver_is_judged_by_itself(hall):
    controlled = [e._replace(time_s=e.time_s + DAY_S) for e in Hall(16, 4, rssi=False, phase=True).survey()]

    (scale,) = learned(hall.survey() + controlled)[1]

    assert not scale.has_phase


def test_revisits_show_what_gain_means_among_named_zones(hall):
    zones = {"door": (0.5, 0.5), "desk": (8, 2), "window": (15.5, 3.5)}
    entries = [
        Entry(hall.scan(np.array(place)), day * DAY_S + 600 * number, zone=zone)
        for day in range(4)
        for number, (zone, place) in enumerate(zones.items())
    ]

    assert len(learned(entries)[1]) == 1


def test_gains_are_brought_into_line_with_the_rssi_of_other_reports(hall):
    later = [e._replace(time_s=e.time_s + DAY_S) for e in Hall(16, 4, phase=True).survey()]

    (scale,) = learned(hall.survey() + later)[1]

    assert scale.offset_db == pytest.approx(-120, abs=2)


def test_the_gain_of_a_scan_in_quite_another_unit_is_ignored(model, hall):
    scans = [hall.scan(place) for place in hall.between(10)]

    small, smaller = ([changed(scan, lambda v, f=f: v * f) for scan in scans] for f in (1e-5, 1e-7))

    np.testing.assert_allclose(located(model, small), located(model, smaller), atol=0.002)


def test_an_rssi_changes_little_where_the_survey_had_no_levels():
    hall = Hall(8, 3, rssi=False)
    model, scans = trained(hall.survey(), "mkmmd"), [hall.scan(place) for place in hall.between(10)]

    with_rssi = [Observation({each.transmitter: -60.0 for each in scan.channels}, scan.channels) for scan in scans]

    np.testing.assert_allclose(located(model, with_rssi), located(model, scans), atol=0.002)


def test_a_replaced_transmitter_takes_over_its_twins_levels_where_nobody_has_reported_it():
    hall = Hall(16, 6, heard=10, rssi=False, scaled=True)
    renamed = {f"ap{number}": f"new{number}" for number in range(4)}

    def today(place: np.ndarray) -> Observation:
        channels = hall.scan(place).channels
        return Observation({}, [replace(c, transmitter=renamed.get(c.transmitter, c.transmitter)) for c in channels])

    some = hall.rng.permutation(hall.spots)[:40]
    entries = hall.survey() + [Entry(today(spot), 9 * DAY_S + 60 * n, *spot, period=1) for n, spot in enumerate(some)]

    scans, _ = learned(entries)

    for old, new in renamed.items():
        measured = [10 * np.log10(np.mean(each.values[..., 2:26] ** 2)) for each in channels_of(entries, old)]
        assert np.corrcoef([scan.wifi[new] for scan in scans[: len(hall.spots)]], measured)[0, 1] > 0.8
        assert not any(old in scan.wifi for scan in scans)

    record = calibrate(Survey.of(entries), Geometry(1.0), "knn", None, lambda *_: None).record
    listed = {each.id: (each.state, each.twin) for each in record.transmitters}
    for old, new in renamed.items():
        assert (listed[old][0], listed[new]) == ("gone", ("new", old))
    assert listed["ap9"] == ("alive", None)


def channels_of(entries: list[Entry], transmitter: str) -> list[Channel]:
    return [each for entry in entries for each in entry.observation.channels if each.transmitter == transmitter]
