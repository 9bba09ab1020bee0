import pytest

from tests.support import building
from tests.support.api import problem
from tests.support.building import PLACES, miss_m, scan
from tests.support.servers import eventually


def versions(site):
    return [(model["version"], model["active"]) for model in site.admin("GET", "models")]


@pytest.mark.parametrize("method", ["auto", "mkmmd", "knn"])
def test_each_method_gives_a_model_that_serves_as_soon_as_its_job_has_succeeded(sqlite_api, method):
    site = sqlite_api.site()
    site.report(building.survey())
    job = site.calibrate(method)
    assert (job["model"], job["published"], job["progress"]) == (1, True, 1)
    assert sum(miss_m(site.locate(scan(*place)), *place) for place in PLACES) / len(PLACES) < 1
    assert site.admin("GET", "models/1")["record"]["held_out"]["mean_m"] < 3


def test_a_rollback_restores_the_answer_and_outlasts_a_run_that_is_no_better(api):
    site = api.surveyed_site()
    site.calibrate("auto")
    kept, before = site.admin("GET")["model"], site.locate(scan(3, 3))
    site.calibrate("knn")
    site.admin("POST", f"models/{kept}/activate")
    assert site.locate(scan(3, 3)) == before
    assert not site.calibrate("auto")["published"]
    assert site.locate(scan(3, 3)) == before
    assert "no model 99" in problem(api.http.post(f"{site.admin_path}/models/99/activate"), 404)


def test_a_rollback_gives_way_to_a_run_that_really_is_better(sqlite_api):
    site = sqlite_api.surveyed_site()
    site.admin("POST", "models/1/activate")
    site.report(building.survey(day=200, replaced=7))
    assert site.calibrate("auto")["published"]


def test_a_report_more_is_only_refitted_unless_an_admin_chose_the_model(sqlite_api):
    def refitted(day):
        site.report(building.survey(seed=day, day=day)[:1])
        return site.calibrate("auto")["detail"].startswith("refitted")

    site = sqlite_api.site()
    site.report(building.survey(rounds=4))
    site.calibrate("auto")
    assert refitted(day=2)
    assert site.admin("GET", "models/2")["record"]["refitted"]
    site.admin("POST", "models/2/activate")
    assert not refitted(day=3)


def test_old_models_go_but_never_the_active_one(api):
    site = api.surveyed_site(keep_models=2)
    for _ in range(3):
        site.calibrate()
    eventually(lambda: versions(site) == [(4, True), (3, False)])


def test_a_new_site_calibrates_itself(api):
    site = api.site(auto_calibrate=True)
    site.report(building.survey())
    eventually(lambda: site.post("locate", scan(1, 1)).status_code == 200)
    assert [job["reason"] for job in site.admin("GET", "jobs")] == ["the site has its first reports"]


def test_erasing_a_device_replaces_every_model_and_leaves_no_trace(api):
    site, own = api.site(), {"bssid": "the-leavers-own-router", "rssi": -45}
    site.report(building.survey())
    site.report([each | {"wifi": [*each["wifi"], own]} for each in building.survey(seed=1, device="the/leaver")])
    site.calibrate()
    site.locate(scan(1, 1) | {"device": "the/leaver"})
    erased = site.admin("DELETE", "devices/the/leaver")
    assert (erased["reports"], site.count) == (36, 36)
    assert api.wait(erased["job"])["published"]
    assert versions(site) == [(2, True)]
    assert site.admin("GET", "devices") == []
    assert problem(site.post("locate", {"wifi": [own]}), 404)
    files = list(api.settings.data_dir.glob("*"))
    eventually(lambda: all(b"leaver" not in file.read_bytes() for file in files))


def test_erasing_the_only_device_leaves_no_model(api):
    site = api.site()
    site.report(building.survey(device="only"))
    site.calibrate()
    assert api.wait(site.admin("DELETE", "devices/only")["job"])["status"] == "succeeded"
    assert (versions(site), site.admin("GET", "cells")) == ([], [])
    assert problem(site.post("locate", scan(1, 1)), 409)


def test_erasing_a_device_that_sent_nothing_keeps_the_models(api):
    assert api.surveyed_site().admin("DELETE", "devices/typo") == {"reports": 0, "walks": 0, "job": None}
