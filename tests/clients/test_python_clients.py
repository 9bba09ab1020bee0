import asyncio
import importlib
import re
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from hereabouts import AsyncClient, Client, NotFoundError, Query, Report, UnavailableError
from hereabouts.errors import InvalidInputError
from hereabouts.wire.sites import ZoneShape
from tests.support import building
from tests.support.api import ADMIN_KEY
from tests.support.servers import free_port

ROOT = Path(__file__).parents[2]
TYPED_PROGRAM = """
from typing import assert_type
from hereabouts import AsyncClient, Client, Position, Scan

async def use(plain: Client, awaited: AsyncClient) -> None:
    assert_type(plain.locate("home", Scan(), top=1), Position)
    assert_type(await awaited.locate("home", Scan()), Position)
    plain.locate("home", "no scan")  # type: ignore[arg-type]
"""


def test_the_examples_in_the_docs_run(sqlite_api, monkeypatch, capsys):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/clients.md").read_text(), re.DOTALL)
    sqlite_api.site(id="home")
    monkeypatch.setenv("HEREABOUTS_URL", sqlite_api.url)
    monkeypatch.setenv("HEREABOUTS_ADMIN_KEY", ADMIN_KEY)
    exec("".join(examples), {})
    assert capsys.readouterr().out == "desk\n3\nhall\n"


@pytest.mark.parametrize("host", ["127.0.0.1", "LocalHost"])
def test_a_service_on_this_machine_is_not_reached_through_a_proxy(sqlite_api, monkeypatch, host):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    with Client(sqlite_api.url.replace("127.0.0.1", host), ADMIN_KEY) as client:
        assert client.own_key().role == "admin"


def test_a_mistyped_url_is_named():
    with pytest.raises(InvalidInputError, match="port"):
        Client("http://127.0.0.1:80o0", ADMIN_KEY)


def test_a_client_generated_from_the_openapi_document_reports_and_locates(sqlite_api, tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    generate = [sys.executable, "-m", "openapi_python_client", "generate", "--meta=none", "--config=config.json"]
    source = f"--url={sqlite_api.url}/openapi.json"
    done = subprocess.run([*generate, source], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "will not be generated" not in done.stdout + done.stderr
    monkeypatch.syspath_prepend(tmp_path)
    package, models, reporting, locating = (
        importlib.import_module(f"hereabouts_client{part}")
        for part in ("", ".models", ".api.reporting.send_reports", ".api.locating.locate_scan")
    )
    site = sqlite_api.site()
    with package.AuthenticatedClient(sqlite_api.url, token=site.key("reporter")) as client:
        reports = [models.Report.from_dict(report) for report in building.survey()]
        assert reporting.sync(site.id, client=client, body=reports).accepted == len(reports)
        query = models.Query.from_dict(building.scan(4.5, 7.5))
        assert "no model yet" in locating.sync_detailed(site.id, client=client, body=query).content.decode()
        site.calibrate()
        assert building.miss_m(locating.sync(site.id, client=client, body=query).to_dict(), 4.5, 7.5) < 1


def test_the_client_reads_back_what_it_set_and_tracked(sqlite_api):
    site, device = sqlite_api.surveyed_site().id, "../a phone?"
    with Client(sqlite_api.url, ADMIN_KEY) as client:
        zone = client.put_zone(site, "west/wing", ZoneShape(polygon=[(0, 0), (6, 0), (6, 9), (0, 9)]))
        answer = client.locate(site, msgspec.convert(building.scan(1.5, 4.5) | {"device": device}, Query))
        assert client.zones(site) == [zone]
        assert (client.last_position(site, device).x, answer.zone) == (answer.x, "west/wing")
        assert len(client.cells(site)) == len(building.PLACES)


def test_the_async_client_gets_what_the_plain_one_gets(sqlite_api):
    site, query = sqlite_api.site().id, msgspec.convert(building.scan(1.5, 4.5), Query)

    async def session(plain):
        async with AsyncClient(sqlite_api.url, ADMIN_KEY) as client:
            assert (await client.report(site, msgspec.convert(building.survey(), list[Report]))).accepted == 36
            assert (await client.wait(await client.calibrate(site, "knn"))).status == "succeeded"
            answers = await asyncio.gather(*(client.locate(site, query) for _ in range(5)))
            assert answers == [plain.locate(site, query)] * 5
            assert b"".join([piece async for piece in client.export(site)]) == b"".join(plain.export(site))
            events = client.events(site)
            first = asyncio.ensure_future(anext(events))
            while not first.done():
                await client.locate(site, msgspec.structs.replace(query, device="phone"))
            assert first.result().position.device == "phone"
            await events.aclose()
            assert await client.delete_site(site) is None
            for failing in (client.site(site), anext(client.export(site))):
                with pytest.raises(NotFoundError, match="no site"):
                    await failing
        async with AsyncClient(f"http://127.0.0.1:{free_port()}", ADMIN_KEY) as client:
            with pytest.raises(UnavailableError, match="no answer"):
                await client.sites()

    with Client(sqlite_api.url, ADMIN_KEY) as plain:
        asyncio.run(session(plain))


def test_a_type_checker_knows_what_each_client_returns(tmp_path):
    (tmp_path / "program.py").write_text(TYPED_PROGRAM)
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "program.py"], cwd=tmp_path, capture_output=True
    )
    assert checked.returncode == 0, checked.stdout
