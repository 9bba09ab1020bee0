"""`hereabouts demo`."""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.serve import Port
from hereabouts.cli.output import say

if TYPE_CHECKING:
    from fastapi import FastAPI

_ADDRESS = "127.0.0.1"


def demo(port: Port = 8000) -> None:
    """Serve a simulated office with people in it. It touches none of your own data, and keeps nothing."""
    from app.cli import hosting
    from app.demo.routes import add_demo
    from app.demo.running import Demo
    from app.services.keys import new_secret

    # A real database, broker or MQTT server that the environment names must never get simulated data.
    for name in [name for name in os.environ if name.upper().startswith("HEREABOUTS_")]:
        del os.environ[name]
    os.environ["HEREABOUTS_ADMIN_KEY"] = admin_key = new_secret()

    def app() -> "FastAPI":
        api, office = hosting.api(), Demo(f"http://{_ADDRESS}:{port}", admin_key, say)
        add_demo(api, office.crowd)
        office.start()
        return api

    with tempfile.TemporaryDirectory(prefix="hereabouts-demo-") as folder:
        hosting.host(hosting.load_settings(Path(folder)), _ADDRESS, port, app=app)
