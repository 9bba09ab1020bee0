from contextlib import closing, nullcontext

import pytest

from app.storage import reports, sites
from app.storage.columns import now
from app.storage.database import Database
from app.storage.migrate import migrate
from hereabouts.wire.sites import SiteSettings

STORED = 12_000
ROWS_READ = """SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'reports'"""


@pytest.mark.parametrize("settings", ["postgres"], indirect=True)
def test_a_site_that_has_just_been_filled_is_read_no_further_than_is_asked(settings, monkeypatch):
    def rows_read(work):
        before = connection.exec_driver_sql(ROWS_READ).scalar()
        work()
        return connection.exec_driver_sql(ROWS_READ).scalar() - before

    with closing(Database.of(settings)) as database:
        migrate(database)
        with database.write() as connection:
            pk = sites.create(connection, "new", SiteSettings())
            reports.add(
                connection, pk, 0, [reports.StoredReport("", str(n), now(), *[None] * 7, b"x") for n in range(STORED)]
            )
            monkeypatch.setattr(database, "read", lambda: nullcontext(connection))
            assert STORED <= rows_read(lambda: list(reports.stream(database, pk))) < 1.1 * STORED
            assert rows_read(lambda: reports.newest(connection, pk, -1, 1_000)) < 1_100
            assert rows_read(lambda: reports.arrivals(connection, pk, "", "", 1_000)) < 1_100
