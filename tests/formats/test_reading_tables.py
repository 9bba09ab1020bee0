from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Location
from hereabouts.wire.scans import BleReading, WifiReading
from tests.formats.files import A, B, C, items, levels, read


def scans(text, **options):
    return [levels(report) for report in items(text, **options)]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.lists(st.dictionaries(st.sampled_from([A, B, C]), st.integers(-95, -20), min_size=1), min_size=1, max_size=8),
    st.randoms(use_true_random=False),
)
def test_readings_in_any_order_give_what_a_row_a_scan_gives(heard, random):
    wide = [f"{n},2,{scan.get(A, '')},{scan.get(B, '')},{scan.get(C, '')}" for n, scan in enumerate(heard)]
    long = [f"{n},{n},2,{address},{dbm}" for n, scan in enumerate(heard) for address, dbm in scan.items()]
    random.shuffle(long)
    by_reading = items("\n".join(["scan,x,y,bssid,rssi", *long]))
    assert sorted(by_reading, key=lambda report: report.location.x) == items("\n".join([f"x,y,{A},{B},{C}", *wide]))


def test_two_devices_at_one_time_are_two_scans():
    rows = [f"1700000000,{device},hall,{address},-50" for address in (A, B) for device in ("one", "two")]
    reports = items("\n".join(["time,device,room,mac,level", *rows]))
    assert [(report.device, len(report.wifi)) for report in reports] == [("one", 2), ("two", 2)]


def test_fifty_scans_with_one_time_stay_fifty():
    reports = items("time,room,mac,rssi\n" + f"2024-03-01 10:00,hall,{A},-50\n2024-03-01 10:00,hall,{B},-60\n" * 50)
    assert len({report.id for report in reports}) == 50
    assert all(levels(report) == {A: -50, B: -60} for report in reports)


def test_one_address_listed_twice_does_not_split_a_scan():
    rows = [f"7,hall,{address},-50" for address in (A, B, A, C)]
    assert len(items("\n".join(["scan,room,mac,rssi", *rows]))) == 1


def test_with_no_time_or_number_a_repeat_starts_the_next_scan():
    assert scans(f"room,mac,rssi\nhall,{A},-50\nhall,{B},-60\nhall,{A},-51\n") == [{A: -50, B: -60}, {A: -51}]


def test_readings_with_times_of_their_own_are_gathered_into_sweeps():
    rows = [f"{1700000000000 + ms},hall,{address},-50" for ms, address in [(0, A), (90, B), (60_000, C), (60_070, A)]]
    assert scans("\n".join(["time,room,mac,rssi", *rows])) == [{A: -50, B: -50}, {A: -50, C: -50}]


def test_a_scan_number_used_again_on_another_day_is_another_scan():
    text = f"scan,date,room,mac,rssi\n1,2024-03-01,hall,{A},-50\n1,2024-03-02,hall,{B},-60\n"
    assert scans(text) == [{A: -50}, {B: -60}]


def test_a_place_on_a_scans_first_row_holds_for_its_other_rows():
    reports = items(f"scan,x,y,mac,rssi\n1,3,4,{A},-50\n,,,{B},-60\n1,,,{C},-70\n2,,,{A},-55\n")
    assert [(len(report.wifi), report.location) for report in reports] == [(3, Location(x=3, y=4)), (1, None)]


@pytest.mark.parametrize("headings", ["MAC Address,RSSI [dBm]", "bssid,Rssi (D Bm)", "Adresse,Pegel", "ap,level"])
def test_the_address_and_level_are_found_under_other_headings(headings):
    assert scans(f"scan,room,{headings}\n1,hall,{A},-50\n1,hall,{B},-60 dBm\n") == [{A: -50, B: -60}]


def test_details_of_a_reading_are_kept_and_cell_towers_are_not():
    text = (
        "scan,room,type,mac,ssid,freq (GHz),age_s,rssi\n"
        f"1,hall,WIFI,{A},home_nomap,2.437,1.5,-50\n1,hall,BLE,{B},,,,-70\n1,hall,LTE,262_01_7,,,,-90\n"
    )
    [report] = items(text)
    assert (report.wifi, report.ble) == ([WifiReading(A, -50, 2437, "home_nomap", 1500)], [BleReading(B, -70)])


