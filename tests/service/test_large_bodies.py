"""What large bodies hold together is bounded, and none keeps the others out."""

import gzip
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import msgspec
import pytest

from app.api import body_spool, stepwise_json
from app.formats.geolocation import Heard
from app.services.intake import uploads, walks
from hereabouts.wire.fields import MAX_BODY_BYTES
from hereabouts.wire.positions import Query
from hereabouts.wire.walks import Walk
from tests.support.api import ADMIN_KEY, problem
from tests.support.building import report, scan
from tests.support.servers import eventually

MB = 2**20
WALK = {"scans": [scan(1, 1) | {"t": 0}]}


def padded(value, size):
    return json.dumps(value).encode().ljust(size)


def stall(site, sockets, after):
    """Announces the largest body, and sends only `after` bytes of it."""
    line = sockets.enter_context(socket.create_connection(("127.0.0.1", urlsplit(site.api.url).port), 30))
    head = f"POST {site.path}/walks HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
    line.sendall(f"{head}Content-Length: {MAX_BODY_BYTES}\r\n\r\n".encode() + b" " * after)
    return line


@pytest.mark.parametrize("way", ["plain", "gzipped", "a compressed upload"])
def test_the_largest_take_turns_and_smaller_ones_pass_them(sqlite_api, monkeypatch, way):
    site, at_work, go_on = sqlite_api.site(), [], threading.Event()
    module, name = (uploads, "take_in") if "upload" in way else (walks, "receive")
    work = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: (at_work.append(1), go_on.wait(60), work(*given))[-1])
    body = padded(WALK, 25 * MB) if way == "plain" else gzip.compress(padded(WALK, 25 * MB), 1)
    if "upload" in way:
        path, options = f"{site.admin_path}/imports", {"content": gzip.compress(padded(report(1, 1), 0))}
    else:
        path, options = (
            f"{site.path}/walks",
            {"content": body, "headers": {"Content-Encoding": "gzip"} if way == "gzipped" else {}},
        )
    with ThreadPoolExecutor(5) as pool:
        try:
            sent = [pool.submit(sqlite_api.http.post, path, **options) for _ in range(5)]
            eventually(lambda: at_work)
            for size in (0, 100_000, 3 * MB):
                assert site.post("reports", content=padded(report(1, 1), size), timeout=20).status_code == 201
            time.sleep(1)
            assert len(at_work) == 1
        finally:
            go_on.set()
        assert all(each.result().is_success for each in sent)


def test_bodies_that_fail_give_their_share_back(sqlite_api):
    site = sqlite_api.site()
    for _ in range(4):
        assert "not valid JSON" in problem(site.post("walks", content=b"{".ljust(25 * MB), timeout=20), 422)


def test_stalled_senders_keep_nobody_out_and_the_oldest_gives_way(sqlite_api, monkeypatch):
    monkeypatch.setattr(body_spool, "TOTAL_BYTES", 100 * MB)
    site = sqlite_api.site()
    with ExitStack() as sockets:
        stalled = [stall(site, sockets, after=30 * MB) for _ in range(3)]
        assert site.post("walks", content=padded(WALK, 25 * MB), timeout=20).status_code == 202
        assert stalled[0].recv(12) == b"HTTP/1.1 503"


def test_a_body_that_stops_coming_is_given_up(sqlite_api, monkeypatch):
    monkeypatch.setattr(body_spool, "SILENCE_S", 0.2)
    with ExitStack() as sockets:
        assert stall(sqlite_api.site(), sockets, after=MB).recv(12) == b"HTTP/1.1 503"


def test_an_uploads_json_is_counted_before_it_is_decoded(sqlite_api):
    crowded = gzip.compress(b"[" + b"{}," * 2_000_000 + b"{}]")
    assert "arrays and objects" in problem(
        sqlite_api.http.post(f"{sqlite_api.site().admin_path}/imports", content=crowded), 413
    )


@pytest.mark.parametrize(
    ("shape", "value"),
    [
        (Query, scan(1, 1) | {"scans": [scan(2, 2)], "device": None, "unknown": 1, "time": "2024-01-01T00:00:00Z"}),
        (Query, {"imu": {"gyroscope": [[0, 1, 2, 3]]}, "csi": [{"real": [[[1, 2.5]]], "imag": None, "data": "AAAA"}]}),
        (Query, {"scans": [{}, {"wifi": [{"bssid": "a", "rssi": "loud"}]}]}),
        (Query, {"scans": [{}] * 101}),
        (Query, {"wifi": [{"rssi": -50}]}),
        (Query, {"csi": [{"amplitude": [[[1], ["x"]]]}]}),
        (Query, []),
        (Walk, WALK | {"imu": {"accelerometer": [[0, 1, 2, 3], [0, 1, 2]]}}),
        (Walk, {"scans": [{"t": 0, "wify": []}]}),
        (Heard, {"wifiAccessPoints": [{"macAddress": "a", "age": 1}], "bluetoothBeacons": None}),
        (Heard, {"wifiAccessPoints": [{"macAddress": 1}]}),
    ],
)
def test_decoding_by_parts_gives_the_same_values_and_errors(monkeypatch, shape, value):
    def outcome(decode):
        try:
            return decode(json.dumps(value).encode())
        except msgspec.ValidationError as error:
            return str(error)

    monkeypatch.setattr(stepwise_json, "STEP_BYTES", 0)
    assert outcome(stepwise_json.decoder(shape)) == outcome(msgspec.json.Decoder(shape).decode)
