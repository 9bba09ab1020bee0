import json
import re

import pytest
from sqlalchemy import update

from app.services.intake import walks
from app.storage.tables import reports as report_table
from hereabouts.errors import UnavailableError
from tests.jobs.steps import calibrated_site, claim, run_jobs
from tests.service.test_models import versions
from tests.service.test_walks import placed, send, walk
from tests.support.api import bearer, problem
from tests.support.building import report, scan
from tests.support.servers import eventually
from workers.jobs import retrain
from workers.jobs.context import SupersededError

STRAY = {"bssid": "heard-only-by-mistake", "rssi": -45}


def delete(site, **selection):
    return site.admin("DELETE", "reports", params=selection)


def key_id(site, secret):
    return site.api.call("GET", "/v1/key", headers=bearer(secret))["id"]


def mistakes():
    return [{"wifi": [STRAY], "location": {"x": 30, "y": 30}, "device": "careless"}] * 6


def upload(site, *items, name="file.ndjson"):
    return site.admin("POST", "imports", content="\n".join(map(json.dumps, items)), params={"name": name})


def test_each_condition_narrows_the_selection(api):
    site = api.site()
    secret = site.key("reporter")
    site.post("reports", [report(1, 1, device="a", time=f"2024-03-01T10:0{n}:00Z") for n in range(4)], secret)
    site.report([report(2, 2, device="a"), report(3, 3, id="doubted"), scan(3, 3) | {"location": {"zone": "Hall"}}])
    with api.context.database.write() as connection:
        connection.execute(update(report_table).where(report_table.c.id == "doubted").values(held="it disagrees"))
    for selection, count in (
        ({"device": "a"}, 5),
        ({"device": ""}, 2),
        ({"key": key_id(site, secret)}, 4),
        ({"device": "a", "key": "environment"}, 1),
        ({"zone": " hall"}, 1),
        ({"zone": "nowhere"}, 0),
        ({"held": True}, 1),
        ({"since": "2024-03-01T11:01:00+01:00", "until": "2024-03-01T10:03:00Z"}, 2),
    ):
        foreseen = delete(site, dry_run=True, **selection)
        assert (foreseen["reports"], foreseen["walks"], foreseen["job"]) == (count, 0, None), selection
    assert (site.count, site.admin("GET", "jobs")) == (7, [])
    assert delete(site, device="")["reports"] == 2
    assert (site.count, site.admin("GET", "zones"), len(site.admin("GET", "cells"))) == (5, [], 2)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("", "nothing is selected"),
        ("dry_run=true", "nothing is selected"),
        ("device=a&sinse=2024-01-01T00:00:00Z", "'sinse'"),
        ("device=a&dryrun=true", "'dryrun'"),
        ("device=a&dry_run=", "dry_run"),
        ("device=b&device=a", "2 times"),
        ("device=a&since=", "since"),
        ("since=2024", "since"),
        ("since=2024-01-01T00:00:00", "since"),
        ("since=2024-02-01T00:00:00Z&until=2024-01-01T00:00:00Z", "before"),
        ("device=a&batch=", "batch"),
        ("held=false", "held"),
    ],
)
def test_an_unclear_selection_deletes_nothing(sqlite_api, query, cause):
    site = sqlite_api.site()
    site.report(report(1, 1, device="a"))
    assert cause in problem(sqlite_api.http.delete(f"{site.admin_path}/reports?{query}"), 422)
    assert site.count == 1


def test_only_the_models_that_learned_the_deleted_reports_go(idle_api):
    site = calibrated_site(idle_api)
    site.report(mistakes())
    site.start_calibration()
    run_jobs(idle_api)
    eventually(lambda: site.post("locate", {"wifi": [STRAY]}).status_code == 200)
    assert "model 2 for good" in delete(site, device="careless", dry_run=True)["warnings"][0]
    job = delete(site, device="careless")["job"]
    assert "since been deleted" in problem(idle_api.http.post(f"{site.admin_path}/models/2/activate"), 409)
    run_jobs(idle_api)
    assert (idle_api.job(job)["status"], versions(site)) == ("succeeded", [(3, True), (1, False)])
    for version in (1, 3):
        site.admin("POST", f"models/{version}/activate")
        assert problem(site.post("locate", {"wifi": [STRAY]}), 404)


def test_nothing_is_retrained_if_the_active_model_never_saw_them(api):
    site = api.surveyed_site()
    site.report(mistakes())
    site.calibrate()
    site.admin("POST", "models/1/activate")
    site.report(report(1, 1, device="careless"))
    job = delete(site, device="careless")["job"]
    assert (api.job(job)["status"], versions(site)) == ("succeeded", [(1, True)])
    assert site.admin("GET", "health")["new_reports"] == 0


