"""Files that say where someone was."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from hereabouts.errors import InvalidInputError


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """Only its owner can read it, and one that breaks off does not replace a whole one."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    if not path.parent.is_dir():
        raise InvalidInputError(f"cannot write {path}: there is no folder {path.parent}")
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        (partial := Path(scratch) / "partial").touch(mode=0o600)
        with partial.open("wb") as output:
            yield output
        partial.replace(path)
