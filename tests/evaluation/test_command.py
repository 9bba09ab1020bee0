"""`hereabouts evaluate` on a simulated building."""

import json
import re

import pytest

from tests.service.test_equipment import LISTED, apart
from tests.support import building

PNG = b"\x89PNG"


def history():
    """After the first month, every access point has another address."""
    return building.survey() + [r for n in (1, 2, 3) for r in building.survey(2, seed=n, day=31 * n, replaced=8)]


def write(folder, reports):
    (folder / "history.ndjson").write_text("\n".join(map(json.dumps, reports)))
    return "history.ndjson"


def rows_of(output):
    headings, *rows = (re.split(r"\s{2,}", line.strip()) for line in output[output.index("method  ") :].splitlines())
    return {row[0]: dict(zip(headings, row, strict=True)) for row in rows if len(row) > 1}


def test_a_file_is_replayed_without_a_service(commands):
    rows = rows_of(commands.output("evaluate", write(commands.folder, history())))

    assert list(rows) == ["auto", "mkmmd", "htlcd", "jda", "knn", "knn, never updated"]
    assert rows["knn, never updated"]["answered"] == "0.0%"
    # The first step cannot know the new addresses either, unless it has seen its own questions.
    assert rows["auto"]["answered"] == rows["auto"]["right floor"] == "66.7%"
    assert float(rows["auto"]["median (m)"]) < 1.5 < float(rows["knn, never updated"]["median (m)"])
    for name in ("error-distribution.png", "error-by-month.png"):
        assert (commands.folder / "evaluation" / name).read_bytes().startswith(PNG)


def test_a_site_gives_the_figures_of_its_export_and_is_left_as_it_was(commands, sqlite_api):
    commands.settings["url"] = sqlite_api.url
    commands.output("sites", "create", "replayed", "--no-auto-calibrate")
    commands.output("import", write(commands.folder, history()), "--site", "replayed", "--no-calibrate")

    of_site = rows_of(commands.output("evaluate", "--site", "replayed", "--method", "knn"))

    assert of_site == rows_of(commands.output("evaluate", "history.ndjson", "--method", "knn"))
    assert len(commands.output("models", "--site", "replayed").splitlines()) == 1


def test_named_zones_get_a_rate_and_no_metres(commands):
    reports = [report | {"location": {"zone": str(report["location"])}} for report in building.survey(rounds=4)]

    rows = rows_of(commands.output("evaluate", write(commands.folder, reports), "--method", "knn", "--steps", 3))

    assert list(rows["knn"]) == ["method", "right zone", "answered"]
    assert float(rows["knn"]["right zone"].rstrip("%")) > 90
    assert [path.name for path in (commands.folder / "evaluation").iterdir()] == ["error-by-hour.png"]


def test_the_drawn_zones_of_an_export_place_the_reports_that_name_them(commands):
    corners = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    zones = [{"name": f"{x} {y}", "polygon": [(x + a, y + b) for a, b in corners]} for x, y in building.PLACES]
    reports = [report | {"location": {"zone": "{x} {y}".format(**report["location"])}} for report in building.survey()]

    output = commands.output(
        "evaluate", write(commands.folder, [{"frame": {"zones": zones}}, *reports]), "--method", "knn"
    )

    assert float(rows_of(output)["knn"]["mean (m)"]) < 1.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["missing.csv"], "missing.csv"), (["history.ndjson", "--cell-size", 0], "--cell-size"), ([], "hereabouts serve")],
)
def test_a_mistake_gets_one_line(commands, arguments, cause):
    del commands.settings["admin_key"]

    result = commands.run("evaluate", *arguments)

    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert cause in line


def test_equipment_alone_is_scored_on_a_test_file(commands):
    (commands.folder / "aps.csv").write_text("mac,x,y\n" + "".join("{id},{x},{y}\n".format(**each) for each in LISTED))
    test = write(commands.folder, map(apart, building.survey(rounds=1)))
    rows = rows_of(commands.output("evaluate", "--equipment", "aps.csv", "--test", test))
    assert (list(rows), rows["auto"]["answered"]) == (["auto"], "100.0%")
    assert float(rows["auto"]["mean (m)"]) < 2.5
    assert "give it with --equipment" in commands.run("evaluate", "aps.csv").stderr
