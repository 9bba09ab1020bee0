"""Both wheels, unpacked beside a project that has packages of the same names as ours."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
COMMAND = "from hereabouts.cli.main import main; main()"
LOADED = "; import json, sys; print(json.dumps([name.split('.')[0] for name in sys.modules]))"


class Install:
    def __init__(self, project, folder):
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=project, check=True
        )
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(folder / "installed")
            self.files = {name for name in wheel.namelist() if ".dist-info" not in name}
        self.folder, self.theirs = folder / "installed", folder / "theirs"
        for name in ("app", "workers", "migrations"):
            (self.theirs / name).mkdir(parents=True)
            (self.theirs / name / "__init__.py").write_text("OWNER = 'someone else'")

    def python(self, code, *arguments):
        """Without `site`, which would add this checkout to the path."""
        path = os.pathsep.join(map(str, (self.theirs, self.folder, sysconfig.get_path("purelib"))))
        command = [sys.executable, "-S", "-c", code, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.theirs, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
        )


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    return Install(ROOT, tmp_path_factory.mktemp("full"))


@pytest.fixture(scope="module")
def light(tmp_path_factory):
    return Install(ROOT / "packaging/scan", tmp_path_factory.mktemp("light"))


def sources(folder, packed_as):
    files = (file for file in (ROOT / folder).rglob("*.*") if file.suffix != ".pyc")
    return {f"{packed_as}/{file.relative_to(ROOT / folder).as_posix()}" for file in files}


def test_each_wheel_holds_its_files_and_no_others(full, light):
    assert light.files == sources("src/hereabouts", "hereabouts")
    server = sources("app", "app") | sources("workers", "workers") | sources("migrations", "app/migrations")
    assert full.files == light.files | server


@pytest.mark.parametrize("which", ["full", "light"])
def test_the_client_imports_beside_another_app_and_loads_nothing_of_the_server(request, which):
    install = request.getfixturevalue(which)
    loaded = set(json.loads(install.python("from hereabouts import *" + LOADED).stdout))
    assert ("httpx" in loaded, loaded & {"app", "workers", "numpy", "fastapi", "pydantic"}) == (True, set())
    assert install.python("from hereabouts import Client; import app; print(app.OWNER)").stdout == "someone else\n"


def test_the_full_install_migrates_beside_another_projects_packages(full, sqlite_api, tmp_path):
    assert full.python(COMMAND, "backup", tmp_path / "backup", "--data-dir", sqlite_api.settings.data_dir).stderr == ""
    restored = full.python(COMMAND, "restore", tmp_path / "backup", "--data-dir", tmp_path / "new")
    assert (restored.stdout.split()[0], restored.stderr) == ("Restored", "")


def test_the_light_install_scans_and_says_which_commands_it_lacks(light):
    assert "--zone" in light.python(COMMAND, "scan", "--help").stdout
    assert "serve" not in light.python(COMMAND, "--help").stdout
    assert "hereabouts-scan has no `serve`" in light.python(COMMAND, "serve").stderr


def test_the_light_install_names_every_package_that_the_scanner_imports(light):
    own, all_ = (
        set(tomllib.loads((ROOT / at / "pyproject.toml").read_text())["project"]["dependencies"])
        for at in ("packaging/scan", "")
    )
    assert own <= all_
    loaded = json.loads(light.python("import hereabouts.cli.main, hereabouts.cli.scan, serial" + LOADED).stdout)
    owners = packages_distributions()
    used = {owner.lower() for module in loaded for owner in owners.get(module, ())}
    assert ("typer" in used, used & {re.match(r"[\w-]+", line)[0] for line in all_ - own}) == (True, set())
