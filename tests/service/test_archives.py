import io
import json
import sys
import zipfile

import pytest
from typer.testing import CliRunner

from app.cli.sites import cli
from app.services import sites
from app.services.copies import rebuilding
from tests.service.test_walks import send, walk
from tests.support import building
from tests.support.api import ADMIN_KEY, Site, problem
from tests.support.timeline import Timeline
from workers.jobs import retention

PLAN = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 3"/>'
ORIGIN = {"lat": 48.1, "lon": 11.5, "rotation_deg": 30.0}


def furnished(api):
    site = api.site(name="Works", cell_size_m=2.0, origin=ORIGIN, keep_models=7)
    api.http.put(f"{site.admin_path}/floors/-1/plan", content=PLAN, params={"width_m": 12, "x": -2}).raise_for_status()
    site.admin("PUT", "zones/Küche", {"polygon": [[0, 0], [4, 0], [4, 4]]})
    site.admin("POST", "map", {"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [9, 9]]]}, params={"outline": True})
    site.admin("PUT", "equipment", [{"id": building.address(0), "x": 0, "y": 0, "name": "Door"}])
    site.admin("PUT", "tags/keys", {"addresses": ["00:00:5e:00:53:01"]})
    site.admin("PUT", "tags/watch", {"irk": "ab" * 16})
    site.post("batches/import-1/reports?source=first.csv", building.survey(rounds=1), site.key("reporter"))
    site.report(building.scan(1, 1) | {"location": {"lat": 48.101, "lon": 11.5, "floor": 3}})
    site.admin("PUT", "pins/phone", {"location": {"zone": "Attic"}})
    site.report(building.scan(1, 1) | {"device": "phone"})
    site.admin("DELETE", "pins/phone")
    site.admin("PATCH", "", {"radius_m": 50})
    return site


def download(site):
    return site.api.http.get(f"{site.admin_path}/archive").raise_for_status().content


def unpacked(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        return {name: files.read(name) for name in files.namelist()}


def packed(files, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def files(sqlite_api):
    return unpacked(download(furnished(sqlite_api)))


def test_a_deleted_site_is_rebuilt_from_its_archive(api):
    site = furnished(api)
    send(site, walk())
    views = "floors", "zones", "equipment", "batches"
    before, archive = [site.admin("GET", view) for view in views], download(site)
    settings = site.admin("GET")
    site.admin("DELETE")

    rebuilt = api.http.put(f"{site.admin_path}/archive", content=archive).raise_for_status().json()
    assert rebuilt["site"] | {"created": settings["created"]} == settings
    assert ["1 tag needs one again" in warning for warning in rebuilt["warnings"]] == [True]
    assert [site.admin("GET", view) for view in views] == before
    assert api.http.get(f"{site.admin_path}/floors/-1/plan").content == PLAN
    assert [(each["location"], each["scans"]) for each in site.admin("GET", "stays")] == [({"zone": "Attic"}, 1)]
    old, new = unpacked(archive), unpacked(download(site))
    assert b"ab" * 16 not in b"".join(old.values())
    assert new["walks.ndjson"] == old["walks.ndjson"] != b""
    assert new["reports.ndjson"].splitlines()[:14] == old["reports.ndjson"].splitlines()[:14]
    api.call("POST", f"/v1/admin/jobs/{rebuilt['job']['id']}/cancel")
    site.calibrate()
    assert building.miss_m(site.locate(building.scan(7.5, 4.5)), 7.5, 4.5) < 2
    assert site.count == settings["reports"]
    assert "already" in problem(api.http.put(f"{site.admin_path}/archive", content=archive), 409)
    assert site.count == settings["reports"]


def test_an_archive_that_knows_no_periods_is_rebuilt_whole(sqlite_api, files):
    setup = json.loads(files["site.json"])
    del setup["calibrated_periods"], setup["last_model"]
    lines = [json.loads(line) for line in files["reports.ndjson"].splitlines()]
    reports = "\n".join(json.dumps({name: line[name] for name in line.keys() - {"period"}}) for line in lines)
    archive = packed(files | {"site.json": json.dumps(setup), "reports.ndjson": reports})
    rebuilt = sqlite_api.http.put("/v1/admin/sites/timeless/archive", content=archive).raise_for_status().json()
    assert rebuilt["site"]["reports"] == len(lines)
    assert sqlite_api.wait(rebuilt["job"])["status"] == "succeeded"
    site = Site(sqlite_api, "timeless")
    assert building.miss_m(site.locate(building.scan(7.5, 4.5)), 7.5, 4.5) < 2
    site.admin("DELETE")


def test_an_archive_that_was_unpacked_and_packed_again_is_read(sqlite_api, files):
    setup = json.loads(files["site.json"])
    setup["frame"]["equipment"], setup["batches"] = [], []
    edited = files | {"site.json": json.dumps(setup).encode("utf-8-sig"), "walks.ndjson": b"\r\n"}
    edited["reports.ndjson"] = b"\r\n".join(each for each in files["reports.ndjson"].splitlines() if b"Attic" in each)
    again = {f"works/{name}": content for name, content in edited.items()} | {"__MACOSX/works/._site.json": b"\0"}
    rebuilt = sqlite_api.http.put("/v1/admin/sites/repacked/archive", content=packed(again)).json()
    assert (rebuilt["site"]["reports"], rebuilt["site"]["floors"]) == (1, [-1, 0, 3])
    Site(sqlite_api, "repacked").admin("DELETE")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda files: files["reports.ndjson"], "no whole, plain ZIP"),
        (lambda files: b"", "no whole, plain ZIP"),
        (lambda files: packed(files)[:-40], "no whole, plain ZIP"),
        (lambda files: packed(files).replace(b"phone", b"phony"), "no whole, plain ZIP"),
        (lambda files: packed(files, zipfile.ZIP_LZMA), "unusual method"),
        (lambda files: packed({"scans.csv": b""}), "one site.json"),
        (lambda files: packed({n: c for n, c in files.items() if "plans" not in n}), "lacks -1.svg"),
        (lambda files: packed(files | {"reports.ndjson": files["reports.ndjson"][:-9]}), "reports.ndjson, line 14"),
        (lambda files: packed(files | {"site.json": b'{"lifts": [],' + files["site.json"][1:]}), "later release"),
    ],
)
def test_a_damaged_archive_is_named_as_such_and_leaves_no_site(sqlite_api, files, spoil, cause):
    assert cause in problem(sqlite_api.http.put("/v1/admin/sites/damaged/archive", content=spoil(files)), 422)
    problem(sqlite_api.http.get("/v1/admin/sites/damaged"), 404)


def test_a_rebuild_that_is_killed_shows_no_site_blocks_no_second_try_and_is_cleared_away(idle_api, files, monkeypatch):
    def stored_sites():
        retention.run_due(database)
        with database.read() as connection:
            return connection.exec_driver_sql("SELECT count(*) FROM sites").scalar()

    database, time = idle_api.context.database, Timeline(monkeypatch)
    with monkeypatch.context() as killed:
        killed.setattr(rebuilding, "_finish", lambda *_: sys.exit())
        killed.setattr(sites, "remove", lambda *_: None)
        with pytest.raises(SystemExit):
            rebuilding.rebuild(database, "works", io.BytesIO(packed(files)))
    assert idle_api.call("GET", "/v1/admin/sites") == []
    assert idle_api.call("PUT", "/v1/admin/sites/works/archive", content=packed(files))["site"]["reports"] == 14
    assert stored_sites() == 2
    time.seconds = 2 * 3_600
    assert (stored_sites(), Site(idle_api, "works").count) == (1, 14)


def test_the_commands_download_rebuild_and_trim_a_site(sqlite_api, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(cli, [*map(str, arguments), "--url", sqlite_api.url, "--key", ADMIN_KEY])
        assert result.exit_code == 0, result.output
        return result.output

    site, copy = sqlite_api.site(), Site(sqlite_api, "copy")
    site.report([building.report(1, 1), building.scan(1, 1) | {"location": {"x": 1, "y": 1, "floor": -7}}])
    run("download", site.id, tmp_path / "site.zip")
    assert "2 reports" in run("rebuild", "copy", tmp_path / "site.zip")
    assert "Removed floor -7 and 1 report" in run("remove-floor", "--floor", -7, "--site", "copy", "--yes")
    assert "with 1 report" in run("delete", "copy", "--dry-run")
    assert copy.exported() == site.exported()[:1]
    run("delete", "copy", "--yes")
