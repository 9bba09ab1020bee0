import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from app.positioning.freshness import observe
from app.positioning.observation import Channel
from app.positioning.survey import Entry, Survey
from app.services.intake.scans import tidy
from hereabouts.wire.scans import BleReading, Scan, WifiReading

SPELLINGS = ["00:00:5e:00:00:0a", "00-00-5E-00-00-0A", "0000.5e00.000a", "00005E00000B", "WAP001"]
READINGS = st.tuples(st.sampled_from(SPELLINGS), st.integers(-90, -30), st.sampled_from([None, 10, 4_000, 9_000]))


def levels(readings):
    wifi = [WifiReading(name, rssi, age_ms=age_ms) for name, rssi, age_ms in readings]
    return tidy(Scan(wifi=wifi)).observation().wifi


@settings(derandomize=True, deadline=None)
@given(st.lists(READINGS, min_size=1).flatmap(lambda each: st.tuples(st.just(each), st.permutations(each))))
def test_the_order_of_readings_never_matters(orders):
    assert levels(orders[0]) == levels(orders[1]) != {}


def test_cached_readings_are_left_out():
    assert levels([("a", -50, 100), ("b", -60, 20_000), ("c", -70, None)]) == {"a": -50, "c": -70}


def test_a_scan_that_is_handed_over_late_keeps_its_newest_readings():
    assert levels([("a", -50, 30_000), ("b", -60, 32_000), ("c", -70, 90_000)]) == {"a": -50, "b": -60}


def test_a_survey_keeps_each_readings_technology_and_band():
    wifi = [
        WifiReading("a", -50, 2412),
        WifiReading("b", -60, 5180),
        WifiReading("c", -70, 5955),
        WifiReading("d", -75),
    ]
    survey = Survey.of([Entry(tidy(Scan(wifi=wifi, ble=[BleReading("a", -80)])).observation(), 0)])
    scan = survey.observation(0)
    assert (scan.wifi["a"], scan.ble) == (-50, {"a": -80})
    assert [survey.bands.get(each) for each in survey.transmitters] == ["2.4 GHz", "5 GHz", "6 GHz", None, None]


def test_a_stored_level_that_means_unknown_is_no_reading():
    packets = np.ones((3, 1, 2))
    channels = [Channel("gap", packets, np.array([-60.0, 0, -50])), Channel("never", packets, np.zeros(3))]
    # The only fresh reading is no measurement, so it does not make the real one stale.
    observation = observe([WifiReading("a", 0), WifiReading("b", -70, age_ms=9_000)], [BleReading("c", 0)], channels)
    assert (observation.wifi, observation.ble) == ({"b": -70, "gap": -55}, {})
