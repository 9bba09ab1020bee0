from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from app.storage.jobs import MAX_ATTEMPTS
from app.storage.tables import metadata, reports
from hereabouts.errors import HereaboutsError
from tests.jobs.steps import calibrated_site, claim, next_ready, pass_time, run_jobs
from tests.service.test_walks import walk
from tests.support import building
from tests.support.building import scan
from workers.jobs import dispatch, retrain, schedule
from workers.jobs.context import SupersededError
from workers.jobs.running import run_job


def during_training(action):
    """A progress callback that does `action` once, after the reports have been read."""
    pending = [action]

    def progress(done, _detail):
        if done > 0 and pending:
            pending.pop()()

    return progress


def test_only_one_of_many_workers_gets_a_job(idle_api):
    job = idle_api.site().start_calibration()
    with ThreadPoolExecutor(8) as pool:
        assert sum(held is not None for held in pool.map(lambda _: claim(idle_api, job), range(8))) == 1


def test_a_job_that_is_delivered_twice_publishes_once(idle_api):
    site = calibrated_site(idle_api)
    run_job(idle_api.context, site.admin("GET", "jobs")[0]["id"])
    assert len(site.admin("GET", "models")) == 1


def test_a_site_calibrates_once_at_a_time_and_holds_up_neither_walks_nor_other_sites(idle_api):
    site, other = idle_api.site(), idle_api.site()
    first = site.start_calibration()
    assert site.start_calibration()["id"] == first["id"]
    assert claim(idle_api, first)
    assert claim(idle_api, site.start_calibration()) is None
    assert claim(idle_api, other.start_calibration())
    assert claim(idle_api, site.post("walks", walk()).json()["job"])


def test_a_calibration_waits_for_the_walks_that_came_before_it(idle_api):
    site = idle_api.site()
    placing, job = site.post("walks", walk()).json()["job"], site.start_calibration()
    assert next_ready(idle_api, "calibration") is None
    run_job(idle_api.context, placing["id"])
    assert next_ready(idle_api, "calibration") == job["id"]


def test_a_worker_that_was_taken_for_dead_cannot_publish(idle_api):
    site = idle_api.site()
    site.report(building.survey())
    slow = claim(idle_api, job := site.start_calibration())
    pass_time(idle_api.context.database, minutes=1)
    schedule.tick(idle_api.context)
    assert claim(idle_api, job)
    with pytest.raises(SupersededError):
        retrain.run(idle_api.context, slow, lambda *_: None)
    assert site.admin("GET", "models") == []


def test_a_job_that_keeps_killing_its_worker_stops_and_says_why(idle_api):
    site = calibrated_site(idle_api)
    job = site.start_calibration()
    for _ in range(MAX_ATTEMPTS):
        assert claim(idle_api, job)
        pass_time(idle_api.context.database, minutes=1)
        schedule.tick(idle_api.context)
    assert (idle_api.job(job)["status"], "memory" in idle_api.job(job)["detail"]) == ("failed", True)
    assert site.locate(scan(1, 1))["model"] == 1


def test_a_job_that_always_fails_backs_off_stops_says_why_and_leaves_the_old_model_serving(idle_api):
    site = calibrated_site(idle_api, auto_calibrate=True)
    with idle_api.context.database.write() as connection:
        connection.execute(update(reports).values(scan=b"\xc1 damaged"))
    job = site.start_calibration()
    for attempts, waited_s in ((1, 0), (1, 0), (2, 6), (2, 6), (3, 30)):
        pass_time(idle_api.context.database, seconds=waited_s)
        run_jobs(idle_api)
        assert idle_api.job(job)["attempts"] == attempts
    job = idle_api.job(job)
    assert (job["status"], job["attempts"], "DecodeError" in job["detail"]) == ("failed", MAX_ATTEMPTS, True)
    pass_time(idle_api.context.database, days=1)
    schedule.tick(idle_api.context)
    assert next_ready(idle_api, "calibration") is None
    assert site.locate(scan(1, 1))["model"] == 1


def test_a_site_deleted_during_its_calibration_leaves_nothing_behind(idle_api):
    site = calibrated_site(idle_api)
    site.key("reporter")
    site.post("walks", walk())
    run_jobs(idle_api)
    held = claim(idle_api, site.start_calibration())
    with pytest.raises(HereaboutsError, match="deleted"):
        retrain.run(idle_api.context, held, during_training(lambda: site.admin("DELETE")))
    with idle_api.context.database.read() as connection:
        counts = {name: connection.scalar(select(func.count()).select_from(t)) for name, t in metadata.tables.items()}
    assert {name for name, count in counts.items() if count} == {"revision"}


def test_a_device_erased_during_a_calibration_is_in_nothing_that_it_stores(idle_api):
    site = calibrated_site(idle_api)
    site.report(building.report(30, 30, device="leaver"))
    held = claim(idle_api, site.start_calibration())
    with pytest.raises(SupersededError):
        retrain.run(idle_api.context, held, during_training(lambda: site.admin("DELETE", "devices/leaver")))
    assert len(site.admin("GET", "models")) == 1
    assert len(site.admin("GET", "cells")) == len(building.PLACES)


def test_a_rollback_during_a_calibration_is_not_overwritten(idle_api):
    site = calibrated_site(idle_api)
    site.start_calibration()
    run_jobs(idle_api)
    held = claim(idle_api, site.start_calibration())
    retrain.run(idle_api.context, held, during_training(lambda: site.admin("POST", "models/1/activate")))
    job = site.admin("GET", "jobs")[0]
    assert (site.admin("GET")["model"], job["status"], job["published"]) == (1, "succeeded", False)


def test_a_broker_is_told_again_of_a_job_that_nobody_has_claimed(idle_api):
    job, sent = idle_api.site().start_calibration(), []
    for _ in range(3):
        dispatch.tick(idle_api.context, lambda *message: sent.append(message))
    assert sent == [(job["id"], "calibration")]
    pass_time(idle_api.context.database, minutes=1)
    dispatch.tick(idle_api.context, lambda *message: sent.append(message))
    assert len(sent) == 2


def test_a_backlog_is_not_repeated_whole(idle_api):
    site, sent = idle_api.site(), []
    ids = [site.post("walks", walk(str(number))).json()["job"]["id"] for number in range(25)]
    for _ in range(2):
        dispatch.tick(idle_api.context, lambda job_id, _kind: sent.append(job_id))
        pass_time(idle_api.context.database, minutes=1)
    assert sent == ids + ids[:10]
