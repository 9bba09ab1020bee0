"""A database that keeps its connections open, and cannot store."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import text

from app.settings import Settings
from app.storage.database import Database
from tests.support.api import ADMIN_KEY, problem
from tests.support.building import report, scan
from tests.support.servers import eventually, run_postgres
from tests.support.services import hosted

own_postgres = pytest.fixture(run_postgres, scope="module", name="own_postgres")


@pytest.fixture
def on_postgres(own_postgres, tmp_path):
    with hosted(Settings(data_dir=tmp_path, admin_key=ADMIN_KEY, database_url=own_postgres.new_database())) as api:
        yield api


def ready(api):
    return api.http.get("/health/ready", timeout=20)


def test_while_postgres_is_frozen_locates_carry_on_and_everything_else_is_told_to_come_back(on_postgres, own_postgres):
    api, site = on_postgres, on_postgres.surveyed_site()
    answer, before = site.locate(scan(1, 1)), site.count
    requests = [
        lambda: ready(api),
        lambda: site.post("reports", report(1, 1), timeout=20),
        lambda: site.post("walks", {"scans": [scan(1, 1) | {"t": 0}]}, timeout=20),
        lambda: api.http.patch(site.admin_path, json={"keep_models": 3}, timeout=20),
    ]
    with own_postgres.frozen(), ThreadPoolExecutor(80) as pool:
        waiting = [pool.submit(request) for request in requests * 20]
        assert site.locate(scan(1, 1)) == answer
        assert all(problem(each.result(), 503) for each in waiting)
        assert site.locate(scan(1, 1)) == answer
    eventually(lambda: ready(api).is_success)
    site.report(report(1, 1))
    assert site.count == before + 1


def test_a_long_statement_finishes_even_if_the_server_falters_during_it(own_postgres):
    with closing(Database.of(Settings(database_url=own_postgres.new_database()))) as database:

        def sleep(seconds):
            with database.write() as connection:
                return connection.scalar(text(f"SELECT 'woke' FROM pg_sleep({seconds})"))

        with ThreadPoolExecutor() as pool:
            long = pool.submit(sleep, 9)
            sleep(8)
            with own_postgres.frozen():
                assert "UnavailableError" in repr(pool.submit(sleep, 0).exception())
            assert long.result() == "woke"


def test_a_postgres_that_only_reads_is_not_ready(on_postgres):
    site = on_postgres.site()
    with on_postgres.context.database.write() as connection:
        name = connection.scalar(text("SELECT current_database()"))
        connection.execute(text(f"ALTER DATABASE {name} SET default_transaction_read_only = on"))
    with on_postgres.context.database.read() as connection:
        others = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
        connection.execute(text(f"{others} AND datname = current_database()"))
    assert "read-only" in problem(ready(on_postgres), 503)
    assert "read-only" in problem(site.post("reports", report(1, 1)), 503)


def test_a_full_disk_shows_before_any_write_has_failed(sqlite_api, monkeypatch):
    usage = shutil.disk_usage(sqlite_api.settings.data_dir)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=4096))
    assert "disk is full" in problem(ready(sqlite_api), 503)


def test_a_long_write_to_sqlite_leaves_it_ready(sqlite_api):
    with sqlite_api.context.database.write():
        assert ready(sqlite_api).status_code == 200
