import pytest
from sqlalchemy import select

from app.storage import reports, sites
from app.storage.tables import reports as report_table
from tests.jobs.steps import run_jobs
from tests.support import building


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_an_erased_device_stays_unlisted_when_an_ended_period_regains_its_size(idle_api):
    site = idle_api.site()
    site.report([building.report(1, 1) | {"device": name} for name in ("walker", "leaver")])
    site.start_calibration()
    run_jobs(idle_api)

    def counts():
        return {each["device"]: each["reports"] for each in site.admin("GET", "devices")}

    assert counts() == {"walker": 1, "leaver": 1}
    site.admin("DELETE", "devices/leaver")
    assert counts() == {"walker": 1}
    # As when a walk is placed again, and more of its scans get a place.
    with idle_api.context.database.write() as connection:
        row = connection.execute(select(report_table)).one()
        stored = reports.StoredReport(*(getattr(row, name) for name in reports.StoredReport._fields))
        reports.add(connection, row.site_pk, row.period, [stored._replace(id="another")])
        sites.count_arrivals(connection, row.site_pk, 1)
    assert counts() == {"walker": 2}
