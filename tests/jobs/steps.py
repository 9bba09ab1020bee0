"""Moves a service's jobs and clock by hand."""

from datetime import timedelta

from app.storage import jobs
from app.storage.tables import jobs as job_table
from app.storage.tables import reports, sites
from tests.support import building
from workers.jobs.running import run_job

_CLOCKS = {
    sites: ("created", "last_arrival", "period_start", "retention_ran"),
    job_table: ("created", "lease_end", "announced", "not_before", "finished"),
    reports: ("received",),
}


def run_jobs(api):
    for kind in ("walk", "calibration"):
        while job_id := next_ready(api, kind):
            run_job(api.context, job_id)


def next_ready(api, kind):
    with api.context.database.read() as connection:
        return jobs.next_ready(connection, kind)


def claim(api, job):
    with api.context.database.write() as connection:
        return jobs.claim(connection, job["id"])


def pass_time(database, **duration):
    """Moves every stored time of day back, which to the service is the same as waiting."""
    microseconds = timedelta(**duration) // timedelta(microseconds=1)
    with database.write() as connection:
        for table, names in _CLOCKS.items():
            changes = ", ".join(f"{name} = {name} - {microseconds}" for name in names)
            connection.exec_driver_sql(f"UPDATE {table.name} SET {changes}")


def calibrated_site(api, **settings):
    site = api.site(**settings)
    site.report(building.survey())
    site.start_calibration()
    run_jobs(api)
    return site
