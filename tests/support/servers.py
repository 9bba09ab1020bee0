"""Real Postgres and Redis servers, on loopback and in scratch folders."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest
import redis


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, limit_s=60):
    """The first true value of `condition`."""
    deadline = time.monotonic() + limit_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def program(name):
    """Skips the test where the program is missing, except in CI."""
    debian = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin"]
    if found := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, debian)])):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


class Postgres:
    def __init__(self, folder):
        self.port, self._folder = free_port(), folder
        self._options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
        if os.geteuid() == 0:  # Postgres refuses to run as root
            shutil.chown(folder, "nobody")
            self._options["user"] = "nobody"
        initdb = [program("initdb"), "--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync", folder]
        subprocess.run(initdb, check=True, **self._options)

    def start(self):
        command = [program("postgres"), "-D", self._folder, "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self._process = subprocess.Popen(command, **self._options)
        ready = [program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port), "-U", "test"]
        eventually(lambda: subprocess.run(ready).returncode == 0)

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    @contextmanager
    def frozen(self):
        """Its sockets stay open, and nothing answers on them."""
        server = psutil.Process(self._process.pid)
        server.suspend()
        backends = server.children()
        try:
            for each in backends:
                with suppress(psutil.NoSuchProcess):
                    each.suspend()
            yield
        finally:
            for each in (*backends, server):
                with suppress(psutil.NoSuchProcess):
                    each.resume()

    def new_database(self):
        name, server = f"test_{secrets.token_hex(4)}", f"postgresql://test@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


class Redis:
    def __init__(self):
        self.port, self._databases = free_port(), 0
        self.client = redis.Redis(port=self.port)

    def start(self, *more):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--databases", "1000", *more]
        self._process = subprocess.Popen([program("redis-server"), *options], stdout=subprocess.DEVNULL)
        eventually(self._listens)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def new_database(self):
        self._databases += 1
        return f"redis://127.0.0.1:{self.port}/{self._databases}"

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def run_postgres():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder)
        server.start()
        yield server
        server.stop()


def run_redis():
    server = Redis()
    server.start()
    yield server
    server.stop()


postgres = pytest.fixture(run_postgres, scope="session", name="postgres")
redis_server = pytest.fixture(run_redis, scope="session", name="redis_server")
