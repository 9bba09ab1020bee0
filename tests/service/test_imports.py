"""An import is stored whole or not at all, and never doubles a survey unasked."""

import pytest

from hereabouts.errors import UnavailableError
from hereabouts.wire.fields import MAX_READINGS
from hereabouts.wire.imports import ImportSummary
from tests.service.test_walks import send, walk
from tests.support.api import problem


def table(rows=range(40), columns="", cells="", year=2024):
    lines = (f"{year}-03-01 10:{n % 60:02},{n % 8},{n // 8},-{40 + n % 50},-{50 + n // 50},-70{cells}" for n in rows)
    return "\n".join([f"time,x,y,AP1,AP2,AP3{columns}", *lines, ""])


def upload(site, text, **options):
    return site.api.http.post(f"{site.admin_path}/imports", content=text, params={"name": "scans.csv"} | options)


@pytest.fixture
def site(sqlite_api):
    return sqlite_api.site()


def test_a_question_far_down_the_file_leaves_nothing_stored(site):
    text = table(range(1_500)) + '2024-03-01 10:00,"1,234",2,-50,-60,-70\n'
    assert "--decimal-comma" in problem(upload(site, text), 422)
    assert (site.count, site.admin("GET", "batches")) == (0, [])


def test_skipped_rows_are_counted_and_most_of_them_fail_the_import(site):
    bad = "2024-03-01 10:00,here,2,-50,-60,-70\n"
    detail = problem(upload(site, table(range(4)) + bad * 140), 422)
    assert detail.startswith("skipped 140 of 144 rows, so nothing was stored: line 6: column 'x'")
    assert site.count == 0
    summary = upload(site, table(range(4)) + bad * 140, partial=True).json()
    assert (summary["reports"], summary["skipped"]) == (4, 140)
    assert upload(site, table() + bad).json()["losses"] == "Skipped 1 of 41 rows"


def test_an_import_of_which_the_site_refuses_most_fails(site):
    assert "nothing was stored: the time 2099" in problem(upload(site, table(year=2099)), 422)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (table(), {"time_zone": "Europe/Madrid"}),
        (table(columns=",floor", cells=",0"), {"name": "with floors.csv"}),
        (table(range(60)), {"device": "phone"}),
    ],
    ids=["a time zone", "a further column", "further rows and a device"],
)
def test_the_same_scans_read_another_way_can_replace_their_earlier_import(api, text, options):
    site, rows = api.site(), text.count("\n") - 1
    other, first = (upload(site, each).json()["batch"] for each in (table(range(100, 110)), table()))
    detail = problem(upload(site, text, **options), 409)
    assert first in detail
    assert "--earlier replace" in detail
    assert "the 40 reports" in upload(site, text, earlier="replace", dry_run=True, **options).json()["warnings"][0]
    assert site.count == 50

    summary = upload(site, text, earlier="replace", **options).json()
    assert (summary["reports"], summary["replaced"], site.count) == (rows, 40, rows + 10)
    assert {batch["id"] for batch in site.admin("GET", "batches")} == {other, summary["batch"]}


def test_a_file_that_has_only_grown_asks_nothing_and_both_readings_can_be_kept(site):
    upload(site, table())
    assert upload(site, table(range(60))).json()["duplicates"] == 40
    assert upload(site, table(), device="phone", earlier="keep").json()["reports"] == 40
    assert upload(site, table(), device="phone").json()["duplicates"] == 40


def test_replacing_never_costs_scans_that_would_not_come_back(site):
    upload(site, table(), name="all.csv")
    for rows in (range(20), [*range(39), *range(50, 60)]):
        assert "would be lost" in problem(upload(site, table(rows), device="phone", earlier="replace"), 409)
    assert "20 scans that these lack" in problem(upload(site, table(range(20)), name="all.csv", earlier="replace"), 409)
    one_refused = table(range(39)) + table([39], year=2099).partition("\n")[2]
    assert "nothing was replaced" in problem(upload(site, one_refused, name="all.csv", earlier="replace"), 422)
    problem(upload(site, table(year=2099), name="all.csv", earlier="replace"), 422)
    assert site.count == 40


def test_a_corrected_file_replaces_itself_with_the_rows_that_did_not_change(api):
    site = api.site()
    upload(site, table())
    corrected = table(range(39)).replace("10:00,0,0,", "10:00,9,9,")
    assert upload(site, corrected, earlier="replace").json()["reports"] == 39
    assert (site.count, site.exported()[0]["location"]) == (39, {"x": 9, "y": 9})


def test_a_replacement_that_breaks_off_changes_nothing(api, monkeypatch):
    def lose_the_database(*_):
        raise UnavailableError("the database is away")

    site = api.surveyed_site()
    upload(site, table())
    site.calibrate()
    [_, warning] = upload(site, table(), earlier="replace", dry_run=True).json()["warnings"]
    assert warning.startswith("This deletes model 2 ")
    before = site.exported(), site.admin("GET", "batches"), site.admin("GET", "models")
    monkeypatch.setattr(ImportSummary, "count_reports", lose_the_database)
    problem(upload(site, table(), device="phone", earlier="replace"), 503)
    assert (site.exported(), site.admin("GET", "batches"), site.admin("GET", "models")) == before


def test_a_placed_walk_is_not_doubled_either(site):
    send(site, walk())
    [exported] = site.exported("walks")
    copy = site.api.site()
    path, recording = f"{copy.admin_path}/imports", exported | {"id": None}
    assert site.api.call("POST", path, recording)["walks"] == 1
    site.api.wait(copy.admin("GET", "jobs")[0])
    assert site.api.call("POST", path, recording)["duplicates"] == 1
    assert "--earlier" in problem(site.api.http.post(path, json=recording | {"device": "other"}), 409)
    site.api.call("POST", path, recording | {"device": "other"}, params={"earlier": "replace"})
    assert [each["device"] for each in copy.exported("walks")] == ["other"]


def test_an_uploaded_row_is_held_to_the_limits_of_a_request(site):
    rows = (f"{x},{x},1,AP{n},-50" for x, heard in ((1, 3), (2, MAX_READINGS + 1), (3, 3)) for n in range(heard))
    summary = upload(site, "\n".join(["scan,x,y,bssid,rssi", *rows])).json()
    assert (summary["reports"], summary["rejected"] + summary["skipped"]) == (2, 1)
