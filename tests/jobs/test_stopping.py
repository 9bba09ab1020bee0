"""Jobs that are cancelled, run out of time, or hang."""

import subprocess
import sys
import time

import pytest

from tests.jobs.steps import calibrated_site, claim, next_ready, pass_time
from tests.support import building
from tests.support.api import problem
from tests.support.services import environment
from workers.jobs import running, schedule

HANGING_RUNNER = """
import threading
from app.settings import Settings
from workers import embedded
from workers.jobs import running
running._WORK["calibration"] = lambda *_: threading.Event().wait()
running.STOP_WAIT_S = 0.1
embedded.main(Settings())
"""


def cancel(api, job):
    return api.http.post(f"/v1/admin/jobs/{job['id']}/cancel")


@pytest.fixture
def endless(monkeypatch):
    """Calibrations that report progress for ever, after doing what is put in this list."""
    first = []

    def work(_context, _claim, progress):
        for action in first:
            action()
        while True:
            progress(0.5, "trying")
            time.sleep(0.01)

    monkeypatch.setitem(running._WORK, "calibration", work)
    return first


def test_a_cancelled_job_never_starts_and_is_not_queued_again_at_once(idle_api):
    site = idle_api.site(auto_calibrate=True)
    site.report(building.survey())
    job = site.start_calibration()
    assert [cancel(idle_api, job).json()["status"] for _ in range(2)] == ["cancelled"] * 2
    assert claim(idle_api, job) is None
    for minutes, queued in ((5, False), (60, True)):
        pass_time(idle_api.context.database, minutes=minutes)
        schedule.tick(idle_api.context)
        assert bool(next_ready(idle_api, "calibration")) == queued


def test_a_finished_job_cannot_be_cancelled(idle_api):
    [job] = calibrated_site(idle_api).admin("GET", "jobs")
    assert "already succeeded" in problem(cancel(idle_api, job), 409)
    problem(cancel(idle_api, {"id": 999}), 404)


def test_a_running_job_stops_when_it_is_cancelled(idle_api, endless):
    job = idle_api.site().start_calibration()
    endless.append(lambda: cancel(idle_api, job))
    assert running.run_job(idle_api.context, job["id"]) is None
    assert idle_api.job(job)["status"] == "cancelled"


def test_a_job_past_its_time_limit_fails_and_names_the_setting(idle_api, endless):
    job, idle_api.context.time_limit_s = idle_api.site().start_calibration(), 0.1
    assert "JOB_TIME_LIMIT_S" in running.run_job(idle_api.context, job["id"])
    assert idle_api.job(job)["status"] == "failed"


def test_a_job_that_hangs_fails_and_its_process_makes_way(idle_api):
    job = idle_api.site().start_calibration()
    settings = {"data_dir": idle_api.settings.data_dir, "job_time_limit_s": 0.1}
    if url := idle_api.settings.database_url:
        settings["database_url"] = url.get_secret_value()
    assert (
        subprocess.run([sys.executable, "-c", HANGING_RUNNER], env=environment(settings), timeout=100).returncode == 1
    )
    assert idle_api.job(job)["status"] == "failed"
