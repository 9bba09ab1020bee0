"""The MATLAB files of Torres-Sospedra's collection of data sets, which hold the same matrices as its CSV files."""

import io
import struct
import zlib
from typing import Any

from app.formats.library import NO_TIME, reports_of
from app.formats.notes import Notes
from app.formats.options import PART_CURE, ImportOptions, UnsettledError
from app.formats.source import MAX_UPLOAD_BYTES, Contents, Source
from app.positioning.arrays import Floats
from hereabouts.errors import InvalidInputError

_MATRICES = {"train": ("trainingMacs", "trainingLabels"), "test": ("testMacs", "testLabels")}
# The matrices are held whole. This is five times UJIIndoorLoc's.
_MAX_UNPACKED_BYTES = 2**29
_HEADER_BYTES, _COMPRESSED = 128, 15
# The type and size of what follows. A compressed variable's own tag comes out of its first bytes.
_TAG, _ENOUGH_FOR_A_TAG_BYTES = struct.Struct("<II"), 1_024
_AS_CSV = "save its matrices as CSV"


def is_matlab(source: Source) -> bool:
    return source.head.startswith(b"MATLAB ")


def read_matlab(source: Source, options: ImportOptions, notes: Notes) -> Contents:
    sets = _sets(source.read(MAX_UPLOAD_BYTES, _AS_CSV))
    if len(sets) > 1 and options.part is None:
        raise UnsettledError(f"the file holds a training and a test set: {PART_CURE}")
    chosen = [pair for part, pair in sets.items() if options.part in (None, "both", part)]
    if any(len(levels) != len(places) or (levels.ndim, places.ndim) != (2, 2) for levels, places in chosen):
        raise InvalidInputError("the matrices of levels and of places must have the same number of rows")
    pairs = enumerate((pair for matrices in chosen for pair in zip(*matrices, strict=True)), 1)
    rows = (((n, _cells(levels)), (n, _cells(places)), NO_TIME) for n, (levels, places) in pairs)
    description = "MATLAB matrices of levels (columns named WAP001 and on) and of places"
    return Contents(description, reports_of(rows, options, notes), by_row=True)


def _sets(data: bytes) -> dict[str, tuple[Floats, Floats]]:
    from scipy.io import loadmat  # it takes long to load, and few files need it

    file: Any = io.BytesIO(data)
    try:
        if _unpacked_bytes(data) <= _MAX_UNPACKED_BYTES:
            database = loadmat(file, variable_names=["database"])["database"][0, 0]
            return {
                part: (database[levels].astype(float, copy=False), database[places].astype(float))
                for part, (levels, places) in _MATRICES.items()
                if (part == "train" or levels in database.dtype.names) and database[levels].size
            }
    except Exception:  # SciPy has no error of its own for a damaged file
        raise InvalidInputError(
            "a MATLAB file must be saved with -v7, and hold a struct `database` with the matrices "
            "trainingMacs and trainingLabels, and for a test set testMacs and testLabels"
        ) from None
    raise InvalidInputError(f"the file unpacks to more than {_MAX_UNPACKED_BYTES >> 20} MB: {_AS_CSV}")


def _unpacked_bytes(data: bytes) -> int:
    total, offset = 0, _HEADER_BYTES
    while offset < len(data):
        kind, size = _TAG.unpack_from(data, offset)
        offset += _TAG.size
        start = data[offset : offset + _ENOUGH_FOR_A_TAG_BYTES]
        total += _TAG.unpack(zlib.decompressobj().decompress(start, _TAG.size))[1] if kind == _COMPRESSED else size
        offset += size
    return total


def _cells(row: Floats) -> list[str]:
    return [f"{number:.15g}" for number in row.tolist()]
