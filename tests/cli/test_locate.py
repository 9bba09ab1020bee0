"""`hereabouts locate FILE` on a simulated building."""

import json

import pytest

from tests.service.test_walks import walk
from tests.support.building import ACCESS_POINTS, address, miss_m, report, scan

HEADER = ",".join(map(address, range(len(ACCESS_POINTS))))
STRANGER = {"wifi": [{"bssid": "00:00:5e:00:53:01", "rssi": -60}]}


@pytest.fixture(scope="module")
def site(sqlite_api):
    return sqlite_api.surveyed_site()


@pytest.fixture
def hereabouts(commands, site):
    commands.settings |= {"url": site.api.url, "site": site.id}
    return commands


def levels(x, y):
    return ",".join(str(reading["rssi"]) for reading in scan(x, y)["wifi"])


def located(hereabouts, lines, *options, encoding="utf-8"):
    (hereabouts.folder / "scans").write_text("\n".join(lines), encoding=encoding)
    return parsed(hereabouts.output("locate", "scans", *options))


def parsed(output):
    return [json.loads(line) for line in output.splitlines()]


def test_every_row_gets_one_line_with_its_id_and_a_miss_says_why(hereabouts):
    rows = [
        f"id,x,y,WAP999,{HEADER}",
        "silent,1,1" + "," * 9,
        f"first,,,,{levels(1.5, 1.5)}",
        "stranger,1,1,-60" + "," * 8,
        f"misplaced,here,1,,{levels(1.5, 1.5)}",
        f"typo,1,1,-6o,{levels(10.5, 7.5)}",
        "short,1,1",
    ]

    silent, first, stranger, misplaced, typo, short = answers = located(hereabouts, rows)

    assert [each["line"] for each in answers] == [2, 3, 4, 5, 6, 7]
    assert [each["id"] for each in answers] == ["silent", "first", "stranger", "misplaced", "typo", None]
    assert max(miss_m(first, 1.5, 1.5), miss_m(typo, 10.5, 7.5)) < 2
    assert ["reason" in each for each in answers] == ["x" not in each for each in answers]
    assert silent["reason"] == "nothing was heard"
    assert "in this site's map" in stranger["reason"]
    assert "'here'" in misplaced["reason"]
    assert "3 cells" in short["reason"]


def test_the_options_that_an_error_advises_are_taken(hereabouts):
    rows = [f"Nº,x,y,z,{HEADER}", f"é,1,1,0,{levels(1.5, 1.5)}", f"ü,1,1,3,{levels(4.5, 4.5)}"]
    (hereabouts.folder / "scans").write_text("\n".join(rows))
    assert "--column ignore=z" in hereabouts.run("locate", "scans").stderr

    options = "--column", "ignore=z", "--column", "scan=Nº", "--encoding", "cp1252", "--unlabelled"
    assert [each["id"] for each in located(hereabouts, rows, *options, encoding="cp1252")] == ["é", "ü"]


def test_a_row_without_an_id_has_the_one_that_import_stores(hereabouts, sqlite_api):
    answers = located(hereabouts, [f"x,y,{HEADER}", *[f"1,1,{levels(1, 1)}"] * 2])
    other = sqlite_api.site()
    hereabouts.output("import", "scans", "--site", other.id, "--no-calibrate")
    assert [each["id"] for each in answers] == [each["id"] for each in other.exported()]


def test_a_scan_that_is_refused_costs_only_its_own_line(hereabouts):
    percent = {"wifi": [{"bssid": address(n), "rssi": 40 + n} for n in range(3)]}
    records = [{"id": "empty"}, report(1.5, 1.5, id="a"), percent | {"id": "percent"}, report(4.5, 4.5, id="b")]

    answers = parsed(hereabouts.output("locate", "-", input=json.dumps(records)))

    assert [each["id"] for each in answers] == ["empty", "a", "percent", "b"]
    assert ["reason" in each for each in answers] == [True, False, True, False]


def test_rows_keep_their_order_across_batches(hereabouts):
    records = [{} if n % 500 == 0 else STRANGER if n % 333 == 0 else scan(1.5, 1.5) for n in range(1_501)]

    answers = located(hereabouts, [json.dumps(record | {"id": str(n)}) for n, record in enumerate(records)])

    assert [int(each["id"]) for each in answers] == list(range(1_501))
    assert [int(each["id"]) for each in answers if "reason" in each] == [0, 333, 500, 666, 999, 1000, 1332, 1500]


def test_a_folder_names_its_files_and_a_walk_the_times_of_its_scans(hereabouts):
    (folder := hereabouts.folder / "day").mkdir()
    (folder / "a.json").write_text(json.dumps(walked := walk() | {"id": "round"}))
    readings = [f"{n},{each['bssid']},{each['rssi']}" for n in (1, 2) for each in scan(n, n)["wifi"]]
    (folder / "b.csv").write_text("\n".join(["scan,bssid,rssi", *readings, f"2,{address(9)},loud"]))

    *on_walk, one, two = parsed(hereabouts.output("locate", "day"))

    assert [(a["file"], a["id"], a["t"]) for a in on_walk] == [("a.json", "round", s["t"]) for s in walked["scans"]]
    assert [(each["file"], "x" in each, "line" in each) for each in (one, two)] == [("b.csv", True, False)] * 2


def test_a_lone_scan_without_an_answer_fails_the_command(hereabouts):
    result = hereabouts.run("locate", "-", input=json.dumps(STRANGER))
    assert result.returncode == 1
    assert json.loads(result.stdout)["reason"] in result.stderr
