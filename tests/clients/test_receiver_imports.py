"""A log of receivers, through the commands."""

import pytest

from tests.clients import home

START = 1_790_000_000


def log(start=START):
    rows = [
        f"{start + 600 * number + 2 * turn},{node},{address},{rssi - turn % 3},{room.title()}"
        for number, room in enumerate(home.ROOMS)
        for turn in range(12)
        for address in (home.WATCH, home.STRANGER)
        for node, rssi in home.levels(room).items()
    ]
    return "\n".join(["timestamp,gateway,mac,rssi,room", *rows])


@pytest.fixture
def file(tmp_path):
    (tmp_path / "log.csv").write_text(log())
    return tmp_path / "log.csv"


def test_an_imported_log_of_an_enrolled_tag_places_it_live(sqlite_api, commands, file):
    site = sqlite_api.site()
    commands.settings |= {"url": sqlite_api.url, "site": site.id}
    assert "enrol your tags" in commands.run("import", file).stderr
    site.admin("PUT", "tags/watch", {"addresses": [home.WATCH]})
    assert "Stored 36 reports" in commands.output("import", file)
    assert "36 already there" in commands.output("import", file, "--tag", home.WATCH, "--no-calibrate")
    assert home.STRANGER not in str(site.exported("export"))
    heard = [{"receiver": node, "id": home.WATCH, "rssi": rssi} for node, rssi in home.levels("hall").items()]
    site.post("sightings", heard).raise_for_status()
    assert (home.position(site)["zone"], home.devices(site)) == ("Hall", ["watch"])