def test_an_address_that_a_spreadsheet_rounded_is_not_a_new_transmitter():
    [report], notes = read(f"scan,room,mac,rssi\n1,hall,{A},-50\n1,hall,2.00E+10,-60\n")
    assert levels(report) == {A: -50}
    assert "line 3: '2.00E+10' is an address that a spreadsheet rounded" in notes


def test_levels_without_addresses_ask_for_the_column():
    with pytest.raises(InvalidInputError, match="--column transmitter=NAME"):
        items("room,sender,rssi\nhall,north,-50\n")


@pytest.mark.parametrize("start_ms", [1_700_000_000_000, 1_700_002_799_995], ids=["any time", "across the hour"])
def test_times_that_differ_by_milliseconds_and_are_partly_equal_keep_their_scan_whole(start_ms):
    random, rows, heard = Random(1), [], []
    for number in range(95):
        time_ms = start_ms + 2_000 * number
        heard.append({f"AP{n}": random.randint(-90, -40) for n in random.sample(range(10), random.randint(5, 10))})
        for name, dbm in heard[-1].items():
            time_ms += random.choice([0, 0, 1, 3, 40])
            rows.append(f"{time_ms},{number // 5},0,{name},{dbm}")
    assert scans("\n".join(["time,x,y,ap,rssi", *rows])) == heard


def test_levels_without_a_sign_are_read_as_dbm():
    assert scans(f"scan,room,mac,rssi\n1,hall,{A},47\n1,hall,{B},80\n") == [{A: -47, B: -80}]


def test_a_filler_is_not_heard_in_either_shape_of_table():
    long = f"scan,room,mac,rssi\n1,hall,{A},-50\n1,hall,{B},-100\n2,lab,{A},-100\n2,lab,{B},-60\n"
    assert scans(long) == scans(f"room,{A},{B}\nhall,-50,-100\nlab,-100,-60\n") == [{A: -50}, {B: -60}]


@pytest.mark.parametrize("name", ['"guest', '"guest" net', '"', 'tv 55"'])
def test_a_quote_in_a_network_name_costs_nothing(name):
    rows = [f"{n},hall,{ssid},{address},-5{n}" for n in range(3) for ssid, address in [(name, A), ("office", B)]]
    assert scans("\n".join(["scan,room,ssid,mac,rssi", *rows])) == [{A: -50 - n, B: -50 - n} for n in range(3)]


def test_quotes_in_the_names_of_two_rows_do_not_join_them():
    assert scans(f'scan,room,ssid,mac,rssi\n1,hall,"guest,{A},-50\n2,lab,tv 55",{B},-60\n') == [{A: -50}, {B: -60}]


def test_a_quoted_cell_may_still_span_lines():
    text = f'scan,room,remark,mac,rssi\n1,hall,"by the\ndoor",{A},-50\n1,hall,,{B},-60\n'
    assert scans(text) == [{A: -50, B: -60}]


def test_a_network_that_opts_out_beside_its_address_is_not_read():
    assert scans(f"scan,room,ap,rssi\n1,hall,home_nomap ({A}),-50\n1,hall,AP2,-60\n") == [{"AP2": -60}]


def test_of_two_columns_of_times_the_written_one_counts():
    rows = [
        f"2026/03/02-09:15:{second}|net|{address}|-45dBm|2437MHz|~3.1m|{1513425932899 + 70_000 * n}"
        for second in (20, 25)
        for n, address in enumerate([A, B, C])
    ]
    header = "Time Stamp|SSID|BSSID|Strength|Primary Frequency|Distance|Timestamp"
    reports = items("\n".join([header, *rows]), unlabelled=True)
    assert [(f"{report.time:%F %T}", len(report.wifi)) for report in reports] == [
        ("2026-03-02 09:15:20", 3),
        ("2026-03-02 09:15:25", 3),
    ]
