"""Walk jobs and calibrations write the same rows."""

import pytest

from app.services import job_queue
from app.storage import sites, walks
from tests.jobs.steps import claim, next_ready, run_jobs
from tests.service.test_walks import walk
from tests.support.building import miss_m, scan
from workers.jobs import place_walk, retrain
from workers.jobs.context import SupersededError
from workers.jobs.running import run_job

METRES_A_DEGREE = 111_319
MOVED = {"origin": {"lat": 0, "lon": -100 / METRES_A_DEGREE}}


def walked_site(api):
    site = api.site(origin={"lat": 0, "lon": 0})
    for y in (1.5, 4.5, 7.5):
        anchors = [{"t": t, "lat": y / METRES_A_DEGREE, "lon": (1.5 + t) / METRES_A_DEGREE} for t in (0, 9)]
        site.post("walks", walk(f"w{y}", y, anchors=anchors))
    run_jobs(api)
    return site


def assert_in_the_new_frame(site):
    assert [each["location"]["x"] > 95 for each in site.exported()] == [True] * 30
    assert miss_m(site.locate(scan(4.5, 4.5)), 104.5, 4.5) < 5


def test_a_calibration_that_was_queued_earlier_waits_for_the_walks(idle_api):
    site = walked_site(idle_api)
    site.admin("PATCH", "", {"cell_size_m": 2})
    site.admin("PATCH", "", MOVED)
    assert next_ready(idle_api, "calibration") is None
    run_jobs(idle_api)
    assert_in_the_new_frame(site)


def test_a_walk_whose_job_was_cancelled_stays_out_of_the_model_until_it_is_placed(idle_api):
    site = walked_site(idle_api)
    site.admin("PATCH", "", MOVED)
    idle_api.call("POST", f"/v1/admin/jobs/{next_ready(idle_api, 'walk')}/cancel")
    run_jobs(idle_api)
    assert min(cell["x"] for cell in site.locate(scan(1.5, 1.5), top=1000)["cells"]) > 95
    run_job(idle_api.context, next_ready(idle_api, "walk"))
    assert_in_the_new_frame(site)


def test_no_refit_follows_a_walk_that_was_placed_again(idle_api):
    walked_site(idle_api).start_calibration()
    run_jobs(idle_api)
    database = idle_api.context.database
    with database.read() as connection:
        [row] = sites.every(connection)
    assert retrain._unchallenged_record(database, row)
    with database.write() as connection:
        job_queue.place_again(connection, row.pk, walks.pks(connection, row.pk)[0], "a test asks for it")
    run_job(idle_api.context, next_ready(idle_api, "walk"))
    assert retrain._unchallenged_record(database, row) is None


def test_a_walk_job_that_read_a_scan_since_deleted_stores_nothing(idle_api, monkeypatch):
    site, place = idle_api.site(), place_walk.place_walk
    job = site.post("walks", walk()).json()["job"]

    def delete_meanwhile(*arguments):
        site.admin("DELETE", "reports", params={"since": "2024-03-02T10:00:05Z"})
        return place(*arguments)

    monkeypatch.setattr(place_walk, "place_walk", delete_meanwhile)
    with pytest.raises(SupersededError):
        place_walk.run(idle_api.context, claim(idle_api, job), lambda *_: None)
    assert site.count == 0
