import json

from tests.service.test_equipment import LISTED
from tests.support.api import Site


def test_a_table_makes_a_site_that_answers_and_commands_edit_its_list(commands, sqlite_api):
    commands.settings |= {"url": sqlite_api.url, "site": "wing"}
    table, site = commands.folder / "aps.csv", Site(sqlite_api, "wing")
    rows = [f"{each['id']};{52 + each['y'] / 111_267:.7f};{4 + each['x'] / 68_678:.7f}" for each in LISTED]
    table.write_text("\n".join(["Our access points", "MAC;Latitude;Longitude", *rows]))
    output = commands.output("import", "aps.csv")
    assert ("8 added" in output, "now serves site wing" in output, "Put the site's origin" in output) == (True,) * 3
    ranges = [argument for each in LISTED[:3] for argument in ("--range", f"{each['id']},6")]
    assert abs(json.loads(commands.output("locate", *ranges))["lat"] - 52) < 1e-4

    table.write_text(f"{table.read_text()}\n\n{rows[1].upper()}")
    refused = commands.run("equipment", "import", "aps.csv", "--replace").stderr
    assert f"aps.csv: row 12 ('{LISTED[1]['id']}'): row 4 has the same id" in refused

    site.admin("PATCH", "", {"auto_calibrate": False})
    commands.output("equipment", "set", "tv", "--zone", "Lounge", "--height", 1, "--name", "[b]Telly")
    assert "only 1 of these" in commands.run("equipment", "remove", "tv", "radio").stderr
    assert "2 entries" in commands.output("equipment", "remove", *(each["id"] for each in LISTED[1:]))
    assert commands.output("equipment", "list").splitlines()[-1].split() == [
        "tv",
        "[b]Telly",
        "-",
        "-",
        "Lounge",
        "1.0",
    ]
