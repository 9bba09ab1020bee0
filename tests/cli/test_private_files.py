import os
import stat
from contextlib import closing

import pytest

from app.settings import Settings
from app.storage.database import Database
from app.storage.migrate import migrate
from tests.support.api import ADMIN_KEY
from tests.support.building import report


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def test_only_its_owner_can_read_an_export_even_where_it_replaces_a_file(commands, sqlite_api):
    site, file = sqlite_api.site(), commands.folder / "site.ndjson"
    site.report(report(1, 1))
    file.write_text("an earlier export")
    commands.output("export", file, "--site", site.id, "--url", sqlite_api.url, "--key", ADMIN_KEY)
    assert (stat.S_IMODE(file.stat().st_mode), "wifi" in file.read_text()) == (0o600, True)


def test_only_its_owner_can_read_a_database_that_a_url_names(tmp_path):
    with closing(Database.of(Settings(database_url=f"sqlite:///{tmp_path}/own.db"))) as database:
        migrate(database)
        modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()}
    assert modes == dict.fromkeys(["own.db", "own.db-wal", "own.db-shm"], 0o600)
