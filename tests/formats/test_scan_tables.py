import gzip
import lzma
from datetime import UTC, datetime

import pytest

from app.formats.importing import ImportOptions, read_bytes
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Location
from tests.formats.files import A, B, items, levels, read
from tests.formats.workbooks import ods, xls, xlsx

CLEAN = f"""\
time,x,y,floor,device,{A},{B}
2024-03-01 10:00:00,1.5,2.25,0,Jörg,-50,100
2024-03-14 10:00:05,1234.5,-3,1,Jörg,-55.5,-60
"""
HEADER, FIRST, SECOND = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";")
RESPELLED = {
    "semicolons and decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "separator line": "sep=;\n" + SEMICOLONS,
    "title": "Survey of March\nDate,2024-03-20\n\n" + CLEAN,
    "settings above the header": "Survey,,,,,,\nOffset,-1,,,,,\n" + CLEAN,
    "empty rows and a total": f"{HEADER}\n\n{FIRST}\n,,,,,,\n{SECOND}\nTotal,1236,-0.75,1,,-105.5,40\n",
    "two files joined": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}",
    "capitals": CLEAN.replace(HEADER, HEADER.upper()),
    "units": CLEAN.replace(HEADER, f"Time (UTC),X (m),y_m,Floor,Device,{A} [dBm],RSSI {B}"),
    "units row": f"{HEADER}\n,m,m,,,dBm,dBm\n{FIRST}\n{SECOND}",
    "centimetres": CLEAN.replace("x,y", "x [cm],y").replace("1.5,2.25", "150,225").replace("1234.5,-3", "123450,-300"),
    "two files joined, with their columns in another order": "\n".join(
        [HEADER, FIRST, *(",".join(line.split(",")[::-1]) for line in (HEADER.upper(), SECOND))]
    ),
    "levels without a sign": CLEAN.replace("-5", "5").replace("-60", "60"),
    "Excel on Windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "utf-16, high byte first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "reversed columns": "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
    "other columns": f"{HEADER},remark,mag_x,mean RSSI\n{FIRST},fine,-31,-50\n{SECOND},,-40,-58",
    "typographic minus": CLEAN.replace(",-", ",−"),
    "whole numbers with a point": CLEAN.replace("-50,100", "-50.0,100.0").replace(",1,", ",1.0,"),
    "day first": CLEAN.replace("2024-03-01", "01/03/2024").replace("2024-03-14", "14/03/2024"),
    "month first": CLEAN.replace("2024-03-01", "3/1/24").replace("2024-03-14", "3/14/24"),
    "month names": CLEAN.replace("2024-03-01", "1 Mar 2024").replace("2024-03-14", "14 Mar 2024"),
    "date and time apart": CLEAN.replace("time", "date,time").replace(" 10:", ",10:"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


def test_a_row_becomes_a_report():
    first, second = items(CLEAN)
    assert (levels(first), levels(second)) == ({A: -50}, {A: -55.5, B: -60})
    assert second.location == Location(x=1234.5, y=-3, floor=1)
    assert (second.time, second.device) == (datetime(2024, 3, 14, 10, 0, 5, tzinfo=UTC), "Jörg")


@pytest.mark.parametrize("content", RESPELLED.values(), ids=RESPELLED)
def test_another_spelling_gives_the_same_reports_and_ids(content):
    reports, notes = read(content, "other name.txt")
    assert reports == items(CLEAN)
    assert "Skipped" not in notes


def test_ujiindoorloc_has_metres_for_degrees_and_columns_that_are_no_transmitters():
    text = (
        "WAP001,WAP002,LONGITUDE,LATITUDE,FLOOR,BUILDINGID,SPACEID,RELATIVEPOSITION,USERID,PHONEID,TIMESTAMP\n"
        "100,-97,-7541.25,4864920.75,2,1,106,2,2,23,1371713733\n"
        "100,100,-7536.5,4864934.25,2,0,0,0,0,23,1371713691\n"
    )
    imported = read_bytes("trainingData.csv", text.encode(), ImportOptions())
    [report] = imported.items
    assert (levels(report), report.device) == ({"WAP002": -97}, "23")
    assert report.location == Location(x=-7541.25, y=4864920.75, floor=2)
    assert report.time == datetime(2013, 6, 20, 7, 35, 33, tzinfo=UTC)
    assert imported.origin is None
    assert "not used: 'BUILDINGID', 'SPACEID'" in imported.description
    assert "Rows left out because nothing was heard: 1 (first in line 3)" in imported.notes


@pytest.mark.parametrize("mark", ["100", "", "0", "-110", "-200", "NaN", "n/a", "-100", "-105.0"])
def test_every_mark_for_not_heard_is_understood(mark):
    reports = items(f"room,AP1,AP2,AP3\nhall,-50,{mark},{mark}\nlab,{mark},-60,{mark}\n")
    assert [levels(report) for report in reports] == [{"AP1": -50}, {"AP2": -60}]


def test_a_weak_reading_is_kept_where_the_table_has_another_mark():
    assert levels(items("room,AP1,AP2,AP3\nhall,-100,100,100\n")[0]) == {"AP1": -100}


def test_a_transmitter_that_is_first_heard_far_down_is_kept():
    reports = items("room,office,lobby,cellar\n" + "hall,-50,-60,\n" * 1500 + "hall,,,-70\n")
    assert levels(reports[-1]) == {"cellar": -70}


def test_beacons_are_told_by_their_heading_or_by_an_option():
    text = "room,AP1,beacon2\nhall,-50,-70\n"
    assert [beacon.id for beacon in items(text)[0].ble] == ["beacon2"]
    assert [beacon.id for beacon in items(text, bluetooth=True)[0].ble] == ["AP1", "beacon2"]


def test_an_unreadable_level_costs_only_itself():
    [report], notes = read("room,AP1,AP2\nhall,-50,#REF!\n")
    assert levels(report) == {"AP1": -50}
    assert "line 2: the reading of 'AP2' only: '#REF!'" in notes


@pytest.mark.parametrize(
    "place", ["#DIV/0!,2,0", "1,,0", "NaN,2,0", "inf,2,0", "1,2,", "1,2,1.5", "1,5,2,5,0", "1,2", "1.291.385,2,0"]
)
def test_a_row_with_an_unreadable_place_is_skipped_and_named(place):
    reports, notes = read(f"AP1,x,y,floor\n-50,1,2,3\n-60,{place}\n-70,4,5,3\n", at=Location(x=9, y=9))
    assert [levels(report)["AP1"] for report in reports] == [-50, -70]
    assert "Skipped line 3" in notes


def test_a_blank_place_is_unlabelled_and_said_so_or_takes_the_given_one():
    text = "x,y,AP1\n1,2,-50\n,,-60\n"
    reports, notes = read(text)
    assert reports[1].location is None
    assert "imported as unlabelled: 1 (first in line 3)" in notes
    placed = items(text, at=Location(x=7, y=8), floor=2, device="pi")
    assert [report.location for report in placed] == [Location(x=1, y=2, floor=2), Location(x=7, y=8, floor=2)]
    assert placed[0].device == "pi"


def test_degrees_suggest_an_origin_that_one_wild_fix_does_not_move():
    text = "lat,lng,AP1\n12.0,80.0,-50\n49.4613,11.1109,-50\n49.4614,11.1110,-50\n"
    assert read_bytes("a.csv", text.encode(), ImportOptions()).origin == (49.4613, 11.111)


def test_rooms_ignore_letter_case_but_not_floors_or_buildings():
    assert {report.location.zone for report in items("room,AP1\nHall,-50\nhall ,-60\n")} == {"Hall"}
    reports = items("room,floor,AP1\nhall,0,-50\nhall,1,-60\n")
    assert [report.location.zone for report in reports] == ["hall (floor 0)", "hall (floor 1)"]
    assert items("room,building,floor,AP1\n12,A,0,-50\n12,B,0,-60\n")[1].location.zone == "12 (building B)"


@pytest.mark.parametrize(
    ("content", "message", "options", "location"),
    [
        ("Raum,AP1\nFlur,-50\n", "'Raum'.*--column zone=NAME", {"columns": ["zone=raum"]}, Location(zone="Flur")),
        ("AP1,AP2\n-50,-60\n", "--unlabelled", {"unlabelled": True}, None),
        ("x;y;AP1\n1,234;2;-50\n", "line 2.*'1,234'.*--decimal-comma", {"decimal_comma": True}, Location(x=1.234, y=2)),
        ("x,y,z,AP1\n1,2,3,-50\n1,2,4,-50\n", "floor=z", {"columns": ["floor=z"]}, Location(x=1, y=2, floor=3)),
        ("x,up,AP1\n1,2,-50\n", "--column y=NAME", {"columns": ["y=up"]}, Location(x=1, y=2)),
        ("lon,lat,AP1\n1,2,-50\n9,20,-50\n", "x=lon", {"columns": ["x=lon", "y=lat"]}, Location(x=1, y=2)),
        ("x (steps),y,AP1\n2,5,-50\n", "--scale", {"scale": 0.6}, Location(x=1.2, y=3)),
        ("room,lobby\nhall,-50\n", "wifi=lobby", {"columns": ["wifi=lobby"]}, Location(zone="hall")),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(content, message, options, location):
    with pytest.raises(InvalidInputError, match=message):
        items(content)
    assert items(content, **options)[0].location == location


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("x,y,AP1\n", "no rows"),
        ("1.5,2.5,-50\n", "line 1 holds data"),
        ("x (px),y (px),AP1\n1,2,-50\n", "convert it to metres"),
        ("x,y,AP1,AP2\n1,2,3,55\n", "percentages or normalised"),
        (f"room,mac,signal\nhall,{A},55\n", "percentages or normalised"),
        ("room,AP1,AP2\nhall,-50,-60\nroom,AP2,AP3\nlab,-50,-60\n", "line 3 is a header with other columns"),
        ("x,y,AP1,AP2\n1,2,-0.5,1.1\n", "'-0.5' is no signal strength"),
        (f"x,y,bssid_1,rssi_1\n1,2,{A},-50\n", "'bssid_1' holds addresses"),
        ("x,y,x,AP1\n1,2,3,-50\n", "both give the x"),
        ("x;y;AP1\n1,5;2.345;-50\n", "'2.345' may be a fraction or thousands"),
        ("lat,lon,AP1\n494613,111109,-50\n", "not one site's degrees"),
        (f"room,{A},{A.upper()}\nhall,-50,-50\n", "one transmitter"),
        ("Once upon a time there was\nno table here at all.\n", "no table"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(content, message):
    with pytest.raises(InvalidInputError, match=message):
        items(content)


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_a_workbook_gives_what_its_csv_gives(write):
    times = [datetime.fromisoformat(text) for text in ("2024-03-01 10:00", "2024-03-14 10:00:05")]
    first, second = map(str, times) if write is ods else times
    rows = [["Survey"], [], ["time", "x", "y", "device", A, B], [first, 1.5, 2, "Jörg", -50, None]]
    rows.append([second, 3, -4, "Jörg", -55.5, -60])
    text = f"time,x,y,device,{A},{B}\n{times[0]},1.5,2,Jörg,-50,\n{times[1]},3,-4,Jörg,-55.5,-60\n"
    assert items(write(Notes=[["Measured in March"]], Scans=rows)) == items(text)


@pytest.mark.parametrize("room", ["Küche", "Salle à manger", "Baño", "Straße"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_name_keeps_its_letters_however_far_down_it_first_comes(room, encoding):
    text = "room,AP1,remark\r\n" + f"hall,-50,{'x' * 1_000}\r\n" * 300 + f"{room},-60,\r\n"
    assert items(text.encode(encoding))[-1].location.zone == room


@pytest.mark.parametrize(
    ("encoding", "rooms"),
    [
        ("cp1252", ["Café"]),
        ("cp1252", ["Køkken", "Soveværelse"]),
        ("cp1250", ["Łazienka", "Garaż"]),
        ("cp1250", ["Kuchyně", "Předsíň"]),
        ("cp1251", ["Кухня"]),
        ("cp1253", ["Κουζίνα"]),
        ("cp1254", ["Giriş"]),
        ("cp932", ["台所", "会議室"]),
        ("gbk", ["厨房", "卧室", "客厅"]),
        ("cp949", ["주방", "침실"]),
        ("cp950", ["廚房", "臥室"]),
    ],
)
def test_excel_on_windows_may_save_in_the_code_page_of_any_country(encoding, rooms):
    text = "room;AP1\r\n" + "".join(f"{room};-50\r\n" for room in rooms)
    assert [report.location.zone for report in items(text.encode(encoding))] == rooms


@pytest.mark.parametrize("room", ["Küche", "Кухня", "厨房"])
def test_a_stray_byte_in_a_networks_name_garbles_no_room(room):
    text = f"room,bssid,rssi,ssid\n{room},{A},-50,home\n{room},{B},-60,caf".encode() + b"\xe9\n"
    assert [report.location.zone for report in items(text)] == [room]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-32"])
def test_an_encoding_that_cannot_be_told_is_asked_for(encoding):
    with pytest.raises(InvalidInputError, match="--encoding"):
        items(CLEAN.encode(encoding))
    assert items(CLEAN.encode(encoding), encoding=encoding) == items(CLEAN)


def test_a_unit_on_one_axis_holds_for_both():
    [report], notes = read("x (ft),y,AP1\n10,20,-50\n")
    assert (report.location, notes) == (Location(x=3.048, y=6.096), "Column 'y' is read in 'ft' too")


def test_a_room_stays_one_with_a_stray_period_or_wide_letters():
    reports = items("room,AP1\nHall,-50\nhall.,-51\n\uff28all,-52\n")
    assert {report.location.zone for report in reports} == {"Hall"}


def test_levels_without_a_sign_are_found_under_any_name_that_says_dbm():
    assert levels(items("room,lobby (dBm),stairs (dBm)\nhall,47,80\n")[0]) == {"lobby": -47, "stairs": -80}


def test_numbered_columns_are_followed_into_a_second_header():
    text = "room,1,2\nhall,-50,-60\nroom,2,1\nlab,-70,-80\n"
    assert [levels(report) for report in items(text)] == [{"1": -50, "2": -60}, {"1": -80, "2": -70}]


def test_a_column_of_a_network_that_opts_out_is_not_read():
    [report], notes = read(f"room,home_nomap ({A}),office ({B}),guest_nomap\nhall,-50,-60,-70\n")
    assert levels(report) == {B: -60}
    assert "_nomap" in notes


def test_one_level_without_its_sign_costs_that_reading_and_gets_advice_that_helps():
    [_, report], notes = read("room,AP1,AP2\nhall,-50,-60\nhall,47,-61\n")
    assert levels(report) == {"AP2": -61}
    assert notes.endswith("'47' is no signal strength: write dBm, such as -47")
