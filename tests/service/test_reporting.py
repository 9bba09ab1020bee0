import base64
import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.captures.writers import Packet, write_capture
from tests.support import building
from tests.support.api import problem
from tests.support.building import address, report

MADRID = {"lat": 40.4, "lon": -3.7}


def test_fifty_scans_with_one_time_stamp_are_fifty_reports(api):
    site = api.site()
    assert site.report([report(1, 1, time="2024-01-01T00:00:00Z")] * 50)["accepted"] == site.count == 50


def test_a_batch_with_ids_sent_twice_is_stored_once(api):
    site, batch = api.site(), [report(1, n, id=f"r{n}") for n in range(5)]
    site.report(batch)
    assert site.report(batch) == {"accepted": 0, "duplicates": 5, "rejected": []}
    assert site.count == 5


def test_clients_racing_with_the_same_batch_store_it_once(api):
    site, batch = api.site(), [report(1, n, id=f"r{n}") for n in range(20)]
    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(site.report, [batch] * 16))
    assert sum(receipt["accepted"] for receipt in receipts) == site.count == len(site.exported()) == 20


def test_an_id_belongs_to_one_content_of_one_device(api):
    site = api.site()
    first = report(1, 1, id="a", device="d")
    receipt = site.report([first, report(2, 2, id="a", device="d"), first | {"device": "other"}, first])
    assert (receipt["accepted"], receipt["duplicates"], [r["index"] for r in receipt["rejected"]]) == (2, 1, [1])
    assert "other content" in problem(site.post("reports", first | {"time": "2020-01-01T00:00:00Z"}), 422)


def test_one_bad_report_does_not_block_the_others(api):
    receipt = api.site().report([report(1, 1), {"wifi": [{"bssid": "a", "rssi": "loud"}]}, 7, report(2, 2)])
    assert (receipt["accepted"], [each["index"] for each in receipt["rejected"]]) == (2, [1, 2])
    assert "rssi" in receipt["rejected"][0]["detail"]


def test_gzip_and_a_byte_order_mark_are_read(api):
    site, text = api.site(), b"\xef\xbb\xbf" + json.dumps(report(1, 1)).encode()
    assert site.post("reports", content=gzip.compress(text), headers={"Content-Encoding": "gzip"}).status_code == 201
    assert site.count == 1


def test_a_scan_is_stored_with_each_address_once_and_without_networks_that_opted_out(api):
    site = api.site()
    wifi = [
        {"bssid": "00-00-5E-00-00-01", "rssi": -40, "age_ms": 9000},
        {"bssid": "0000.5e00.0001", "rssi": -70, "age_ms": 10},
        {"bssid": address(2), "rssi": -50, "ssid": "home_nomap"},
        {"bssid": "WAP001", "rssi": -60.5},
    ]
    site.report({"wifi": wifi})
    assert site.exported()[0]["wifi"] == [{"bssid": address(1), "rssi": -70, "age_ms": 10}, wifi[3]]


def test_an_export_holds_what_was_sent_and_can_be_sent_back(api):
    site, copy, rng = api.site(origin=MADRID), api.site(origin=MADRID), np.random.default_rng(0)
    whole, fractions = rng.integers(-300, 300, (2, 2, 3, 30)).tolist(), rng.random((1, 1, 56)).tolist()
    common = {"time": "2021-05-06T07:08:09.123456Z", "device": "Zoë's phone"}
    sent = [
        report(1.25, -3, id="a", **common),
        {"ble": [{"id": "tag", "rssi": -80}], "location": MADRID | {"floor": -1, "accuracy_m": 4}, "id": "b", **common},
        {"csi": [{"bssid": "ap", "real": whole[0], "imag": whole[1], "rssi": [-40, -41.5]}], "id": "c", **common},
        {"csi": [{"bssid": "ap", "amplitude": fractions}], "location": {"zone": "hall"}, "id": "d", **common},
    ]
    site.report([*sent, report(5, 5)])
    exported = site.exported()
    assert exported[:4] == sent
    assert site.report(exported)["duplicates"] == 5
    copy.report(exported)
    assert copy.exported() == exported


