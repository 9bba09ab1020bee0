import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from app.services.copies.backup import back_up, restore
from app.storage.database import Database
from hereabouts.errors import ConflictError, InvalidInputError
from tests.service.test_walks import send, walk
from tests.sightings.home import IRK, PRIVATE_ADDRESS, WEST, Home, heard
from tests.support.api import Site
from tests.support.building import report, scan
from tests.support.services import hosted


def unwatched(_rows):
    pass


def everything(site):
    parts = [
        site.admin("GET", part) for part in ("", "cells", "zones", "models", "tracks", "jobs", "floors", "equipment")
    ]
    return parts, site.exported(), site.exported("walks"), site.locate(scan(3, 3))


def test_a_backup_of_either_database_restores_whole_into_either(api, settings, tmp_path):
    site = api.surveyed_site()
    site.admin("PUT", "zones/desk", {"polygon": [[0, 0], [3, 0], [3, 3]]})
    site.admin("PUT", "equipment", [{"id": "tv", "zone": "desk"}, {"id": "lamp", "x": 1, "y": 2, "height_m": 2}])
    site.admin("PUT", "tags/watch", {"irk": IRK})
    send(site, walk())
    key = site.key("reporter")
    back_up(api.context.database, tmp_path / "backup", unwatched)
    with closing(Database.of(settings)) as target:
        restore(tmp_path / "backup", target, unwatched)
        with pytest.raises(ConflictError, match="already has sites"):
            restore(tmp_path / "backup", target, unwatched)
    with hosted(settings) as restored:
        copy = Site(restored, site.id)
        assert everything(copy) == everything(site)
        assert copy.post("reports", report(1, 1), key).status_code == 201
        assert Home(copy).send(heard(WEST, address=PRIVATE_ADDRESS))["ignored"] == 0
        assert copy.calibrate()["model"] == 2
        assert restored.site().count == 0


def test_a_backup_taken_during_uploads_is_of_one_moment(api, tmp_path):
    site, done = api.site(), threading.Event()

    def keep_reporting():
        while not done.is_set():
            site.report([report(1, 1)] * 10)

    site.report([report(1, 1)] * 500)
    with ThreadPoolExecutor() as pool:
        reporting = pool.submit(keep_reporting)
        try:
            back_up(api.context.database, tmp_path / "hereabouts.db", lambda _rows: site.report(report(2, 2)))
        finally:
            done.set()
        reporting.result()
    opened = api.settings.model_copy(update={"data_dir": tmp_path, "database_url": None, "broker_url": None})
    with hosted(opened, jobs=False) as backup:
        copy = Site(backup, site.id)
        assert 500 <= copy.count == len(copy.exported()) < site.count


def test_a_backup_overwrites_nothing_and_a_restore_takes_only_a_backup(sqlite_api, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(ConflictError, match="exists"):
        back_up(sqlite_api.context.database, tmp_path / "notes", unwatched)
    with pytest.raises(InvalidInputError, match="no backup"):
        restore(tmp_path / "notes", sqlite_api.context.database, unwatched)
    assert (tmp_path / "notes").read_text() == "mine"
