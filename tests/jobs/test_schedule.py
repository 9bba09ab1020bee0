from app.storage import jobs
from tests.jobs.steps import calibrated_site, claim, pass_time, run_jobs
from tests.service.test_equipment import LISTED, apart
from tests.support import building
from tests.support.building import report, scan
from workers.jobs import retrain, schedule


def queued_after(site, **duration):
    """The reasons of the calibrations that the schedule queues by then."""
    pass_time(site.api.context.database, **duration)
    for _ in range(3):
        schedule.tick(site.api.context)
    return [job["reason"] for job in site.admin("GET", "jobs") if job["status"] == "queued"]


def test_a_first_calibration_waits_for_reports_with_a_location(idle_api):
    site = idle_api.site(auto_calibrate=True)
    site.report(scan(1, 1))
    assert queued_after(site, hours=2) == []
    site.report(building.survey())
    assert queued_after(site, seconds=3) == ["the site has its first reports"]


def test_the_interval_counts_only_when_something_new_has_come_in(idle_api):
    site = calibrated_site(idle_api, auto_calibrate=True, calibration_interval_s=600)
    site.report(report(1.5, 1.5))
    assert queued_after(site, minutes=5) == []
    assert queued_after(site, minutes=6) == ["its interval has passed"]
    run_jobs(idle_api)
    assert queued_after(site, days=1) == []


def test_a_site_that_has_grown_a_lot_does_not_wait_for_its_interval(idle_api):
    site = calibrated_site(idle_api, auto_calibrate=True)
    site.report(building.survey(rounds=1, day=1))
    assert queued_after(site, seconds=3) == ["the site has grown"]


def test_drift_does_not_wait_for_the_interval(idle_api):
    site = idle_api.site(auto_calibrate=True)
    site.report(building.survey(rounds=8))
    site.start_calibration()
    run_jobs(idle_api)
    site.report(building.survey(rounds=1, day=100, replaced=4))
    assert queued_after(site, seconds=15) == ["the building has changed"]


def test_a_site_without_auto_calibrate_is_left_alone(idle_api):
    site = idle_api.site()
    site.report(building.survey())
    assert queued_after(site, days=1) == []


def test_an_erasure_whose_calibration_failed_is_shown_and_tried_again(idle_api):
    site = calibrated_site(idle_api)
    site.report(report(1, 1, device="leaver"))
    held = claim(idle_api, site.admin("DELETE", "devices/leaver")["job"])
    with idle_api.context.database.write() as connection:
        jobs.fail(connection, held, "it ran out of memory")
    assert "erased" in site.admin("GET", "health")["advice"]
    assert queued_after(site, minutes=5) == []
    assert len(queued_after(site, hours=1)) == 1
    run_jobs(idle_api)
    assert [model["version"] for model in site.admin("GET", "models")] == [2]


def test_where_a_map_rests_on_equipment_one_located_report_is_worth_a_calibration(idle_api):
    site = idle_api.site(auto_calibrate=True)
    site.report([apart(scan(x, y)) for x, y in building.PLACES])
    site.admin("PUT", "equipment", LISTED)
    run_jobs(idle_api)
    site.report(apart(scan(1, 1)))
    assert queued_after(site, minutes=1) == []
    site.report(apart(report(1, 1)))
    assert queued_after(site, seconds=3) == ["its survey has grown"]


def test_equipment_that_changes_during_a_calibration_gets_another(idle_api):
    site = idle_api.site(auto_calibrate=True)
    running = claim(idle_api, site.admin("PUT", "equipment", LISTED)["job"])

    def progress(done, _detail):
        if 0 < done < 0.9:
            site.admin("PUT", "equipment", LISTED[1:])

    retrain.run(idle_api.context, running, progress)
    assert site.admin("GET", "health")["equipment_is_new"]
    assert queued_after(site, seconds=1) == ["the equipment changed"]
    run_jobs(idle_api)
    assert (queued_after(site, days=1), site.admin("GET")["model"]) == ([], 2)
