"""Stored data of one site that cannot be read."""

import pytest
from sqlalchemy import select, update

from app.storage.tables import models, reports, sites, walks
from tests.jobs.steps import calibrated_site, pass_time, run_jobs
from tests.service.test_walks import walk
from tests.support import building
from tests.support.api import Site, problem
from tests.support.building import scan
from tests.support.services import hosted
from workers.jobs import schedule


def damage(site, table, **values):
    own = table.c.site_pk == select(sites.c.pk).where(sites.c.id == site.id).scalar_subquery()
    with site.api.context.database.write() as connection:
        connection.execute(update(table).where(own).values(values))


@pytest.fixture
def broken(settings):
    """A site whose model was damaged while the service was down."""
    with hosted(settings, jobs=False) as api:
        damage(calibrated_site(api, id="a", auto_calibrate=True), models, weights=b"damaged", record=b"{")
    with hosted(settings, jobs=False) as api:
        yield Site(api, "a")


def test_an_unreadable_model_is_named_and_replaced_by_a_cold_start(broken):
    assert "model 1 cannot be read" in problem(broken.post("locate", scan(1, 1)), 409)
    assert "cannot be read" in broken.admin("GET", "health")["advice"]
    schedule.tick(broken.api.context)
    run_jobs(broken.api)
    assert broken.locate(scan(1, 1))["model"] == 2
    assert "cannot be read" in problem(broken.api.http.post(f"{broken.admin_path}/models/1/activate"), 409)
    assert [model["active"] for model in broken.admin("GET", "models")] == [True, False]


def test_walks_are_placed_without_the_model_and_calibration_does_without_damaged_evidence(broken):
    broken.post("walks", walk())
    run_jobs(broken.api)
    [placed] = broken.admin("GET", "tracks")
    damage(broken, walks, evidence=b"damaged")
    job = broken.start_calibration()
    run_jobs(broken.api)
    assert (placed["status"], broken.api.job(job)["published"]) == ("placed", True)
    assert broken.admin("GET", "tracks") == [placed]


def test_no_fault_of_one_site_keeps_a_later_one_from_its_schedule(broken):
    api = broken.api
    broken.admin("PATCH", body={"auto_calibrate": False})
    other = calibrated_site(api, id="b")
    for site in (broken, other):
        site.report(building.survey(day=1))
    damage(other, reports, scan=b"\xc1")
    last = api.site(id="c", auto_calibrate=True)
    last.report(building.survey())
    pass_time(api.context.database, seconds=5)
    schedule.tick(api.context)
    assert [job["status"] for job in last.admin("GET", "jobs")] == ["queued"]
