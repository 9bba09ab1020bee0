"""Opens ZIP files that anyone may have made."""

import zipfile
from typing import IO, Any

from hereabouts.errors import TooLargeError

# Room for 20,000 entries with long names. Each takes ten times its bytes once it is read.
MAX_DIRECTORY_BYTES = 4 * 2**20


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    guarded: Any = _Guarded(file)
    archive = zipfile.ZipFile(guarded)
    guarded.read = file.read
    return archive


class _Guarded:
    """`zipfile` reads the whole list of entries as it opens a file, in one piece, before anyone can count them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, size: int = -1) -> bytes:
        if size > MAX_DIRECTORY_BYTES:
            raise TooLargeError(
                f"the ZIP file's list of entries is over {MAX_DIRECTORY_BYTES // 2**20} MiB: pack only what is needed"
            )
        return self._file.read(size)
