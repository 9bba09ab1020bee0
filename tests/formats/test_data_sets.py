"""The shapes in which the field publishes its data sets."""

import io

import numpy as np
import pytest
from scipy.io import savemat

from app.formats.importing import ImportOptions, read_path
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Location
from tests.formats.files import items, levels

# Each place is x, y, height, floor and building.
TRAINING = np.array([[-50, 100, -70], [100, -61, -72]]), np.array([[1, 2, 4.5, 1, 0], [3, 4, 8.2, 2, 0]])
TEST = np.array([[-52, -90, 100]]), np.array([[1.5, 2, 4.5, 1, 0]])
SURVEY = [
    ({"WAP001": -50, "WAP003": -70}, Location(x=1, y=2, floor=1)),
    ({"WAP002": -61, "WAP003": -72}, Location(x=3, y=4, floor=2)),
]


def read(path, **options):
    return [(levels(report), report.location) for report in read_path(path, ImportOptions(**options)).items]


def matlab(**variables):
    savemat(file := io.BytesIO(), variables, do_compression=True)
    return file.getvalue()


def pairs(folder):
    for part, matrices in (("trn", TRAINING), ("tst", TEST)):
        for kind, matrix in zip(("rss", "crd"), matrices, strict=True):
            np.savetxt(folder / f"LAB1_{part}{kind}.csv", matrix, "%g", ",")
    return folder


def mat_file(folder):
    names = "trainingMacs", "trainingLabels", "testMacs", "testLabels"
    (path := folder / "LAB1.mat").write_bytes(matlab(database=dict(zip(names, TRAINING + TEST, strict=True))))
    return path


def tables(folder):
    header = "x,y,floor,WAP001,WAP002,WAP003\n"
    (folder / "trainingData.csv").write_text(header + "1,2,1,-50,,-70\n3,4,2,,-61,-72\n")
    (folder / "validationData.csv").write_text(header + "1.5,2,1,-52,-90,\n")
    return folder


@pytest.mark.parametrize("write", [pairs, mat_file, tables])
def test_a_test_set_joins_the_survey_only_when_asked_for(write, tmp_path):
    path, test = write(tmp_path), [({"WAP001": -52, "WAP002": -90}, Location(x=1.5, y=2, floor=1))]
    with pytest.raises(InvalidInputError, match="--part train"):
        read(path)
    assert [read(path, part=part) for part in ("train", "test", "both")] == [SURVEY, test, SURVEY + test]
    assert read(path, part="test", scale=0.6)[0][1] == Location(x=0.9, y=1.2, floor=1)


def test_either_file_of_a_pair_stands_for_both(tmp_path):
    assert read(pairs(tmp_path) / "LAB1_trnrss.csv") == read(tmp_path / "LAB1_trncrd.csv") == SURVEY


def test_a_matlab_file_needs_no_test_set(tmp_path):
    (path := tmp_path / "own.mat").write_bytes(
        matlab(database={"trainingMacs": TRAINING[0], "trainingLabels": TRAINING[1]})
    )
    assert read(path) == SURVEY


def test_a_place_beyond_any_map_is_refused(tmp_path):
    with pytest.raises(InvalidInputError, match="too far out"):
        read(mat_file(tmp_path), part="train", scale=1e308)


def test_another_matlab_file_is_told_what_it_lacks(tmp_path):
    for content in (matlab(levels=TRAINING[0]), mat_file(tmp_path).read_bytes()[:-20]):
        with pytest.raises(InvalidInputError, match="a struct `database`"):
            items(content)


def test_a_matlab_file_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("app.formats.matlab._MAX_UNPACKED_BYTES", 50_000)
    with pytest.raises(InvalidInputError, match="unpacks to more"):
        items(matlab(database={"trainingMacs": np.zeros((100, 100))}))
