import io
import zipfile

import pytest

from app.formats import zip_files
from app.formats.importing import ImportOptions, read_bytes
from app.formats.maps.features import read_features
from app.services.copies.rebuilding import rebuild
from hereabouts.errors import TooLargeError


@pytest.fixture(autouse=True)
def _small_limit(monkeypatch):
    monkeypatch.setattr(zip_files, "MAX_DIRECTORY_BYTES", 10_000)


def packed(entries, content=b""):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for number in range(entries):
            archive.writestr(f"{number}.txt", content)
    return file.getvalue()


@pytest.mark.parametrize(
    "read",
    [
        lambda data: rebuild(None, "site", io.BytesIO(data)),
        lambda data: read_features(data, None),
        lambda data: read_bytes("scans.xlsx", data, ImportOptions()),
    ],
)
def test_every_reader_refuses_a_file_of_very_many_entries(read):
    with pytest.raises(TooLargeError, match="list of entries"):
        read(packed(300))


def test_the_limit_is_not_on_the_entries_themselves():
    assert zip_files.open_zip(io.BytesIO(packed(2, b"x" * 50_000))).read("1.txt") == b"x" * 50_000