def test_a_calibration_that_had_read_the_deleted_reports_starts_again(idle_api):
    site = calibrated_site(idle_api)
    site.report(mistakes())
    job = site.start_calibration()

    def delete_at_the_end(_fraction, detail):
        if detail == "storing the result":
            delete(site, device="careless")

    with pytest.raises(SupersededError):
        retrain.run(idle_api.context, claim(idle_api, job), delete_at_the_end)
    run_jobs(idle_api)
    assert idle_api.job(job)["published"]
    assert problem(site.post("locate", {"wifi": [STRAY]}), 404)


def test_a_walk_loses_the_selected_scans_and_goes_with_its_last(api):
    site = api.site()
    for name, y in (("w", 1.5), ("other", 7.5)):
        send(site, walk(name, y))
    site.calibrate()
    deleted = delete(site, walk="w", since="2024-03-02T10:00:03Z", until="2024-03-02T10:00:06Z")
    assert (deleted["reports"], deleted["walks"], api.wait(deleted["job"])["status"]) == (3, 0, "succeeded")
    assert [each["t"] for each in site.exported("walks")[0]["scans"]] == [0, 1, 2, 6, 7, 8, 9]
    assert (site.count, len(site.exported()), placed(site)["status"]) == (17, 17, "placed")
    deleted = delete(site, walk="w")
    assert (deleted["reports"], deleted["walks"], [each["id"] for each in site.exported("walks")]) == (7, 1, ["other"])


def test_a_walk_that_waits_for_its_job_brings_no_deleted_scan(idle_api):
    site = idle_api.site()
    site.post("walks", walk())
    site.post("walks", walk("later", start="2024-03-03T10:00:00Z"))
    assert delete(site, since="2024-03-02T10:00:04Z")["walks"] == 1
    run_jobs(idle_api)
    assert site.count == len(site.exported()) == 4


def test_an_import_is_a_batch_with_its_walks(api):
    site = api.site()
    site.report(report(9, 9))
    summary = upload(site, report(1, 1), report(2, 2), walk(), name="monday.ndjson")
    api.wait(site.admin("GET", "jobs")[0])
    assert upload(site, report(1, 1))["batch"] is None
    [batch] = site.admin("GET", "batches")
    assert (batch["id"], batch["id"].startswith("import-")) == (summary["batch"], True)
    assert [batch[name] for name in ("kind", "source", "reports", "walks")] == ["import", "monday.ndjson", 12, 1]
    assert delete(site, key="environment", dry_run=True)["reports"] == 13
    delete(site, batch=batch["id"])
    assert (site.count, site.exported("walks"), site.admin("GET", "batches")) == (1, [], [])


def test_an_upload_that_breaks_off_says_how_to_take_it_back(sqlite_api, monkeypatch):
    def lose_the_database(*_):
        raise UnavailableError("the database is away")

    site = sqlite_api.site()
    monkeypatch.setattr(walks, "receive", lose_the_database)
    lines = "\n".join(map(json.dumps, [*(report(1, 1) for _ in range(1_001)), walk()]))
    detail = problem(sqlite_api.http.post(f"{site.admin_path}/imports", content=lines), 503)
    [batch] = site.admin("GET", "batches")
    assert re.fullmatch(f"the database is away.* 1,000 reports.* --batch {batch['id']}", detail)


def test_each_stay_is_a_batch(api):
    site = api.site()
    for x in (1, 2):
        pin = site.admin("PUT", "pins/phone", {"location": {"x": x, "y": 1}})
        site.report([scan(x, 1) | {"device": "phone"}] * x)
    listed = [(each["kind"], each["source"], each["reports"]) for each in site.admin("GET", "batches")]
    assert listed == [("stay", "phone", 2), ("stay", "phone", 1)]
    delete(site, batch=pin["batch"])
    assert [each["location"]["x"] for each in site.exported()] == [1]


def test_a_costly_change_of_settings_can_be_previewed(api):
    def warnings(**changes):
        return " ".join(site.admin("PATCH", "", changes, params={"dry_run": True})["warnings"])

    site = api.surveyed_site(origin={"lat": 40, "lon": -3})
    site.calibrate()
    assert "origin moves by 512" in warnings(origin={"lat": 40, "lon": 3})
    site.report(report(0, 0, location={"lat": 40, "lon": -3}))
    before = site.admin("GET"), site.admin("GET", "jobs")
    assert warnings(name="Annex") == ""
    assert "2 models (1, 2)" in warnings(cell_size_m=2)
    assert "model 1 " in warnings(keep_models=1)
    assert "km from the new origin" in warnings(origin={"lat": -3, "lon": 40})
    assert "km" not in warnings(origin={"lat": 40.001, "lon": -3})
    assert site.admin("DELETE", params={"dry_run": True})["warnings"]
    assert problem(api.http.patch(f"{site.admin_path}?dryrun=true", json={"cell_size_m": 2}), 422)
    assert (site.admin("GET"), site.admin("GET", "jobs")) == before
