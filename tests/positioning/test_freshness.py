import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from app.positioning.freshness import observe
from app.positioning.observation import Channel
from app.positioning.survey import Entry, Survey
from app.services.intake.scans import sift, tidy
from hereabouts.wire.scans import BleReading, Scan, WifiReading
from hereabouts.wire.transmitters import canonical_id, spellings

SPELLINGS = ["00:00:5e:00:00:0a", "00-00-5E-00-00-0A", "0000.5e00.000a", "00005E00000B", "WAP001"]
AGES_MS = st.sampled_from([None, 10, 4_000, 9_000, 12_000, 30_000])
READINGS = st.tuples(st.sampled_from(SPELLINGS), st.integers(-90, -30), AGES_MS)


def levels(readings):
    wifi = [WifiReading(name, rssi, age_ms=age_ms) for name, rssi, age_ms in readings]
    return tidy(Scan(wifi=wifi)).observation().wifi


@settings(derandomize=True, deadline=None)
@given(st.lists(READINGS, min_size=1).flatmap(lambda each: st.tuples(st.just(each), st.permutations(each))))
def test_the_order_of_readings_never_matters(orders):
    assert levels(orders[0]) == levels(orders[1]) != {}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(SPELLINGS), st.sampled_from([-80, -60.5, 0, 127]), AGES_MS), max_size=12))
def test_a_scan_is_located_by_the_levels_that_it_would_be_learned_from(readings):
    def scan():
        return Scan(
            wifi=[WifiReading(name, rssi, age_ms=age_ms) for name, rssi, age_ms in readings[::2]],
            ble=[BleReading(*reading) for reading in readings[1::2]],
        )

    asked, learned = sift(scan(), only_fresh=True).asked(), tidy(scan()).observation()
    assert (asked.wifi, asked.ble) == (learned.wifi, learned.ble)


def test_a_flood_of_addresses_is_not_remembered():
    assert [canonical_id(f"{number:012X}") for number in range(70_000)][-1] == "00:00:00:01:11:6f"
    assert len(spellings) <= 2**16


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
