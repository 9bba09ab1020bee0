"""The script against an index that holds an empty wheel of that name, and into a folder of its own."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.servers import free_port

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, PyPI's torch is the small one")
SCRIPT = Path(__file__).parents[1] / "scripts/install-small-torch.py"


@pytest.fixture
def install(tmp_path):
    (listing := tmp_path / "index/torch").mkdir(parents=True)
    wheels = {version: f"torch-{version}-py3-none-any.whl" for version in ("2.6.0+cpu", "99.0+cpu")}
    for version, name in wheels.items():
        with zipfile.ZipFile(listing / name, "w") as wheel:
            about = f"torch-{version}.dist-info"
            wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n")
            wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{about}/RECORD", "")
    (listing / "index.html").write_text("".join(f'<a href="{name}">{name}</a>' for name in wheels.values()))

    own_index = listing.parent.as_uri()

    def run(index=own_index):
        alone = {"PATH": str(tmp_path), "PIP_CONFIG_FILE": os.devnull, "PIP_TARGET": str(tmp_path / "target")}
        done = subprocess.run(
            [sys.executable, SCRIPT], env=alone | {"TORCH_INDEX": index}, capture_output=True, text=True, check=True
        )
        return [folder.stem for folder in tmp_path.glob("target/*")], done.stderr

    return run


def test_the_cpu_build_is_taken_in_a_version_that_the_project_allows(install):
    assert install() == (["torch-2.6.0+cpu"], "")


def test_an_index_out_of_reach_stops_nothing(install):
    installed, said = install(f"http://127.0.0.1:{free_port()}")
    assert (installed, "the usual one" in said) == ([], True)


def test_a_gpu_or_an_empty_index_leaves_the_choice_to_pypi(install, tmp_path):
    assert install("") == ([], "")
    (tmp_path / "nvidia-smi").touch(0o755)
    assert install() == ([], "")
