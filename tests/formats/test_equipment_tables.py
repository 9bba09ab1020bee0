import json
from datetime import UTC, datetime

import pytest
from msgspec import to_builtins

from app.formats.equipment_files import read_equipment
from app.formats.importing import ImportOptions, read_bytes
from app.formats.notes import Notes
from app.formats.source import upload
from hereabouts.errors import InvalidInputError
from tests.formats.files import A, B, C, items, levels
from tests.formats.workbooks import ods, xlsx

INVENTORY = [
    ["Access points, north wing"],
    [],
    ["AP name", "BSSID 2.4 GHz", "BSSID 5 GHz", "Switch MAC", "X (cm)", "Y (cm)", "Floor", "Height (ft)", "Room"],
    ["Hall", A.upper(), B.replace(":", "-"), "02:00:00:00:ff:ff", 450, -125.5, "Ground", 10, "Hall"],
    ["Lab", None, "0200.0000.000c", "02:00:00:00:ff:ff", None, None, "Level 2", None, "Lab"],
    [],
    ["Exported from the controller"],
]
HALL = {"x": 4.5, "y": -1.255, "floor": 0, "height_m": 3.048, "name": "Hall"}
LISTED = [{"id": A, **HALL}, {"id": B, **HALL}, {"id": C, "zone": "Lab", "name": "Lab"}]


def as_text(rows, separator=",", point="."):
    def text(cell):
        return "" if cell is None else str(cell).replace(".", point) if isinstance(cell, float) else str(cell)

    return "\r\n".join(separator.join(map(text, row)) for row in rows)


def encoded(content):
    return content.encode() if isinstance(content, str) else content


def listed(content, **options):
    source = upload("list", encoded(content), None)
    return to_builtins(read_equipment(source, ImportOptions(**options), Notes()).entries)


@pytest.mark.parametrize(
    "content",
    [
        as_text(INVENTORY),
        as_text(INVENTORY, ";", ","),
        as_text(INVENTORY, "\t").encode("utf-16"),
        xlsx(Notes=[["Ask facilities for changes"]], List=INVENTORY),
        ods(List=INVENTORY),
        json.dumps(LISTED, indent=1),
    ],
    ids=["csv", "semicolons", "utf-16", "xlsx", "ods", "json"],
)
def test_an_inventory_reads_the_same_however_it_is_saved_and_import_knows_it(content):
    assert listed(content) == LISTED
    imported = read_bytes("list", encoded(content), ImportOptions())
    assert (to_builtins(imported.equipment.entries), list(imported.items)) == (LISTED, [])


@pytest.mark.parametrize(
    ("text", "options", "entries"),
    [
        ("id,room\nnode,Kitchen\ntv,Lounge", {}, [{"id": "node", "zone": "Kitchen"}, {"id": "tv", "zone": "Lounge"}]),
        (f"MAC,Label\n{A},Kitchen", {}, [{"id": A, "zone": "Kitchen"}]),
        (f"mac,lat,lon\n,-,-\n{A},52.1,-4.2", {"floor": 3}, [{"id": A, "lat": 52.1, "lon": -4.2, "floor": 3}]),
        (f'bssids,x,y\n"{A}, {B}",1,2', {}, [{"id": A, "x": 1, "y": 2}, {"id": B, "x": 1, "y": 2}]),
        (f"mac,x,y,height\n,ft,ft,\n{A},10,0,240 cm", {}, [{"id": A, "x": 3.048, "y": 0, "height_m": 2.4}]),
        (f"Gerät,Raum\n{A},Küche", {"columns": ["zone=Raum"]}, [{"id": A, "zone": "Küche"}]),
        (f"id,mac,room\nAP1,{A},Hall", {"columns": ["transmitter=id"]}, [{"id": "AP1", "zone": "Hall"}]),
    ],
)
def test_other_shapes_of_list(text, options, entries):
    assert listed(text, **options) == entries


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("02:00:00:00:0c,1,2,0,", "no MAC address"),
        ("2E+11,1,2,0,", "a spreadsheet rounded"),
        (",1,2,0,", "no address"),
        (f"{C},1,,0,", "not a number"),
        (f"{C},,,0,", "no place"),
        (f"{C},1,2,,", "floor is blank"),
        (f"{C},1,2,0,240", "no height"),
        (f"{C},1,2", "has 3 cells"),
        ("Second floor,,,,", "no MAC address"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_read(row, cause):
    text = f"Title\nbssid,x,y,floor,height\n{A},1,2,0,2\n{row}\n{B},3,4,0,2"
    with pytest.raises(InvalidInputError, match=f"^(row|line) 4: .*{cause}"):
        listed(text)


@pytest.mark.parametrize(
    "text",
    [
        f"bssid,x,y,quality\n{A},1,2,70\n{B},1,2,50\n{A},3,2,60\n{B},3,2,40",
        f"bssid,x,y,signal\n{A},1,2,70\n{B},1,2,50",
        "id,x,y,kitchen,hall\ns1,1,2,70,30\ns2,3,4,50,60",
        "id,x,y\n1,1,2\n2,3,4",
    ],
)
def test_scans_that_cannot_be_read_are_not_taken_for_equipment(text):
    with pytest.raises(InvalidInputError):
        read_bytes("scans.csv", text.encode(), ImportOptions())


def test_a_workbook_of_several_tables_asks_which_and_a_merged_floor_holds_for_each_row():
    upstairs = [["mac", "x", "y", "floor"], [A, 1.234, 2], [B, 3, 4]]
    workbook = xlsx(("D2:D3", 1), Ground=[["mac", "room"], [C, "Hall"]], Upstairs=upstairs)
    with pytest.raises(InvalidInputError, match="'Ground', 'Upstairs': give --sheet"):
        listed(workbook)
    assert [(each["x"], each["floor"]) for each in listed(workbook, sheet="upstairs")] == [(1.234, 1), (3, 1)]
    with pytest.raises(InvalidInputError, match=r"^row 5: .*no place"):
        listed(xlsx(List=[[], [], [None, "mac", "room"], [None, A, "Hall"], [None, B]]))


def test_a_workbook_of_scans_is_a_table_like_any_other():
    when = datetime(2024, 3, 1, 9, 30, tzinfo=UTC)
    [report] = items(xlsx(Survey=[["time", "x", "y", A, B], [when.replace(tzinfo=None), 0.1 + 0.2, 2, -50, None]]))
    assert (report.time, report.location.x, levels(report)) == (when, 0.3, {A: -50})
