import json
import re
import shlex
import statistics
import subprocess
from pathlib import Path

from playwright.sync_api import expect

from app.simulation.office import ROOMS
from tests.support.api import Api, bearer
from tests.support.servers import eventually, free_port, program
from tests.web.browser import press

STEPS = 5


def test_the_demo_breaks_and_mends_itself_and_touches_nothing_real(commands, page):
    real_database = commands.folder / "real.sqlite"
    commands.settings["database_url"] = f"sqlite:///{real_database}"
    process = commands.start("demo", "--port", free_port())
    printed = eventually(lambda: "Ctrl-C" in (text := commands.log.read_text()) and text, 120)
    link, url, key = re.search(r"((http://\S+)/#key=(\w+))", printed).groups()
    folder = Path(re.search(r"Its data is in (.+)", printed)[1])

    curl = shlex.split(re.search(r"curl (.+)", printed)[1])
    answer = subprocess.run([program("curl"), "--noproxy", "*", *curl], capture_output=True, check=True).stdout
    assert json.loads(answer)["zone"] == "Café"

    api = Api(url, key)

    def settled_error(since_s, field="error_m", model=1):
        def steps():
            errors = api.call("GET", "/v1/admin/demo")["errors"]
            found = [each for each in errors if each["elapsed_s"] > since_s and each["model"] >= model]
            return len(found) >= STEPS and found[-STEPS:]

        return statistics.fmean(each[field] for each in eventually(steps, 200))

    page.goto(link)
    expect(page.get_by_text("Simulated", exact=True)).to_be_visible()
    expect(page.get_by_role("button", name="sim-phone-12")).to_be_visible()
    before = settled_error(0)
    assert api.http.post("/v1/admin/demo/replacements", headers=bearer(curl[1].split()[-1])).status_code == 403
    press(page, "Replace half of the access points")
    [replaced_s] = eventually(lambda: api.call("GET", "/v1/admin/demo")["replaced_at_s"])
    broken = settled_error(replaced_s + STEPS, "never_updated_m")
    assert broken > 1.5 * before

    mended, never_updated = (settled_error(replaced_s, field, 2) for field in ("error_m", "never_updated_m"))
    assert mended < 0.7 * never_updated
    expect(page.locator(".plot")).to_contain_text("v2")

    page.get_by_role("link", name="see simulated tags").click()
    expect(page.get_by_role("button", name="sim-wheelchair")).to_be_visible()
    receivers = api.call("GET", "/v1/admin/sites/simulated-office-tags/receivers")
    assert [each["warning"] for each in receivers] == [None] * len(ROOMS)

    page.close()
    api.http.close()
    process.terminate()
    process.wait(30)
    assert not any(path.exists() for path in (folder, real_database, commands.folder / "data"))
