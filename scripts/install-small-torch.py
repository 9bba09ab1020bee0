"""On Linux without an NVIDIA GPU, installs the CPU build of torch, where PyPI's would bring gigabytes of CUDA.

TORCH_INDEX names another source, or none if it is empty. Whatever this leaves undone, installing Hereabouts does.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

index = os.environ.get("TORCH_INDEX", "https://download.pytorch.org/whl/cpu")
if index and sys.platform == "linux" and not shutil.which("nvidia-smi"):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    [torch] = (line for line in project["dependencies"] if line.startswith("torch"))
    # Behind a firewall, pip's usual patience would cost minutes.
    hasty = "--retries", "1", "--timeout", "15", "--disable-pip-version-check"
    command = sys.executable, "-m", "pip", "install", *hasty, "--no-deps", "--index-url", index, torch
    if subprocess.run(command, capture_output=True).returncode:
        print("The small build of torch cannot be had from here, so the usual one is taken", file=sys.stderr)
