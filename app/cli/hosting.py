"""Starts and stops the processes that make up a service."""

import ctypes
import errno
import gc
import os
import platform
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn

from app.cli.tls import Tls
from app.logs import configure_logs
from app.services import keys
from app.settings import Settings, read_settings
from app.storage.database import Database
from app.storage.migrate import migrate
from hereabouts.cli import local_access
from hereabouts.cli.output import say
from hereabouts.errors import ConflictError, InvalidInputError
from workers.supervisor import supervised

if TYPE_CHECKING:
    from fastapi import FastAPI

_SHUTDOWN_WAIT_S = 10
# uvicorn's own 5 s would kill processes that are only slow to start on a busy machine.
_SILENT_PROCESS_S = 60
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE_BLOCK_BYTES = 4 * 2**20
# Less would have each batch of large scans fetch its memory from the system again, page by page.
_KEPT_FREE_BYTES = 24 * 2**20
# With Python's 700, a batch is searched for cycles many times while it is being answered.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def load_settings(data_dir: Path | None) -> Settings:
    if data_dir:
        os.environ["HEREABOUTS_DATA_DIR"] = str(data_dir.resolve())  # child processes read it too
    settings = read_settings()
    configure_logs(settings)
    return settings


def api() -> "FastAPI":
    """The application of one API process."""
    from app.api.app import create_app

    application = create_app(load_settings(None))
    _give_back_large_blocks()
    gc.freeze()  # or each full collection would pause a request to walk every imported module
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    return application


def host(
    settings: Settings,
    address: str,
    port: int,
    workers: int = 1,
    app: Callable[[], "FastAPI"] = api,
    tls: Tls | None = None,
) -> None:
    """Serves until it is told to stop."""
    if workers > 1 and settings.broker_url is None:
        raise InvalidInputError(
            "--workers above 1 needs HEREABOUTS_BROKER_URL: without Redis, each process would have its own idea "
            "of tracked devices, live events and rate limits"
        )
    _check_free(address, port)
    url = _local_url("https" if tls else "http", address, port)
    with closing(Database.of(settings)) as database:
        migrate(database)
        first_key = None if settings.admin_key else keys.issue_first_admin_key(database)
    if first_key:
        say(f"Your admin key, shown only this once: {first_key.key}")
    say(f"Hereabouts is starting at {url}, with its API docs at {url}/docs")
    if settings.database_url is None:
        say(f"Its data is in {settings.data_dir}")

    os.environ["HEREABOUTS_LOCAL_KEY"] = local_key = keys.new_secret()
    stop_on_sigterm()
    with ExitStack() as running:
        access = local_access.LocalAccess(url, local_key, tls.certificate if tls else None)
        running.enter_context(local_access.offered(settings.data_dir, access))
        if settings.broker_url is None:
            running.enter_context(supervised({"job runner": _run_jobs}, settings))
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = running.enter_context(tempfile.TemporaryDirectory())
        uvicorn.run(
            app if workers == 1 else f"{app.__module__}:{app.__name__}",
            factory=True,
            host=address,
            port=port,
            workers=workers,
            ssl_certfile=tls.chain if tls else None,
            ssl_keyfile=tls.private_key if tls else None,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_WAIT_S,
            timeout_worker_healthcheck=_SILENT_PROCESS_S,
        )


def stop_on_sigterm() -> None:
    """Has SIGTERM unwind the stack, so that children are stopped and files removed."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def _give_back_large_blocks() -> None:
    """Left to itself, glibc keeps the memory of a large body for each thread that has ever worked on one."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _KEPT_FREE_BYTES)


def _run_jobs(settings: Settings) -> None:
    from workers import embedded  # only the child loads the jobs' code

    embedded.main(settings)


def _check_free(address: str, port: int) -> None:
    try:
        socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConflictError(f"port {port} is in use: stop what runs there, or choose another with --port") from None
        raise InvalidInputError(f"cannot listen on {address}, port {port}: {error.strerror}") from None


def _local_url(scheme: str, address: str, port: int) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "localhost": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"{scheme}://[{reachable}]:{port}" if ":" in reachable else f"{scheme}://{reachable}:{port}"
