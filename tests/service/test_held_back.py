import io
import json
import zipfile

import pytest

from app.services.copies import archive as archives
from tests.jobs.steps import calibrated_site, run_jobs
from tests.support import building
from tests.support.api import bearer, problem


def doubting_site(api):
    site = calibrated_site(api)
    secret = api.call("POST", "/v1/admin/keys", {"role": "reporter", "site": site.id, "name": "contractor"})["key"]
    site.post("reports", building.in_centimetres(device="tablet"), secret)
    recalibrate(site)
    return site, secret


def recalibrate(site):
    site.start_calibration()
    run_jobs(site.api)


def held_back(site):
    return site.admin("GET", "health")["held_back"]


def test_health_says_whose_reports_are_held_back_and_the_map_does_without_them(idle_api):
    site, _ = doubting_site(idle_api)
    health = site.admin("GET", "health")
    (held,) = health["held_back"]
    assert (held["key_name"], held["device"], held["reports"]) == ("contractor", "tablet", 36)
    assert "another unit" in held["reason"]
    assert "without 36 reports" in health["advice"]
    assert building.miss_m(site.locate(building.scan(7.5, 4.5)), 7.5, 4.5) < 1
    assert len(site.admin("GET", "cells")) == len(building.PLACES)


def test_they_are_deleted_in_one_step(idle_api):
    site, _ = doubting_site(idle_api)
    (held,) = held_back(site)
    assert site.admin("DELETE", "reports", params={"held": True, "key": held["key"]})["reports"] == 36
    assert (held_back(site), site.count) == ([], 36)


def test_once_accepted_they_are_learned_and_never_doubted_again(idle_api):
    site, secret = doubting_site(idle_api)
    assert site.admin("POST", "reports/accept", params={"device": "another"}) == {"reports": 0, "job": None}
    path = f"{site.admin_path}/reports/accept"
    problem(idle_api.http.post(path, params={"held": True}, headers=bearer(secret)), 403)
    assert "dry_run" in problem(idle_api.http.post(path, params={"held": True, "dry_run": True}), 422)

    accepted = site.admin("POST", "reports/accept", params={"held": True})
    assert (accepted["reports"], held_back(site)) == (36, [])
    run_jobs(idle_api)
    assert idle_api.job(accepted["job"])["published"]
    recalibrate(site)
    assert held_back(site) == []
    assert len(site.admin("GET", "cells")) == 2 * len(building.PLACES)


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_rebuilt_site_still_does_without_the_held_reports_and_trusts_the_accepted(idle_api):
    site = calibrated_site(idle_api)
    for device in ("tablet", "vouched-for"):
        site.report(building.in_centimetres(device=device))
    recalibrate(site)
    assert site.admin("POST", "reports/accept", params={"device": "vouched-for"})["reports"] == 36
    mapped, archive = site.admin("GET", "cells"), idle_api.http.get(f"{site.admin_path}/archive").content
    site.admin("DELETE")

    job = idle_api.call("PUT", f"{site.admin_path}/archive", content=archive)["job"]
    assert [(each["device"], each["reports"]) for each in held_back(site)] == [("tablet", 36)]
    assert [each for each in site.admin("GET", "cells") if each["x"] < 100] == mapped
    idle_api.call("POST", f"/v1/admin/jobs/{job['id']}/cancel")
    site.admin("DELETE", "reports", params={"held": True})
    recalibrate(site)
    assert (held_back(site), len(site.admin("GET", "cells"))) == ([], 2 * len(building.PLACES))


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_calibration_during_an_export_does_not_vouch_for_what_it_holds_back(idle_api, monkeypatch):
    site, walks = calibrated_site(idle_api), archives._walks
    site.report(building.in_centimetres(device="tablet"))

    def after_a_calibration(*arguments):
        recalibrate(site)
        return walks(*arguments)

    monkeypatch.setattr(archives, "_walks", after_a_calibration)
    with zipfile.ZipFile(io.BytesIO(idle_api.http.get(f"{site.admin_path}/archive").content)) as archive:
        setup, last = json.loads(archive.read("site.json")), json.loads(archive.read("reports.ndjson").splitlines()[-1])
    assert [each["device"] for each in held_back(site)] == [last["report"]["device"]] == ["tablet"]
    assert "held" not in last
    assert last["period"] >= setup["calibrated_periods"]  # so it is still to be judged
