"""`hereabouts evaluate --train A --test B` on a simulated building."""

import csv
import json
import stat

import numpy as np
import pytest

from tests.evaluation.test_command import rows_of
from tests.support import building
from tests.support.building import report

SPLIT = "evaluate", "--train", "train.json", "--test", "test.json"
STRANGER = {"wifi": [{"bssid": "00:00:5e:00:53:01", "rssi": -60}], "location": {"x": 6, "y": 1.5}}


def write(commands, train, test):
    for name, reports in (("train.json", train), ("test.json", test)):
        (commands.folder / name).write_text("\n".join(map(json.dumps, reports)))


def errors_of(commands):
    with (commands.folder / "errors.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def in_zones(reports, name):
    return [each | {"location": {"zone": name.format(**each["location"])}} for each in reports]


def test_each_method_and_a_plain_knn_are_scored_on_every_test_row(commands):
    test = [report(3, 3), building.scan(1, 1), report(9, 6, id="=1+1"), {"wifi": []}, STRANGER]
    write(commands, building.survey(), test)

    output = commands.output(*SPLIT, "--errors", "errors.csv")

    table, errors = rows_of(output), errors_of(commands)
    assert list(table) == ["auto", "mkmmd", "htlcd", "jda", "knn", "plain knn"]
    assert "Not scored: 2 test rows" in output
    assert table["plain knn"]["inside radius"] == "-"
    for method, figures in table.items():
        near, unplaced, far, empty, stranger = rows = [row for row in errors if row["method"] == method]
        assert [row["line"] for row in rows] == list("12345")
        assert ("where" in unplaced["not_scored"], "no readings" in empty["not_scored"]) == (True, True)
        assert (far["id"], far["true_x"], stranger["answered"], figures["answered"]) == ("'=1+1", "9.0", "0", "66.7%")
        assert float(far["error_m"]) == pytest.approx(np.hypot(float(far["x"]) - 9, float(far["y"]) - 6), abs=0.002)
        errors_m = [float(row["error_m"]) for row in (near, far, stranger)]
        assert float(figures["mean (m)"]) == pytest.approx(np.mean(errors_m), abs=0.006)
        assert max(errors_m[:2]) < 2.5
    assert stat.S_IMODE((commands.folder / "errors.csv").stat().st_mode) == 0o600


def test_the_test_file_is_never_learned_from(commands):
    moved = [each | {"location": {"x": 100, "y": 0}} for each in building.survey(seed=1)]
    write(commands, building.survey(), moved)
    assert all(float(row["mean (m)"]) > 85 for row in rows_of(commands.output(*SPLIT, "--method", "knn")).values())


def test_scans_that_are_in_both_files_are_pointed_out(commands):
    write(commands, building.survey(), building.survey()[:5] + building.survey(1, seed=1))
    assert "flatter every method: 5." in commands.output(*SPLIT, "--method", "knn")


def test_zones_match_in_any_case_and_their_names_stay_text(commands):
    write(commands, in_zones(building.survey(), "@Room {x} {y}"), in_zones(building.survey(1, 1), "@ROOM {x} {y}"))

    table = rows_of(commands.output(*SPLIT, "--method", "knn", "--errors", "errors.csv"))

    assert [row["right zone"] for row in table.values()] == ["100.0%"] * 2
    assert {(row["zone"][:6], row["true_zone"][:6], row["error_m"]) for row in errors_of(commands)} == {
        ("'@Room", "'@Room", "")
    }


def test_latitudes_in_both_files_share_one_origin(commands):
    def on_earth(reports):
        places = [each["location"] for each in reports]
        degrees = [{"lat": place["y"] / 110_574 + 0.01, "lon": place["x"] / 111_320 + 3} for place in places]
        return [each | {"location": place} for each, place in zip(reports, degrees, strict=True)]

    write(commands, on_earth(building.survey()), on_earth([report(10.5, 7.5)]))
    assert float(rows_of(commands.output(*SPLIT, "--method", "knn"))["plain knn"]["mean (m)"]) < 0.5


@pytest.mark.parametrize(
    ("test", "arguments", "cause"),
    [
        ([], SPLIT[:3], "--train and --test go together"),
        ([], [*SPLIT, "more.json"], "more.json is neither"),
        ([], ["evaluate", "train.json", "--errors", "errors.csv"], "give --train and --test"),
        ([], [*SPLIT, "--errors", "test.json"], "would overwrite test.json"),
        ([], [*SPLIT, "--errors", "nowhere/errors.csv"], "there is no folder nowhere"),
        ([building.scan(1, 1)], SPLIT, "no test scan has a usable place"),
        ([report(1, 1, location={"lat": 40, "lon": 3})], SPLIT, "no test scan has a usable place"),
        ([report(1, 1, location={"zone": "hall"})], SPLIT, "share no kind of place"),
        ([STRANGER], [*SPLIT, "--errors", "errors.csv"], "share no transmitter"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_file(commands, test, arguments, cause):
    write(commands, building.survey(), test)

    result = commands.run(*arguments)

    [line] = result.stderr.splitlines()
    assert (result.returncode, cause in line) == (1, True), line
    assert sorted(path.name for path in commands.folder.iterdir()) == ["test.json", "train.json"]
