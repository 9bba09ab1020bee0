"""The real commands on Postgres, Redis and Celery, with each of them taken away in turn."""

import json
import time
from contextlib import closing

import pytest

from app.settings import Settings
from app.storage.database import Database
from tests.faults.test_one_machine import running
from tests.jobs.steps import pass_time
from tests.service.test_walks import send, walk
from tests.support import building
from tests.support.api import Site, problem
from tests.support.building import report, scan
from tests.support.servers import eventually, run_postgres, run_redis
from tests.support.services import Commands

own_postgres = pytest.fixture(run_postgres, scope="module", name="own_postgres")
own_redis = pytest.fixture(run_redis, scope="module", name="own_redis")


@pytest.fixture(scope="module")
def campus(own_postgres, own_redis, tmp_path_factory):
    commands = Commands(tmp_path_factory.mktemp("campus"))
    commands.settings |= {"database_url": own_postgres.new_database(), "broker_url": own_redis.new_database()}
    commands.settings["log_format"] = "json"
    with commands.cleanup:
        commands.worker = commands.start("worker")
        commands.first, commands.second = commands.serve(), commands.serve("--workers", 2)
        yield commands


def test_the_schedule_calibrates_a_new_site_and_every_process_serves_it(campus):
    site = campus.first.site(auto_calibrate=True)
    site.report(building.survey())
    eventually(lambda: Site(campus.second, site.id).post("locate", scan(1, 1)).status_code == 200)
    send(site, walk())
    site.locate(scan(1, 1) | {"device": "phone"})
    assert campus.second.call("GET", f"{site.path}/devices/phone/position")["model"] >= 1
    assert 'route="locate_scan"' in campus.second.http.get("/metrics").text
    logged = [json.loads(line) for line in campus.log.read_text().splitlines() if line.startswith("{")]
    assert "calibration" in {line.get("kind") for line in logged}


def test_a_worker_killed_in_mid_calibration_has_its_job_run_again_and_published_once(campus):
    site = campus.first.surveyed_site()
    job = running(site)
    campus.kill(campus.worker)
    with closing(Database.of(Settings(**campus.settings))) as database:
        pass_time(database, minutes=1)
    campus.worker = campus.start("worker")
    job = campus.first.wait(job)
    assert (job["status"], job["attempts"]) == ("succeeded", 2)
    assert [model["version"] for model in site.admin("GET", "models")] == [2, 1]


def test_flushing_redis_loses_no_job(campus, own_redis):
    site = campus.first.surveyed_site()
    job = site.start_calibration()
    for _ in range(100):
        own_redis.client.flushall()
        time.sleep(0.02)
    assert campus.first.wait(job)["status"] == "succeeded"


def test_without_redis_reports_are_stored_locates_answer_and_queued_jobs_resume(campus, own_redis):
    site = campus.first.surveyed_site()
    key = site.key("reporter")
    own_redis.stop()
    try:
        assert site.post("reports", report(1, 1), key).status_code == 201
        assert site.post("locate", scan(1, 1) | {"device": "phone"}, key).status_code == 200
        assert campus.first.call("GET", "/health/ready") == {"tracking": False}
        job = site.start_calibration()
    finally:
        own_redis.start()
    assert campus.first.wait(job)["status"] == "succeeded"
    eventually(lambda: campus.first.call("GET", "/health/ready")["tracking"])
    site.locate(scan(1, 1) | {"device": "phone"})
    assert campus.first.call("GET", f"{site.path}/devices/phone/position")["model"] == 2


def test_while_postgres_restarts_locates_carry_on_and_writes_are_told_to_come_back(campus, own_postgres):
    site = campus.first.surveyed_site()
    key, answer = site.key("reporter"), site.locate(scan(1, 1))
    own_postgres.stop()
    try:
        assert site.post("locate", scan(1, 1), key).json() == answer
        refused = site.post("reports", report(1, 1), key)
        assert (bool(problem(refused, 503)), "Retry-After" in refused.headers) == (True, True)
        assert "127.0.0.1" not in refused.text
        assert (campus.first.is_up(), campus.first.http.get("/health/ready").status_code) == (True, 503)
    finally:
        own_postgres.start()
    assert site.post("reports", report(1, 1), key).status_code == 201
    assert site.calibrate()["model"] == 2
