import json
from datetime import UTC, datetime

import msgspec
import pytest

from app.formats.find3 import Find3Scan
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Location, Report
from hereabouts.wire.scans import BleReading
from hereabouts.wire.walks import Walk
from tests.formats.files import A, B, items, levels, read

REPORT = {"wifi": [{"bssid": A, "rssi": -50}], "location": {"x": 1, "y": 2}}
WALK = {"id": "w1", "floor": 2, "scans": [{"t": 1.5, "wifi": REPORT["wifi"]}]}
FIND3 = {
    "f": "Home",
    "d": " Pi",
    "t": 1700000000123,
    "l": "Kitchen ",
    "s": {"wifi": {A: -48}, "bluetooth": {B: -70}},
}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_an_export_keeps_its_ids_and_tells_walks_from_reports():
    records = [{**REPORT, "id": "r1", "device": "d"}, WALK]
    assert items(lines(*records)) == [msgspec.convert(records[0], Report), msgspec.convert(WALK, Walk)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([REPORT]),
        json.dumps([REPORT], indent=2),
        json.dumps(REPORT, indent=2),
        "// a comment\n\n" + lines(REPORT),
        lines(REPORT).replace("-50", "-50.0").replace(A, A.upper().replace(":", "-")),
        f"x,y,{A}\n1,2,-50\n",
    ],
)
def test_every_layout_gives_the_same_report_and_id(text):
    assert items(text) == items(lines(REPORT))


@pytest.mark.parametrize(
    "bad",
    [
        '{"wifi": [',
        json.dumps({"wifi": REPORT["wifi"], "locaton": {"x": 1, "y": 2}}),
        json.dumps({**REPORT, "location": {"x": 1}}),
        json.dumps({"location": REPORT["location"]}),
        '{"wifi": ' + "[" * 100_000,
    ],
    ids=["cut off", "mistyped", "half a place", "no readings", "nested"],
)
def test_a_bad_line_is_skipped_and_named(bad):
    reports, notes = read(lines(REPORT) + bad + "\n" + lines(REPORT))
    assert len(reports) == 2
    assert notes.startswith("Skipped line 2: ")


def test_a_fault_in_an_array_names_its_line():
    assert "line 3:" in read(f"[\n{json.dumps(REPORT)},\n{{}}\n]")[1]
    with pytest.raises(InvalidInputError, match="line 3:"):
        items(f"[\n{json.dumps(REPORT)},\n{{oops}}\n]")


def test_a_find3_dump_gives_rooms_as_zones_and_leaves_out_tracking():
    [report], notes = read(lines(FIND3, {**FIND3, "l": ""}), "home.learn.1.jsons")
    assert (report.location, report.device) == (Location(zone="kitchen"), "pi")
    assert (levels(report), report.ble) == ({A: -48}, [BleReading(B, -70)])
    assert report.time == datetime(2023, 11, 14, 22, 13, 20, 123000, tzinfo=UTC)
    assert "name no room: 1" in notes
    with pytest.raises(InvalidInputError, match="not part of the map"):
        items(lines(FIND3), "home.track.1.jsons")


def test_odd_find3_readings_do_not_cost_the_scan():
    sensors = {"wifi": {A: -48, B: 10**30, "": -50, "attic": None}, "bluetooth": None, "temperature": {"a": "warm"}}
    report = msgspec.convert({"t": 0, "s": sensors}, Find3Scan).to_report()
    assert (levels(report), report.time, report.location) == ({A: -48}, None, None)
