import pytest

from hereabouts.errors import InvalidInputError
from hereabouts.wire.scans import RangeReading
from tests.formats.files import A, B, items, levels, read


def ranges(scan):
    return {reading.id: reading.distance_m for reading in scan.ranges}


def test_round_trip_times_in_millimetres_stand_beside_levels():
    first, second = items(
        "X,Y,AP1 RTT(mm),AP2 RTT(mm),AP1 RSS(dBm),AP2 RSS(dBm),LOS APs\n"
        "1,2,4210,100000,-58,-200,1\n"
        "3,4,-120,15300,-40,-80,1 2\n"
    )
    assert (ranges(first), levels(first)) == ({"AP1": 4.21}, {"AP1": -58})
    assert (ranges(second), levels(second)) == ({"AP1": -0.12, "AP2": 15.3}, {"AP1": -40, "AP2": -80})


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("AP1 range_m,AP1 range std", "4.21,0.38"),
        ("AP1 RTT（mm）,AP1 RTT std", "4 210,38 cm"),
        ("range_AP1,std_AP1", "4.21,0.38"),
        ("AP1 (cm),AP1 SD (mm)", "421,380"),
        ("AP1 distanceMm,AP1 distanceStdDevMm", "4210,380"),
        ("AP1 RTT [m],AP1 accuracy", '"4,21","0,38"'),
    ],
)
def test_ranges_alone_in_other_spellings_with_their_deviations(headings, cells):
    [report] = items(f"x,y,{headings}\n1,2,{cells}\n")
    assert (report.ranges, report.wifi) == ([RangeReading("AP1", 4.21, 0.38)], [])


def test_a_row_a_reading_gives_levels_and_ranges_and_honours_an_opt_out():
    [first, second], notes = read(
        "scan,x,y,mac,ssid,distanceMm,distanceStdDevMm,rssi\n"
        f"1,0,0,{A},a,4210,380,-58\n1,0,0,{B},b,0,0,-70\n"
        f"2,5,0,{A},a,9000,0,\n2,5,0,{B},b_nomap,3000,100,\n"
    )
    assert (first.ranges, levels(first)) == ([RangeReading(A, 4.21, 0.38)], {A: -58, B: -70})
    assert (second.ranges, levels(second)) == ([RangeReading(A, 9)], {})
    assert "no level or range: 1" in notes
    assert [ranges(each) for each in items("room,anchor,distance\nHall,a1,2.5\nHall,a2,4\nHall,a1,2.6\n")] == [
        {"a1": 2.5, "a2": 4},
        {"a1": 2.6},
    ]


def test_a_distance_beside_levels_may_be_a_guess_and_counts_only_when_asked_for():
    text = f"x,y,bssid,rssi,Distance\n1,2,{A},-58,3.1\n"
    assert ranges(items(text)[0]) == {}
    assert ranges(items(text, columns=["range=Distance"])[0]) == {A: 3.1}
    assert ranges(items("x,y,AP1,AP2,ping RTT (ms),GPS range\n1,2,-50,-60,12,30\n")[0]) == {}


def test_an_unknown_unit_stops_the_import_and_a_bad_cell_costs_only_itself():
    with pytest.raises(InvalidInputError, match=r"'AP1 RTT \(mm\)'"):
        items("x,y,AP1 RTT\n1,2,4210\n")
    with pytest.raises(InvalidInputError, match="too short for mm"):
        items("x;y;AP1 RTT (mm)\n1,5;2;4.210\n")
    with pytest.raises(InvalidInputError, match="convert it to metres"):
        items("x,y,AP1 RTT (ns)\n1,2,28\n")
    [report], notes = read("x,y,AP1 range,AP2 range\n1,2,failed,4.5\n")
    assert (ranges(report), "line 2: the range to 'AP1' only" in notes) == ({"AP2": 4.5}, True)
