from datetime import UTC, datetime

import msgspec
import pytest

from app.formats.importing import ImportOptions, read_path
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Location
from hereabouts.wire.scans import BleReading, WifiReading
from hereabouts.wire.walks import Anchor, GnssFix, Walk
from tests.formats.files import A, B, C, items, read

TRACE = f"""\
#\tSiteID:1\tFloorName:B1
1700000000000\tTYPE_WAYPOINT\t10\t20
1700000000020\tTYPE_ACCELEROMETER\t0.1\t1.8\t9.6\t3
1700000000020\tTYPE_ACCELEROMETER_UNCALIBRATED\t7\t7\t7\t0\t0\t0\t3
1700000001500\tTYPE_BEACON\tUUID\t0\t0\t-56\t-80\t9.5\t{C}\t1700000001500
1700000002000\tTYPE_WIFI\t\t{A}\t-50\t2412\t1700000001700
1700000002000\tTYPE_WIFI\tshop\t{B}\t-60\t5180\t1699999990000
1700000009000\tTYPE_WIFI\t\t{A}\t-55\t2412\t1700000009000
1700000008000\tTYPE_WAYPOINT\t18\t24
"""
LOG = f"""\
% Date of creation: Wed Jun 14 10:00:58 GMT+02:00 2023
ACCE;0.10;500.00;0.1;1.8;9.6;3
ACCE;0.12;500.02;0.2;1.8;9.6;3
ACCE;0.20;500.04;0.3;1.8;9.6;3
AHRS;0.10;500.00;49.9;11.5;-16.5;0.4;0.03;-0.08;3
GNSS;0.96;1686729678.0;49.4612;11.1110;346.0;79.5;9.0;0.1;22;19
GNSS;0.97;1686729678.0;49.4612;11.1110;346.0;79.5;9.0;0.1;22;19
POSI;1.0;1;49.4610;11.1100;0;100
WIFI;2.0;501.9;semi;colon;{A};2437;-60
POSI;5.0;2;49.4614;11.1108;0;100
WIFI;7.0;506.9;net;{A};-70
POSI;9.0;3;49.4614;11.1108;-2;100
BLE4;20.5;iBeacon;{C};-90;0;1;1;UUID
POSI;30.0;4;0.0;0.0;0;0
"""


def test_a_trace_is_a_walk_from_its_first_waypoint():
    [walk] = items(TRACE)
    assert (walk.start, walk.floor) == (datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC), -1)
    assert walk.anchors == [Anchor(t=0, x=10, y=20, floor=-1)]
    assert walk.imu.accelerometer == [(0.02, 0.1, 1.8, 9.6)]
    assert walk.scans[0].wifi == [WifiReading(A, -50, 2412, None, 300), WifiReading(B, -60, 5180, "shop", 12_000)]
    assert [(scan.t, scan.ble) for scan in walk.scans] == [(2, [BleReading(C, -80)]), (9, [])]


def test_a_survey_places_the_scans_between_the_waypoints():
    [report], notes = read(TRACE, survey=True, floor=4)
    assert report.location == Location(x=12, y=21, floor=4)
    assert report.time == datetime(2023, 11, 14, 22, 13, 22, tzinfo=UTC)
    assert "after the last: 1" in notes


def test_a_floor_name_that_tells_no_number_asks_for_one():
    with pytest.raises(InvalidInputError, match=r"'LG'.*--floor"):
        items(TRACE.replace("B1", "LG"))


def test_a_getsensordata_log_is_a_walk_with_even_sensor_times_and_each_fix_once():
    [walk] = items(LOG)
    assert walk.start == datetime(2023, 6, 14, 8, 0, 58, tzinfo=UTC)
    assert [row[0] for row in walk.imu.accelerometer] == [0.10, 0.12, 0.14]
    assert walk.imu.rotation_vector == [(0.1, 0.4, 0.03, -0.08)]
    assert walk.gnss == [GnssFix(0.96, 49.4612, 11.111, accuracy_m=9, satellites=19)]
    assert [(anchor.t, anchor.floor) for anchor in walk.anchors] == [(1, 0), (5, 0), (9, -2)]
    assert [scan.wifi for scan in walk.scans] == [
        [WifiReading(A, -60, 2437, "semi;colon")],
        [WifiReading(A, -70, None, "net")],
        [],
    ]
    assert (walk.scans[2].t, walk.scans[2].ble) == (21, [BleReading(C, -90)])


def test_a_survey_leaves_out_the_stairs():
    [report], notes = read(LOG, survey=True)
    assert report.location == Location(lat=49.4611, lon=11.1102, floor=0)
    assert "on different floors: 1" in notes


@pytest.mark.parametrize("line", ["ACCE;3;5;NaN;1;9;3", "ACCE;3;5;0.1", "WIFI;3.0;", "GNSS;1;2;95;0;0;0;1;0;1;1"])
def test_a_bad_line_does_not_cost_the_walk(line):
    walks, notes = read(LOG + line)
    assert walks == items(LOG)
    assert "Skipped line 15" in notes


def test_a_survey_does_not_bridge_a_waypoint_that_it_cannot_read():
    text = TRACE + "1700000004000\tTYPE_WAYPOINT\t1x\t50\n"
    with pytest.raises(InvalidInputError, match=r"line 10.*waypoint"):
        items(text, survey=True)


def test_real_logs_give_walks_that_the_service_takes(public_data):
    imported = read_path(public_data / "gnss" / "IPIN2023_T3_TrainingTrial01_repetition01.txt.xz", ImportOptions())
    [walk] = imported.items
    assert msgspec.json.decode(msgspec.json.encode(walk), type=Walk) == walk
    assert (len(walk.gnss), sum(len(scan.wifi) for scan in walk.scans), imported.notes.skipped) == (243, 982, 0)