def test_a_capture_that_is_cut_off_gives_its_whole_packets_and_says_so(api):
    row = f"CSI_DATA,STA,{address(1)},-50,11,1,6,1,1,1,0,0,0,0,-92,0,6,0,1,0,101,0,0,1.5,128,[{'3 4 ' * 64}]\n"
    site, data = api.site(), base64.b64encode((row * 3)[:-40].encode()).decode()
    assert "cut off" in site.report({"csi": [{"format": "esp32", "data": data}]})["warnings"][0]["detail"]
    [entry] = site.exported()[0]["csi"]
    assert (entry["bssid"], np.shape(entry["real"]), entry["rssi"]) == (address(1), (2, 1, 64), [-50, -50])


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"wifi": [{"bssid": "a", "rs', 422, "not valid JSON"),
        (b'{"wifi": [{"bssid": "a", "rssi": NaN}]}', 422, "NaN"),
        (b'{"wifi": [{"bssid": "\xff", "rssi": -5}]}', 422, "not valid JSON"),
        (b"[" * 100_000, 422, "nested"),
        (b"", 422, "not valid JSON"),
        ({"location": {"x": 1, "y": 1}}, 422, "empty"),
        ({"wifi": [{"bssid": "?", "rssi": -50}]}, 422, "no transmitter id"),
        ({"wifi": [{"bssid": "a", "rssi": 70}]}, 422, "rssi"),
        (building.scan(1, 1) | {"locaton": {"x": 1, "y": 1}}, 422, "locaton"),
        (report(1, 1, location={"x": 1}), 422, "both `x` and `y`"),
        (report(1, 1, location={"floor": 1}), 422, "needs"),
        (report(1, 1, location={"x": 1e300, "y": 1}), 422, "location.x"),
        (report(1, 1, location=MADRID), 422, "no origin"),
        (report(1, 1, time="2126-01-01T00:00:00Z"), 422, "future"),
        (report(1, 1, time="2024-01-01T00:00:00"), 422, "timezone"),
        (report(1, 1, device="a\x00b"), 422, "device"),
        (report(1, 1, device="pixel\n"), 422, "device"),
        ({"csi": [{"bssid": "a", "amplitude": [[[1, 2]], [[1]]]}]}, 422, "ragged"),
        ({"csi": [{"bssid": "a", "amplitude": [[[-31, -40]]]}]}, 422, "dB"),
        ({"csi": [{"bssid": "a", "real": [[[1]]]}]}, 422, "`real` and `imag`"),
        ({"csi": [{"bssid": "a", "amplitude": [[[1]]], "rssi": [-1, -2]}]}, 422, "2 values for 1 packets"),
        ({"csi": [{"format": "nexmon", "data": "AAAA"}]}, 422, "pcap"),
        ([report(1, 1)] * 1001, 413, "at most 1,000"),
        (b'{"csi": [' + b"{}," * 2_000_000 + b"{}]}", 413, "arrays and objects"),
        (b" " * (33 * 2**20), 413, "32 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_told_its_cause_and_nothing_is_stored(sqlite_api, body, status, cause):
    site = sqlite_api.site()
    content = body if isinstance(body, bytes) else json.dumps(body)
    assert cause in problem(site.post("reports", content=content), status)
    assert site.count == 0


@pytest.mark.parametrize(
    ("packed", "encoding", "status"),
    [(gzip.compress(b" " * 2**26, 1), "gzip", 413), (gzip.compress(b"{}")[:-5], "gzip", 422), (b"{}", "br", 415)],
    ids=["bomb", "cut", "brotli"],
)
def test_a_body_that_cannot_be_unzipped_within_the_limit_is_refused(sqlite_api, packed, encoding, status):
    assert problem(sqlite_api.site().post("reports", content=packed, headers={"Content-Encoding": encoding}), status)


def test_a_latitude_far_from_the_site_is_refused(sqlite_api):
    swapped = report(1, 1, location={"lat": MADRID["lon"], "lon": MADRID["lat"]})
    assert "swapped" in problem(sqlite_api.site(origin=MADRID).post("reports", swapped), 422)


def test_an_uploaded_table_is_stored_once(api):
    site, table = api.site(), b"x;y;WAP001;WAP002\n1,5;2;-50;100\n4;2;-70;-60\n"
    first, again = (site.admin("POST", "imports", content=table, params={"name": "a.csv"}) for _ in range(2))
    assert (first["reports"], again["reports"], again["duplicates"]) == (2, 0, 2)
    assert site.exported()[0]["location"] == {"x": 1.5, "y": 2}


def test_floor_zero_is_the_same_place_whether_it_is_said_or_not(sqlite_api):
    said = report(1, 1, id="a", location={"x": 1, "y": 1, "floor": 0})
    assert sqlite_api.site().report([report(1, 1, id="a"), said])["duplicates"] == 1


def test_many_devices_that_count_their_ids_alike_are_told_apart(api):
    site, batch = api.site(), [report(1, 1, id=str(n % 3), device=f"d{n // 3}") for n in range(150)]
    assert (site.report(batch[::2])["accepted"], site.report(batch)["accepted"], site.count) == (75, 75, 150)


def test_a_capture_too_long_for_one_request_in_numbers_is_exported_in_parts(sqlite_api):
    site, values = sqlite_api.site(), np.random.default_rng(0).integers(-30_000, -20_000, (2, 10_000, 1, 256))
    capture = write_capture("nexmon", [Packet(address(1), packet[None], -50) for packet in values[0] + 1j * values[1]])
    site.report({"csi": [{"format": "nexmon", "data": base64.b64encode(capture).decode()}]})
    lines = sqlite_api.http.get(f"{site.admin_path}/reports").content.splitlines()
    assert len(lines) > 1
    assert np.array_equal(np.concatenate([json.loads(line)["csi"][0]["real"] for line in lines]), values[0])
    assert sqlite_api.site().post("reports", content=max(lines, key=len)).status_code == 201


def test_a_repeat_is_known_by_any_device_and_id_and_only_by_both(api):
    site, names = api.site(), ["17", "017", "null", '"a\\', "Küche 🛰", "[1]"]
    reports = [report(1, 1, device=device, id=report_id) for device in names for report_id in names]
    assert site.report(reports[::2])["accepted"] == 18
    receipt = site.report(reports)
    assert (receipt["accepted"], receipt["duplicates"]) == (18, 18)
