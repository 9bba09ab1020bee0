"""A file on disk or an upload, which a reader may go through more than once."""

import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import IO, NamedTuple, cast

from turbohtml.detect import Detection, EncodingDetector

from app.formats.compression import XZ, is_compressed
from app.formats.origins import suggested_origin
from hereabouts.errors import InvalidInputError
from hereabouts.wire.equipment import Equipment, Rows
from hereabouts.wire.reports import Report
from hereabouts.wire.sites import Frame
from hereabouts.wire.walks import Walk

# Three times UJIIndoorLoc. Anything larger is better sent by the command, which streams it.
MAX_UPLOAD_BYTES = 128 * 2**20
# A header of 50,000 MAC addresses fits.
MAX_LINE_CHARS = 2**20
# Enough to get past any log's preamble to the lines that show its format.
HEAD_BYTES = 2**16

# Unicode, and the code pages in which Excel on Windows saves: the web's name for each, and Python's.
_CODECS = {
    "UTF-8": "utf-8",
    "UTF-8-SIG": "utf-8-sig",
    "UTF-16LE": "utf-16",
    "UTF-16BE": "utf-16",
    "Shift_JIS": "cp932",
    "GBK": "gb18030",
    "EUC-KR": "cp949",
    "Big5": "cp950",
    **{f"windows-{page}": f"cp{page}" for page in (874, *range(1250, 1259))},
}
# One word of a language scores more than this. UTF-8 with a stray byte fits no language, and scores 0.
_DETECTION = Detection(allowed=frozenset(_CODECS), threshold=0.1)

_COUNTED_ROW = re.compile(r"(?:^|(?<=\): ))row (\d+)(?= \(| has the same)")


class EquipmentRows(NamedTuple):
    """How a list of equipment was read, and its entries. One row of a file may give several."""

    description: str
    rows: Rows

    @property
    def entries(self) -> list[Equipment]:
        return [entry for _, entry in self.rows]

    @property
    def origin(self) -> tuple[float, float] | None:
        return suggested_origin(self.entries)

    def in_its_terms(self, error: InvalidInputError) -> InvalidInputError:
        """For the service's refusal of `entries`, which counts them and not the file's rows."""
        return InvalidInputError(_COUNTED_ROW.sub(lambda match: self.rows[int(match[1]) - 1][0], str(error)))


class Contents(NamedTuple):
    """What a reader makes of a source: how it reads it, and the items to come."""

    description: str
    items: Iterator[Report | Walk]
    frame: Frame | None = None
    by_row: bool = False  # each row is one item, so a row that is skipped is an item lost
    equipment: EquipmentRows | None = None


@dataclass(frozen=True)
class Source:
    """An upload has bytes for its `content` and no `folder`, so nothing in it can lead a reader to the disk."""

    name: str
    content: Path | bytes
    encoding: str | None = None
    is_one_of_many: bool = False
    separator: str | None = None  # of its cells, where that need not be found out

    @property
    def folder(self) -> Path | None:
        return self.content.parent if isinstance(self.content, Path) else None

    @cached_property
    def head(self) -> bytes:
        with self._open() as stream:
            return stream.read(HEAD_BYTES)

    @property
    def codec(self) -> str:
        return self.encoding or self._likeliest_encoding

    @cached_property
    def _likeliest_encoding(self) -> str:
        detector = EncodingDetector(_DETECTION)
        with self._open() as stream:
            while chunk := stream.read(HEAD_BYTES):
                detector.feed(chunk)
        return _CODECS[detector.close().encoding or "UTF-8"]

    @cached_property
    def opening(self) -> str:
        """The head as text."""
        with self._as_text(io.BytesIO(self.head)) as text:
            return text.read()

    def read(self, max_bytes: int, cure: str) -> bytes:
        with self._open() as stream:
            data = stream.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise InvalidInputError(f"the file holds more than {max_bytes // 2**20} MB: {cure}")
        return data

    def lines(self, max_chars: int = MAX_LINE_CHARS) -> Iterator[str]:
        with self._open() as stream, self._as_text(stream) as text:
            for number, line in enumerate(iter(partial(text.readline, max_chars + 1), ""), 1):
                if len(line) > max_chars:
                    raise InvalidInputError(f"line {number} is longer than {max_chars:,} characters: split it")
                yield line

    def _as_text(self, stream: IO[bytes]) -> io.TextIOWrapper:
        # Network names are arbitrary bytes. Where a replaced byte would matter, as in a room's name, it is refused.
        try:
            return io.TextIOWrapper(stream, self.codec, errors="replace")
        except LookupError:
            raise InvalidInputError(f"--encoding {self.encoding} is unknown: give one such as cp1252") from None

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            with self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content) as stream:
                magic = stream.read(len(XZ))
                stream.seek(0)
                if is_compressed(magic):
                    with lzma.LZMAFile(stream) if magic == XZ else gzip.GzipFile(fileobj=stream) as unpacked:
                        yield cast("IO[bytes]", unpacked)
                else:
                    yield stream
        except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error):
            raise InvalidInputError("the compressed data is damaged or cut off: copy the file again") from None
        except UnicodeError as error:
            raise InvalidInputError(f"the text is not {self.encoding}: {error}") from None
        except OSError as error:
            raise InvalidInputError(f"cannot read {self.name}: {error.strerror or error}") from None


def upload(name: str, data: bytes, encoding: str | None) -> Source:
    """Unpack once, so that the limit holds before any reader starts."""
    unpacked = Source(name, data).read(MAX_UPLOAD_BYTES, "send it with `hereabouts import`")
    if is_compressed(unpacked):
        raise InvalidInputError("the file is compressed twice: unpack it once")
    return Source(name, unpacked, encoding)
