"""Services under test: in this process, which is quick, or as the real command."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import pytest
import uvicorn

from app.api.app import create_app
from app.settings import Settings
from app.storage.database import Database
from app.storage.migrate import migrate
from tests.support.api import ADMIN_KEY, Api
from tests.support.servers import eventually, free_port
from workers import embedded
from workers.jobs.context import WorkerContext

COMMAND = str(Path(sys.executable).with_name("hereabouts"))


@contextmanager
def hosted(settings, jobs=True, port=None):
    """An `Api`. Without `jobs`, a test runs them itself on the api's `context`."""
    with closing(Database.of(settings)) as database:
        migrate(database)
    port, stopping = port or free_port(), threading.Event()
    server = uvicorn.Server(uvicorn.Config(create_app(settings), port=port, log_config=None, access_log=False))
    api = Api(f"http://127.0.0.1:{port}")
    api.settings, api.context = settings, WorkerContext(settings)
    threads = [threading.Thread(target=server.run), *(embedded.start(api.context, stopping) if jobs else ())]
    threads[0].start()
    try:
        eventually(lambda: server.started)
        yield api
    finally:
        api.http.close()
        server.should_exit = True
        stopping.set()
        for thread in threads:
            thread.join()
        api.context.database.close()


def settings_for(request, folder, **more):
    if request.param == "postgres":
        more["database_url"] = request.getfixturevalue("postgres").new_database()
        more["broker_url"] = request.getfixturevalue("redis_server").new_database()
    return Settings(data_dir=folder, admin_key=ADMIN_KEY, **more)


@pytest.fixture(scope="session", autouse=True)
def _no_outside_settings():
    """A developer's own service, named in the environment, is out of the tests' reach."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("HEREABOUTS_") and name != "HEREABOUTS_PUBLIC_DATA":
                patch.delenv(name)
        yield


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def api(request, tmp_path_factory):
    """A service that runs its jobs, on SQLite and then on Postgres with Redis."""
    with hosted(settings_for(request, tmp_path_factory.mktemp("data"))) as running:
        yield running


@pytest.fixture(scope="module")
def sqlite_api(tmp_path_factory):
    with hosted(Settings(data_dir=tmp_path_factory.mktemp("data"), admin_key=ADMIN_KEY)) as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    return settings_for(request, tmp_path / "data")


@pytest.fixture
def idle_api(settings):
    """A new service whose jobs wait for the test."""
    with hosted(settings, jobs=False) as running:
        yield running


def environment(settings):
    return os.environ | {f"HEREABOUTS_{name.upper()}": str(value) for name, value in settings.items()}


class Commands:
    """Runs `hereabouts` in a scratch folder, and kills what is left at the end."""

    def __init__(self, folder):
        self.folder, self.log = folder, folder / "log"
        self.settings = {"data_dir": folder / "data", "admin_key": ADMIN_KEY}
        self.cleanup = ExitStack()

    def run(self, *arguments, program=COMMAND, **options):
        return subprocess.run(**self._how(arguments, program), capture_output=True, text=True, timeout=200, **options)

    def output(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def start(self, *arguments, program=COMMAND):
        with self.log.open("ab") as log:
            process = subprocess.Popen(**self._how(arguments, program), stdout=log, stderr=log, start_new_session=True)
        self.cleanup.callback(self.kill, process)
        return process

    def serve(self, *arguments, port=None):
        port = port or free_port()
        api = Api(f"http://127.0.0.1:{port}")
        api.port, api.process = port, self.start("serve", "--port", port, *arguments)
        self.cleanup.callback(api.http.close)
        eventually(lambda: api.is_up() or api.process.poll() is not None)
        assert api.process.poll() is None, self.log.read_text()
        return api

    def kill(self, process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def _how(self, arguments, program):
        return {"args": [program, *map(str, arguments)], "cwd": self.folder, "env": environment(self.settings)}


@pytest.fixture
def commands(tmp_path):
    runner = Commands(tmp_path)
    with runner.cleanup:
        yield runner
