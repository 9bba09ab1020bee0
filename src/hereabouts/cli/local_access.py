"""Lets commands reach a service that the same user runs on this machine, with no key to paste.

`serve` leaves its address and a key in a file that only its owner can read. The key dies with the process.
"""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from platformdirs import user_data_path

_FILE = "local-access.json"


class LocalAccess(msgspec.Struct):
    url: str
    key: str
    certificate: str | None = None

    def trusting(self) -> ssl.SSLContext | None:
        """The certificate is for the name that phones use, so it is recognised by itself and not by a name."""
        if self.certificate is None:
            return None
        context = ssl.create_default_context(cadata=self.certificate)
        context.check_hostname = False
        context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
        return context


@contextmanager
def offered(data_dir: Path, access: LocalAccess) -> Iterator[None]:
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = data_dir / _FILE
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(msgspec.json.encode(access))
    try:
        yield
    finally:
        if find(data_dir) == access:
            path.unlink()


def find(data_dir: Path | None) -> LocalAccess | None:
    try:
        return msgspec.json.decode(((data_dir or user_data_path("hereabouts")) / _FILE).read_bytes(), type=LocalAccess)
    except (OSError, msgspec.DecodeError):
        return None
