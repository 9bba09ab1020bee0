"""`hereabouts scan` on a laptop whose network fails and whose clock is wrong, while an operator surveys with it."""

import httpx
import msgspec
import pytest
import typer
from typer.testing import CliRunner

from hereabouts import Client
from hereabouts.cli.scan import scan
from hereabouts.wire.reports import Location
from hereabouts.wire.scans import Scan
from hereabouts.wire.stays import NewStay
from tests.support import building
from tests.support.api import ADMIN_KEY
from tests.support.timeline import Timeline

HALL, LAB = Location(x=1.5, y=1.5), Location(x=10.5, y=7.5)
CORRIDOR = Location(x=6, y=4)


def down(_send, request):
    raise httpx.ConnectError("no network", request=request)


def answer_lost(send, request):
    response = send(request)
    if request.method == "POST":
        raise httpx.ReadError("no answer", request=request)
    return response


@pytest.mark.parametrize("slow_s", [0, 15, -60])
def test_queued_and_retried_scans_take_the_place_where_they_were_taken(sqlite_api, monkeypatch, tmp_path, slow_s):
    site, time, laptop = sqlite_api.site(), Timeline(monkeypatch), typer.Typer()
    laptop.command()(scan)
    time.govern("hereabouts.cli.scan", slow_s)
    time.govern("hereabouts.client.calls", slow_s)
    options = ["--url", sqlite_api.url, "--key", site.key("reporter"), "--data-dir", str(tmp_path)]
    transport = httpx.HTTPTransport.handle_request

    def scan_at(second, place, network=lambda send, request: send(request)):
        time.seconds, heard = second, msgspec.convert(building.scan(place.x, place.y), Scan)
        with monkeypatch.context() as patch:
            patch.setattr("hereabouts.scanning.wifi.scanner", lambda *_: lambda: heard)
            patch.setattr(
                httpx.HTTPTransport, "handle_request", lambda own, request: network(transport.__get__(own), request)
            )
            result = CliRunner().invoke(laptop, ["--unlabelled", "--device", "laptop", *options])
        assert result.exit_code == 0, result.output

    with Client(sqlite_api.url, ADMIN_KEY) as operator:
        first = operator.start_stay(site.id, NewStay(HALL, 10, device="laptop"))
        scan_at(2, HALL)
        scan_at(5, HALL, answer_lost)
        scan_at(8, HALL, down)
        time.seconds = 10
        operator.confirm_stay(site.id, first.id, 10)
        scan_at(13, CORRIDOR, down)
        time.seconds = 15
        second = operator.start_stay(site.id, NewStay(LAB, 10, device="laptop"))
        scan_at(18, LAB, down)
        scan_at(21, LAB)
        operator.confirm_stay(site.id, second.id, 6, stop=True)
        scan_at(24, CORRIDOR)
        assert [stay.scans for stay in operator.stays(site.id)] == [2, 3]

    stored = sorted(site.exported(), key=lambda report: report["time"])
    assert [report.get("location", {}).get("x") for report in stored] == [1.5, 1.5, 1.5, None, 10.5, 10.5, None]
