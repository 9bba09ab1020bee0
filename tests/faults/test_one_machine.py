import itertools
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import psutil

from app.storage.database import Database
from tests.jobs.steps import pass_time
from tests.support.api import Site, problem
from tests.support.building import report, scan
from tests.support.servers import eventually


def running(site, method="mkmmd"):
    job = site.start_calibration(method)
    eventually(lambda: site.api.job(job)["status"] == "running")
    return job


def skip_the_lease(commands):
    with closing(Database.in_file(commands.settings["data_dir"] / "hereabouts.db")) as database:
        pass_time(database, minutes=1)


def test_sigkill_loses_no_acknowledged_report_no_job_and_no_model(commands):
    site, acknowledged, numbers, enough = commands.serve().surveyed_site(), [], itertools.count(), threading.Event()

    def keep_reporting():
        with suppress(httpx.TransportError):
            for number in numbers:
                if site.post("reports", report(1.5, 1.5, id=str(number))).status_code == 201:
                    acknowledged.append(str(number))
                if len(acknowledged) > 50:
                    enough.set()

    with ThreadPoolExecutor() as pool:
        for _ in range(4):
            pool.submit(keep_reporting)
        try:
            assert enough.wait(60)
            job = running(site)
        finally:
            commands.kill(site.api.process)
    skip_the_lease(commands)
    site = Site(commands.serve(), site.id)
    assert site.post("locate", scan(1, 1)).status_code == 200
    assert set(acknowledged) <= {each["id"] for each in site.exported()}
    assert site.api.wait(job)["status"] == "succeeded"
    assert [model["version"] for model in site.admin("GET", "models")] == [2, 1]


def test_a_job_runner_that_is_killed_is_started_again(commands):
    site = commands.serve().surveyed_site()
    job = running(site)
    max(psutil.Process(site.api.process.pid).children(), key=lambda child: child.memory_info().rss).kill()
    skip_the_lease(commands)
    job = site.api.wait(job)
    assert (job["status"], job["attempts"], job["model"]) == ("succeeded", 2, 2)


def test_a_full_disk_acknowledges_nothing_that_it_did_not_store(commands):
    site = commands.serve().surveyed_site()
    before, largest = site.count, max(file.stat().st_size for file in commands.settings["data_dir"].iterdir())
    resource.prlimit(site.api.process.pid, resource.RLIMIT_FSIZE, (largest + 200_000, resource.RLIM_INFINITY))
    responses = [site.post("reports", [report(1, 1)] * 200) for _ in range(30)]
    stored = sum(response.json()["accepted"] for response in responses if response.is_success)
    assert "disk" in problem(responses[-1], 503)
    assert site.post("locate", scan(1, 1)).status_code == 200
    for _ in range(2):
        assert "disk" in problem(site.api.http.get("/health/ready"), 503)

    resource.prlimit(site.api.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert site.api.http.get("/health/ready").status_code == 200
    site.report(report(1, 1))
    assert site.count == len(site.exported()) == before + stored + 1
