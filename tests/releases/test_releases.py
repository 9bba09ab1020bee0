"""What each release stored opens with today's code: the same counts, the same answers, and it calibrates again."""

import json
import tarfile
from contextlib import closing
from statistics import median

import pytest
from sqlalchemy import MetaData, insert, select, update

from app.services.copies.backup import restore
from app.settings import Settings
from app.storage.database import Database
from app.storage.migrate import schema_revision, upgrade
from tests.jobs.steps import run_jobs
from tests.releases.freeze import FOLDER, PLAN, views
from tests.support.api import ADMIN_KEY, Site
from tests.support.building import miss_m, scan
from tests.support.services import hosted


@pytest.fixture(params=sorted(FOLDER.glob("*.tar.xz")), ids=lambda path: path.name[:4])
def release(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / "release", filter="data")
    return tmp_path / "release"


def expected_of(release):
    return json.loads((release / "expected.json").read_text())


def assert_holds(found, expected, where=""):
    """A later release may add fields, and another processor may round the last digit otherwise."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value, f"{where}.{name}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for number, (one, other) in enumerate(zip(found, expected, strict=True)):
            assert_holds(one, other, f"{where}[{number}]")
    else:
        assert found == (pytest.approx(expected, abs=0.011) if isinstance(expected, float) else expected), where


def assert_same_answers(site, asked, expected):
    found = site.post("locate/batch", asked).json()
    for answer in (*found, *expected):
        if answer:  # cells that tie may come in any order
            answer["cells"] = [cell["probability"] for cell in answer["cells"][:3]]
    assert_holds(found, expected, f"{site.id}: answers")


def recalibrated(site):
    job = site.start_calibration("auto")
    run_jobs(site.api)
    assert site.api.job(job)["status"] == "succeeded"
    return site.api.job(job)["model"]


def assert_pins_hold(site, frozen):
    for device, pin in frozen["pins"].items():
        site.post("reports", scan(4.5, 4.5) | {"device": device, "time": pin["start"]}, frozen["secrets"]["reporter"])
        assert site.exported()[-1]["location"] == pin["location"]


def assert_whole(api, release):
    for name, frozen in expected_of(release).items():
        site = Site(api, name)
        assert_holds(views(site), frozen["views"], name)
        exported = [json.loads(line) for line in (release / f"{name}.ndjson").read_text().splitlines()]
        assert_holds(site.exported("export"), exported, f"{name}: export")
        for version, answers in frozen["answers"].items():
            site.admin("POST", f"models/{version}/activate")
            assert_same_answers(site, frozen["asked"], answers)
        assert site.post("locate", scan(3, 3), frozen["secrets"]["requester"]).status_code == 200
        assert site.post("reports", scan(3, 3), frozen["secrets"]["requester"]).status_code == 403
        assert_pins_hold(site, frozen)
        assert recalibrated(site) == len(frozen["answers"]) + 1
        for track, before in zip(site.admin("GET", "tracks"), frozen["views"]["tracks"], strict=True):
            pairs = zip(track["track"], before["track"], strict=True)
            assert max(miss_m(now, then["x"], then["y"]) for now, then in pairs) < 0.5
            assert track["gnss_accepted"] == before["gnss_accepted"]
    assert api.http.get("/v1/admin/sites/office/floors/0/plan").content == PLAN


def test_a_released_data_folder_opens_whole(release):
    with hosted(Settings(data_dir=release / "data", admin_key=ADMIN_KEY), jobs=False) as api:
        assert_whole(api, release)


def test_a_released_backup_restores_whole_and_is_left_as_it_was(release, settings):
    before = (release / "backup.db").read_bytes()
    with closing(Database.of(settings)) as database:
        restore(release / "backup.db", database, lambda _rows: None)
    assert (release / "backup.db").read_bytes() == before
    with hosted(settings, jobs=False) as api:
        assert_whole(api, release)


def test_a_released_export_imports_whole(release, idle_api):
    for name, frozen in expected_of(release).items():
        stored = frozen["views"]
        site = idle_api.site(cell_size_m=stored[""]["cell_size_m"])
        summary = site.admin("POST", "imports", content=(release / f"{name}.ndjson").read_bytes())
        assert (summary["reports"], summary["walks"]) == (stored[""]["reports"], len(stored["tracks"]))
        recalibrated(site)
        assert (site.count, site.admin("GET", "zones")) == (stored[""]["reports"], stored["zones"])
        *_, before = frozen["answers"].values()
        pairs = zip(site.post("locate/batch", frozen["asked"]).json(), before, strict=True)
        assert median(miss_m(now, then["x"], then["y"]) for now, then in pairs) < 1.5


def test_a_released_postgres_database_is_migrated_in_place_even_with_a_damaged_model(release, postgres, tmp_path):
    settings = Settings(data_dir=tmp_path, admin_key=ADMIN_KEY, database_url=postgres.new_database())
    source, target = Database.in_file(release / "backup.db"), Database.of(settings)
    with closing(source), closing(target), source.read() as reading, target.write() as writing:
        upgrade(writing, schema_revision(reading))
        tables = MetaData()
        tables.reflect(writing, only=lambda name, _: name not in ("alembic_version", "revision"))
        for table in tables.sorted_tables:
            writing.execute(insert(table), [dict(row) for row in reading.execute(select(table)).mappings()])
        writing.exec_driver_sql("SELECT setval(pg_get_serial_sequence('reports', 'pk'), max(pk)) FROM reports")
        models = tables.tables["models"]
        writing.execute(update(models).where(models.c.version == 2).values(weights=b"damaged"))
    with hosted(settings, jobs=False) as api:
        for name, frozen in expected_of(release).items():
            site = Site(api, name)
            assert_holds(views(site), frozen["views"], name)
            assert_same_answers(site, frozen["asked"], frozen["answers"][str(frozen["views"][""]["model"])])
            assert_pins_hold(site, frozen)
