from tests.jobs.steps import calibrated_site, pass_time, run_jobs
from tests.support import building
from tests.support.building import PLACES, report, scan
from workers.jobs import retention

YEAR_LATER = "2025-03-01T09:00:00Z"


def recalibrate(site):
    site.start_calibration()
    run_jobs(site.api)
    retention.run_due(site.api.context.database)


def test_a_quiet_site_drops_its_unlabelled_scans_in_time_but_not_on_arrival(idle_api):
    site, database = idle_api.site(), idle_api.context.database
    site.report([report(1, 1), scan(1, 1) | {"time": "2024-03-02T09:00:00Z", "id": "first"}])
    for days, left in ((0, 2), (60, 3), (31, 2)):
        pass_time(database, days=days)
        if days == 60:
            site.report(scan(1, 1) | {"id": "second"})
        retention.run_due(database)
        assert site.count == left
    assert [each["id"] for each in site.exported() if "location" not in each] == ["second"]


def test_retention_of_labelled_reports_spares_each_cells_last_ones(idle_api):
    site = calibrated_site(idle_api, keep_labelled_days=30)
    site.report(report(*PLACES[0], time=YEAR_LATER))
    pass_time(idle_api.context.database, days=100)
    recalibrate(site)
    places = [tuple(each["location"].values()) for each in site.exported()]
    assert [places.count(place) for place in PLACES] == [1] + [3] * 11


def test_a_device_whose_reports_were_pruned_can_still_be_erased_from_the_models(idle_api):
    site = calibrated_site(idle_api)
    site.report([scan(1, 1) | {"time": building.SURVEY_DAY.isoformat(), "device": "d"}, report(1, 1, time=YEAR_LATER)])
    pass_time(idle_api.context.database, days=100)
    recalibrate(site)
    erased = site.admin("DELETE", "devices/d")
    assert (erased["reports"], erased["job"]["status"]) == (0, "queued")


def test_a_report_that_was_not_believed_does_not_displace_a_cells_survey(idle_api):
    site, (x, y) = calibrated_site(idle_api, keep_labelled_days=30), PLACES[0]
    site.report(report(x, y, time=YEAR_LATER, location={"x": x, "y": y, "accuracy_m": 50}))
    pass_time(idle_api.context.database, days=100)
    recalibrate(site)
    assert site.count == 37
