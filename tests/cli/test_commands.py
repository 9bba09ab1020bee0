import json

import pytest

from tests.cli.test_serve import write_table
from tests.service.test_walks import send, walk
from tests.support import building
from tests.support.api import Site
from tests.support.building import PLACES, miss_m, report
from tests.support.servers import free_port


@pytest.fixture
def hereabouts(commands, sqlite_api):
    commands.settings["url"] = sqlite_api.url
    return commands


def test_an_export_imports_into_another_site_with_its_walks(hereabouts, sqlite_api):
    site = sqlite_api.surveyed_site()
    send(site, walk())
    assert "47 lines" in hereabouts.output("export", "all.ndjson", "--site", site.id)
    assert "Model 1 now serves" in hereabouts.output("import", "all.ndjson", "--site", "copy")
    copy = Site(sqlite_api, "copy")
    assert [each["id"] for each in copy.exported()] == [each["id"] for each in site.exported()]
    assert copy.exported("walks") == site.exported("walks")


def test_each_row_of_a_table_is_located_and_nothing_is_stored(hereabouts, sqlite_api):
    site = sqlite_api.surveyed_site()
    write_table(hereabouts.folder / "scans.csv")
    answers = map(json.loads, hereabouts.output("locate", "scans.csv", "--site", site.id).splitlines())
    assert max(miss_m(answer, *place) for answer, place in zip(answers, PLACES * 3, strict=True)) < 2
    assert site.count == 36


def test_a_key_made_here_imports_into_its_own_site_until_it_is_revoked(hereabouts, sqlite_api):
    hereabouts.output("sites", "create", "annex", "--cell-size", 2, "--origin", "40,-3", "--no-auto-calibrate")
    key = hereabouts.output("keys", "create", "--site", "annex", "--name", "[bold]mine").strip()
    write_table(hereabouts.folder / "scans.csv")
    assert "Stored 36 reports in site annex" in hereabouts.output("import", "scans.csv", "--key", key)
    [row] = [line for line in hereabouts.output("keys", "list").splitlines() if "[bold]mine" in line]
    hereabouts.output("keys", "revoke", row.split()[0])
    assert "revoked" in hereabouts.run("import", "scans.csv", "--key", key).stderr


def test_calibrate_and_roll_back(hereabouts, sqlite_api):
    site = sqlite_api.surveyed_site()
    assert "Model 2 now serves" in hereabouts.output("calibrate", "--site", site.id, "--method", "knn")
    hereabouts.output("models", "--site", site.id, "--activate", 1)
    assert site.admin("GET")["model"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["import", "missing.csv", "--site", "s"], "missing.csv"),
        (["import", "missing.csv", "--at", "here"], "X,Y"),
        (["calibrate", "--site", "nowhere"], "no site 'nowhere'"),
        (["sites", "create", "bad name"], "id"),
        (["sites", "list", "--url", f"http://127.0.0.1:{free_port()}"], "is running"),
        (["locate"], "--wifi"),
    ],
)
def test_an_error_is_one_line_that_names_its_cause(hereabouts, arguments, cause):
    result = hereabouts.run(*arguments)
    [line] = result.stderr.splitlines()
    assert (result.returncode, cause in line) == (1, True)


def test_an_export_carries_the_origin_and_zones_that_give_its_locations_meaning(hereabouts, sqlite_api):
    site, elsewhere = sqlite_api.site(origin={"lat": 0, "lon": 0}), sqlite_api.site(origin={"lat": 0, "lon": 0.001})
    site.admin("PUT", "zones/desk", {"polygon": [[10, 10], [12, 10], [12, 12], [10, 12]]})
    site.report([report(0, 0, location=at) for at in ({"lat": 0.001, "lon": 0}, {"x": 1, "y": 1}, {"zone": "desk"})])
    hereabouts.output("export", "all.ndjson", "--site", site.id)
    hereabouts.output("import", "all.ndjson", "--site", "same-frame", "--no-calibrate")
    uploaded = sqlite_api.site()
    uploaded.admin("POST", "imports", content=(hereabouts.folder / "all.ndjson").read_bytes())
    assert (
        Site(sqlite_api, "same-frame").admin("GET", "cells")
        == uploaded.admin("GET", "cells")
        == site.admin("GET", "cells")
    )
    assert "another origin" in hereabouts.run("import", "all.ndjson", "--site", elsewhere.id).stderr
    assert elsewhere.count == 0


def test_held_back_reports_are_listed_and_accepted(hereabouts, sqlite_api):
    site = sqlite_api.surveyed_site()
    site.report(building.in_centimetres(device="tablet"))
    site.calibrate()
    assert "tablet" in hereabouts.output("sites", "health", "--site", site.id)
    assert "Selected 36 held-back" in hereabouts.run("reports", "accept", "--site", site.id, input="n\n").stdout
    assert "now serves" in hereabouts.output("reports", "accept", "--device", "tablet", "--site", site.id, "--yes")
    assert site.admin("GET", "health")["held_back"] == []


def test_an_import_that_stops_halfway_is_taken_back_with_the_command_that_it_names(hereabouts, sqlite_api):
    site = sqlite_api.site()
    write_table(hereabouts.folder / "scans.csv")
    (hereabouts.folder / "future.csv").write_text("time,x,y,AP1\n2099-01-01 10:00,1,2,-50\n")
    stopped = hereabouts.run("import", "scans.csv", "future.csv", "--site", site.id)
    assert (stopped.returncode, "36 reports" in stopped.stderr) == (1, True)
    assert "scans.csv, future.csv" in hereabouts.output("reports", "batches", "--site", site.id)
    command = stopped.stderr.splitlines()[0].partition(": hereabouts ")[2].split()
    assert "Selected 36 reports" in hereabouts.run(*command, input="n\n").stdout
    assert site.count == 36
    assert "Deleted 36 reports" in hereabouts.output(*command, input="y\n")
    assert site.count == 0


def test_zones_are_merged_and_deleted(hereabouts, sqlite_api):
    site = sqlite_api.site()
    site.report([report(1, 1, location={"zone": name}) for name in ("hall", "hal", "[b]attic")])
    hereabouts.output("zones", "rename", "hal", "Hall", "--merge", "--yes", "--site", site.id)
    hereabouts.output("zones", "delete", "[b]attic", "--yes", "--site", site.id)
    assert hereabouts.output("zones", "list", "--site", site.id).split()[3:] == ["hall", "-", "-"]


def test_a_costly_setting_is_announced_and_a_script_is_not_asked(hereabouts, sqlite_api):
    site = sqlite_api.surveyed_site()
    for more, size in ((["--dry-run"], 1.2), ([], 2)):
        result = hereabouts.run("sites", "set", site.id, "--cell-size", 2, *more, input="")
        assert ("deletes model 1" in result.stderr, site.admin("GET")["cell_size_m"]) == (True, size)
