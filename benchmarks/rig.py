"""What the service's benchmarks share: the real command on either database, and a load from `wrk`."""

import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import psutil

from hereabouts import Client, Report
from hereabouts.wire.batching import batches
from hereabouts.wire.sites import NewSite
from tests.support.api import ADMIN_KEY, Api
from tests.support.servers import eventually, free_port, run_postgres, run_redis
from tests.support.services import Commands

DATABASES = "sqlite", "postgres"
_LOAD_S = 3
_EMPTY_ROUTE = """
import sys, fastapi, uvicorn
app = fastapi.FastAPI()
@app.get("/health")
async def health(): ...
@app.post("/")
async def empty(request: fastapi.Request):
    return {"parts": len(await request.json())}
uvicorn.run(app, port=int(sys.argv[1]), log_level="error")
"""
_ROTATE_REQUESTS = """
local requests, turn = {{}}, 0
function init()
  for line in io.lines("{file}") do
    local path, body = line:match("(%S+) ?(.*)")
    local headers = {{Authorization = "Bearer {key}", ["Content-Type"] = "application/json"}}
    table.insert(requests, body == "" and wrk.format("GET", path, headers) or wrk.format("POST", path, headers, body))
  end
end
function request()
  turn = turn + 1
  return requests[turn % #requests + 1]
end
"""


@dataclass
class Rig:
    commands: Commands
    client: Client
    server: psutil.Process

    def site(self, site_id: str, reports: Iterable[Report], cell_size_m: float = 1.2) -> None:
        self.client.create_site(NewSite(id=site_id, cell_size_m=cell_size_m, auto_calibrate=False))
        for batch in batches(reports):
            assert isinstance(batch, list)
            assert self.client.report(site_id, batch).accepted == len(batch)

    def calibrate(self, site_id: str) -> None:
        job = self.client.wait(self.client.calibrate(site_id))
        assert job.status == "succeeded", job.detail

    def rate(self, path: str, bodies: Sequence[object], connections: int = 16) -> float:
        return load(self.client.url, [f"{path} {encoded(body)}" for body in bodies], connections)

    def workers(self) -> list[psutil.Process]:
        return [each for each in psutil.Process().children(recursive=True) if "--multiprocessing-fork" in _words(each)]


@contextmanager
def running(database: str) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        commands = Commands(Path(folder))
        if database == "postgres":
            commands.settings["database_url"] = servers.enter_context(contextmanager(run_postgres)()).new_database()
            commands.settings["broker_url"] = servers.enter_context(contextmanager(run_redis)()).new_database()
            commands.start("worker")
        with commands.cleanup:
            api = commands.serve()
            yield Rig(
                commands, commands.cleanup.enter_context(Client(api.url, ADMIN_KEY)), psutil.Process(api.process.pid)
            )


@contextmanager
def empty_route() -> Iterator[Callable[[Sequence[object]], float]]:
    """The yardstick: the rate of a FastAPI route that only parses the same bodies."""
    port = free_port()
    with subprocess.Popen([sys.executable, "-c", _EMPTY_ROUTE, str(port)]) as server:
        try:
            api = Api(f"http://127.0.0.1:{port}")
            eventually(api.is_up)
            yield lambda bodies: load(api.url, [f"/ {encoded(body)}" for body in bodies], 16)
        finally:
            server.kill()


def load(url: str, requests: Sequence[str], connections: int) -> float:
    """Requests a second. Each of `requests` is a path, followed for a POST by a space and the body."""
    with tempfile.TemporaryDirectory() as folder:
        file, script = Path(folder) / "requests", Path(folder) / "rotate.lua"
        file.write_text("\n".join(requests))
        script.write_text(_ROTATE_REQUESTS.format(file=file, key=ADMIN_KEY))
        command = ["wrk", "-t1", f"-c{connections}", f"-d{_LOAD_S}s", "--timeout=30s", "-s", str(script), url]
        report = subprocess.check_output(command, text=True)
    assert "Non-2xx" not in report, report
    return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])


def encoded(body: object) -> str:
    return msgspec.json.encode(body).decode()


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def peak_mb(work: Callable[[], object], processes: Callable[[], Iterable[psutil.Process]]) -> tuple[float, float]:
    """How many seconds `work` takes, and the most memory that one of `processes` holds meanwhile."""
    done, peak = threading.Event(), 0

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.1):
            with suppress(psutil.Error):
                peak = max(peak, *(each.memory_info().rss for each in processes()))

    threading.Thread(target=watch, daemon=True).start()
    try:
        return seconds(work), max(peak, *(each.memory_info().rss for each in processes())) / 1e6
    finally:
        done.set()


def _words(process: psutil.Process) -> list[str]:
    with suppress(psutil.Error):
        return process.cmdline()
    return []
