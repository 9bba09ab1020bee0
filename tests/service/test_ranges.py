from app.services.intake.scans import tidy
from hereabouts.wire.scans import RangeReading, Scan, WifiReading
from tests.support.api import problem

A, B = "02:00:00:00:00:0a", "02:00:00:00:00:0b"


def test_ranges_are_stored_and_exported_alone_or_beside_levels(api):
    site = api.site()
    ranges = [{"id": A, "distance_m": -0.4, "accuracy_m": 0.3}, {"id": "anchor", "distance_m": 12.0, "age_ms": 80.0}]
    sent = [{"id": "1", "ranges": ranges}, {"id": "2", "ranges": ranges[:1], "wifi": [{"bssid": A, "rssi": -50}]}]
    assert site.report(sent)["accepted"] == 2
    assert [each["ranges"] for each in site.exported()] == [ranges, ranges[:1]]
    assert site.report(site.exported())["duplicates"] == 2
    assert "other content" in problem(site.post("reports", {"id": "1", "ranges": ranges[:1]}), 422)


def test_millimetres_are_refused_or_remarked_on_and_a_wild_range_costs_only_itself(sqlite_api):
    site = sqlite_api.site()
    far, near = {"id": A, "distance_m": 4210}, {"id": B, "distance_m": 4.21}
    assert "give metres" in problem(site.post("reports", {"ranges": [far]}), 422)
    receipt = site.report([{"ranges": [far], "wifi": [{"bssid": A, "rssi": -50}]}, {"ranges": [far, near]}])
    assert [(each["index"], "give metres" in each["detail"]) for each in receipt["warnings"]] == [(0, True)]
    assert [each.get("ranges") for each in site.exported()] == [None, [near]]


def test_an_anchor_has_one_range_in_any_order_and_spelling():
    given = [RangeReading("02-00-00-00-00-0A", 5, 0.5), RangeReading(A, 4, 0), RangeReading(A, 3, 0.1, age_ms=900)]
    for ranges in (given, given[::-1]):
        observed = tidy(Scan(ranges=ranges)).observation()
        assert (observed.ranges, observed.range_accuracy_m) == ({A: 5}, {A: 0.5})
    assert tidy(Scan(ranges=[RangeReading(A, 4, 0)])).observation().range_accuracy_m == {}


def test_a_network_that_opted_out_loses_its_range_too():
    scan = Scan(wifi=[WifiReading(A, -50, ssid="home_nomap")], ranges=[RangeReading(A.upper(), 3), RangeReading(B, 4)])
    assert tidy(scan).ranges == [RangeReading(B, 4)]


def test_a_stale_range_counts_only_if_the_whole_scan_is_late():
    def observed(wifi_age_ms):
        ranges = [RangeReading(A, 3, age_ms=20_000), RangeReading(B, 4, age_ms=40_000)]
        return tidy(Scan(wifi=[WifiReading(A, -50, age_ms=wifi_age_ms)], ranges=ranges)).observation().ranges

    assert (observed(None), observed(19_000)) == ({}, {A: 3})
