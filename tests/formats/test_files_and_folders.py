import gzip
import subprocess
import sys
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats.importing import ImportOptions, read_path
from app.formats.source import MAX_LINE_CHARS, MAX_UPLOAD_BYTES
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Location
from tests.formats.files import A, items, levels, read
from tests.formats.test_json_records import FIND3, REPORT, WALK, lines
from tests.formats.test_phone_logs import LOG, TRACE
from tests.formats.test_scan_tables import CLEAN

ESP32 = f"CSI_DATA,AP,{A},-73,11,1,0,1,1,1,0,0,0,0,-93,0,1,1,80272146,0,101,0,0,80.36,128,[{'3 4 ' * 64}]\n".encode()


def from_disk(path, **options):
    imported = read_path(path, ImportOptions(**options))
    return list(imported.items), "\n".join(imported.notes)


@pytest.fixture
def library(tmp_path):
    for month in (1, 2):
        folder = tmp_path / f"{month:02}"
        folder.mkdir()
        (folder / "trn01rss.csv").write_text("-90,100,-60\n100,-70,100\n")
        (folder / "trn01crd.csv").write_text("12.5,29.25,3\n8.5,29.25,5\n")
        (folder / "trn01tms.csv").write_text(f"20160{month}02155217232\n20160{month}02155260000\n")
        (folder / "trn01ids.csv").write_text("101\n102\n")
    (tmp_path / "Readme.txt").write_text("These are the scans of a library.\nThey were taken each month.\n")
    return tmp_path


def test_a_library_tree_a_month_and_one_file_agree(library):
    tree, notes = from_disk(library)
    assert len(tree) == 4
    assert tree[:2] == from_disk(library / "01")[0] == from_disk(library / "01" / "trn01crd.csv")[0]
    assert (levels(tree[0]), tree[0].location) == ({"WAP001": -90, "WAP003": -60}, Location(x=12.5, y=29.25, floor=3))
    assert tree[1].time == datetime(2016, 1, 2, 15, 53, tzinfo=UTC)
    assert "Skipped Readme.txt: this is no table" in notes


def test_library_files_of_unequal_length_are_refused(library):
    (library / "01" / "trn01crd.csv").write_text("8.5,29.25,5\n")
    with pytest.raises(InvalidInputError, match=r"trn01crd\.csv has 1"):
        from_disk(library / "01")


def test_a_library_time_is_never_lost_in_silence(library):
    (library / "01" / "trn01tms.csv").write_text("20160102155217232,\n12345,\n")
    [report], notes = from_disk(library / "01")
    assert report.time == datetime(2016, 1, 2, 15, 52, 17, 232000, tzinfo=UTC)
    assert "line 2: '12345' is no time" in notes


def test_a_capture_is_one_report_and_needs_a_place():
    [report] = items(ESP32, at=Location(zone="hall"))
    assert (report.csi[0].format, report.csi[0].data, report.location.zone) == ("esp32", ESP32, "hall")
    with pytest.raises(InvalidInputError, match="--at X,Y"):
        items(ESP32)


def test_a_list_gives_captures_their_places(tmp_path):
    (tmp_path / "day 1").mkdir()
    (tmp_path / "day 1" / "a.csv.gz").write_bytes(gzip.compress(ESP32))
    (tmp_path / "list.csv").write_text(
        "file,x,y,remark\n,cm,m,\nday 1\\a.csv.gz,100,2,\ngone.csv,3,4,\nlist.csv,5,6,\n"
    )
    [report], notes = from_disk(tmp_path / "list.csv")
    assert [report] == items(ESP32, at=Location(x=1.0, y=2.0))
    assert "line 4: 'gone.csv': there is no such file" in notes
    assert "line 5: 'list.csv': this is no capture" in notes


def test_an_upload_cannot_name_files_on_the_server(library):
    (library / "a.csv").write_bytes(ESP32)
    with pytest.raises(InvalidInputError, match="lists capture files"):
        items(f"file,x,y\n{library / 'a.csv'},1,2\n", str(library / "list.csv"))
    for name in ("trn01rss.csv", str(library / "01" / "trn01rss.csv")):
        with pytest.raises(InvalidInputError, match=r"their folder|holds data"):
            items("-90,100,-60\n100,-70,100\n", name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04" + bytes(40), "save the sheet as CSV"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "neither text nor"),
        (gzip.compress(CLEAN.encode())[:-12], "cut off"),
        (gzip.compress(bytes(2**20)) * (MAX_UPLOAD_BYTES // 2**20 + 1), "more than 128 MB"),
        (gzip.compress(gzip.compress(CLEAN.encode())), "compressed twice"),
        (CLEAN.encode() + b"," * (MAX_LINE_CHARS + 1), "line 4 is longer"),
    ],
    ids=["xlsx", "image", "cut off", "bomb", "twice", "long line"],
)
def test_other_files_are_refused_with_the_cause(content, message):
    with pytest.raises(InvalidInputError, match=message):
        items(content)


def test_a_missing_file_or_an_empty_folder_is_named(tmp_path):
    with pytest.raises(InvalidInputError, match=r"cannot read gone\.csv"):
        from_disk(tmp_path / "gone.csv")
    with pytest.raises(InvalidInputError, match="no scan to import"):
        from_disk(tmp_path)


def test_equal_scans_stay_apart_and_added_rows_do_not_change_earlier_ids():
    rows = "hall,-50\nlab,-60\n" * 25
    ids = [report.id for report in items("room,AP1\n" + rows)]
    assert len(set(ids)) == 50
    assert set(ids) < {report.id for report in items("room,AP1\nattic,-70\n" + rows + rows)}


def test_notes_stay_short_however_much_is_wrong():
    _, notes = read("x,y,AP1\n" + "1,2,-50\nx,2,-50\n" * 500)
    assert notes.splitlines()[20:] == ["Skipped 480 more"]


def test_reading_a_table_does_not_load_scipy():
    code = "import sys; from tests.formats.files import items; items('room,AP1\\na,-50'); print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


SAMPLES = [CLEAN, TRACE, LOG, lines(REPORT, WALK, FIND3), f"scan,time,lat,lon,mac,rssi\n1,1700000000,1.5,2.5,{A},-50\n"]
DAMAGE = st.sampled_from([*',;\t\n"-.:/ 09e\0[{}²', "nan", "1e99", "9" * 30, "", "\ufffd"])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), DAMAGE)), st.booleans())
def test_a_damaged_file_gives_valid_items_or_a_clear_error(text, edits, survey):
    for share, length, replacement in edits:
        start = int(share * len(text))
        text = text[:start] + replacement + text[start + length :]
    try:
        found = items(text, survey=survey)
    except InvalidInputError:
        return
    for item in found:
        assert msgspec.json.decode(msgspec.json.encode(item), type=type(item)) == item
