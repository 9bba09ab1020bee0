import json
import os
import pty
import shutil
import socket
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest

from app.settings import Settings
from hereabouts.errors import UnavailableError
from hereabouts.scanning import wifi
from tests.captures.writers import Packet, esp32_row, nexmon_payloads, random_values
from tests.support import building
from tests.support.api import ADMIN_KEY
from tests.support.servers import eventually, free_port
from tests.support.services import hosted

HEARD = building.scan(4.5, 7.5)["wifi"]
IW_SCAN = "".join(f"BSS {each['bssid']}(on wlan0)\n\tsignal: {each['rssi']}.00 dBm\n" for each in HEARD)
NMCLI_LIST = {
    "--terse --escape no --fields BSSID,SIGNAL,FREQ,SSID device wifi list --rescan yes": (
        f"{building.address(1)}:50:2437 MHz:home"
    )
}
PACKET = Packet("02:00:00:00:00:0a", random_values(np.random.default_rng(0), (1, 1, 64)))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a stand-in for a tool, which prints a text for each list of arguments. The PATH holds nothing else."""
    folder, cat = tmp_path / "bin", shutil.which("cat")
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def add(name, texts, refusal="not permitted"):
        cases = "".join(f"'{arguments}') {cat} <<'END'\n{text}\nEND\n;;\n" for arguments, text in texts.items())
        (folder / name).write_text(f'#!/bin/sh\ncase "$*" in\n{cases}*) echo "{refusal}" >&2; exit 1;;\nesac\n')
        (folder / name).chmod(0o755)

    add("iw", {"dev": "phy#0\n\tInterface wlan0", "dev wlan0 scan": IW_SCAN, "dev wlan0 scan dump": ""})
    return add


@pytest.fixture
def site(sqlite_api, commands, install):
    new = sqlite_api.site()
    commands.settings |= {"url": sqlite_api.url, "key": new.key("reporter")}
    return new


def termux(age_s):
    stamp = max(round((time.clock_gettime(time.CLOCK_BOOTTIME) - age_s) * 1e6), 1)
    return {"": json.dumps([each | {"timestamp": stamp} for each in HEARD])}


def levels(report):
    return [(each["bssid"], each["rssi"]) for each in report["wifi"]]


@contextmanager
def repeating(send):
    stop = threading.Event()

    def run():
        while not stop.wait(0.02):
            with suppress(BlockingIOError):
                send()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_scans_with_a_place_are_reported_under_the_machines_name(commands, site):
    commands.output("scan", "--at", "4.5,7.5,2", "--count", 2)
    commands.output("scan", "--zone", "hall", "--device", "laptop")
    commands.output("scan", "--unlabelled")
    reports = site.exported()
    placed = {"x": 4.5, "y": 7.5, "floor": 2}
    assert [report.get("location") for report in reports] == [placed, placed, {"zone": "hall"}, None]
    assert [report["device"] for report in reports[1:3]] == [socket.gethostname(), "laptop"]
    assert levels(reports[0]) == levels({"wifi": HEARD})


def test_scans_without_a_place_are_tracked_and_follow_an_operators_pin(commands, site):
    site.report(building.survey())
    site.calibrate()
    assert building.miss_m(json.loads(commands.output("scan", "--device", "laptop")), 4.5, 7.5) < 1
    assert site.api.call("GET", f"{site.path}/devices/laptop/position")["device"] == "laptop"
    before = site.count
    site.admin("PUT", "pins/laptop", {"location": {"x": 4, "y": 7}})
    commands.start("scan", "--device", "laptop", "--every", 0.1)
    eventually(lambda: site.count >= before + 3)


def test_each_systems_tool_is_found_and_called(commands, site, install):
    install("nmcli", NMCLI_LIST | {"device wifi rescan": ""})
    commands.output("scan", "--unlabelled")
    install("iw", {"dev": "\tInterface wlan0", "dev wlan0 scan dump": IW_SCAN})
    commands.output("scan", "--unlabelled")
    install("netsh", {"wlan show networks mode=bssid": f"SSID 1 : a\n BSSID 1 : {building.address(2)}\n  Signal : 50%"})
    commands.output("scan", "--unlabelled")
    install("termux-wifi-scaninfo", termux(age_s=0))
    commands.output("scan", "--unlabelled")
    exact = levels({"wifi": HEARD})
    assert [*map(levels, site.exported())] == [[(building.address(1), -70)], exact, [(building.address(2), -75)], exact]


def test_the_old_list_of_a_refused_nmcli_is_not_given_a_place(commands, site, install):
    install("nmcli", NMCLI_LIST, "Error: org.freedesktop.NetworkManager.wifi.scan request failed: not authorized.")
    result = commands.run("scan", "--zone", "hall")
    assert (result.returncode, "use sudo" in result.stderr, site.count) == (1, True, 0)


def test_a_busy_radio_is_waited_for_but_not_beyond_nmclis_patience(install, monkeypatch):
    install("nmcli", NMCLI_LIST, "Error: Scanning not allowed while already scanning.")
    scan = wifi.scanner("nmcli", None)
    assert [reading.rssi for reading in scan().wifi] == [-70]
    monkeypatch.setattr(wifi, "NMCLI_GIVES_UP_S", 0)
    with pytest.raises(UnavailableError, match="only an old list"):
        scan()


def test_termux_without_its_app_never_answers_and_the_app_is_named(install, tmp_path, monkeypatch):
    install("termux-wifi-scaninfo", {})
    (tmp_path / "bin/termux-wifi-scaninfo").write_text("#!/bin/sh\nexec /bin/sleep 60\n")
    monkeypatch.setattr(wifi, "TERMUX_TIMEOUT_S", 0.05)
    with pytest.raises(UnavailableError, match="install the Termux:API app"):
        wifi.scanner(None, None)()


def test_a_phones_old_or_repeated_scan_is_not_given_a_place(commands, site, install):
    install("termux-wifi-scaninfo", termux(age_s=20))
    assert "s old" in commands.run("scan", "--at", "1,1").stderr
    install("termux-wifi-scaninfo", termux(age_s=0))
    commands.output("scan", "--at", "1,1", "--count", 2, "--every", 0.2)
    assert site.count == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--interface", "wlan9"], "only as root"),
        (["--source", "netsh"], "netsh is not installed"),
        (["--zone", ""], "location.zone"),
        (["--serial", "missing-port"], "cannot open"),
        (["--source", "nexmon", "--listen", "127.0.0.1:x"], "cannot listen"),
        ([], "no model yet"),
    ],
)
def test_a_failure_is_one_line_that_names_its_cause(commands, site, arguments, cause):
    result = commands.run("scan", *arguments)
    assert (result.returncode, cause in result.stderr, result.stderr.count("\n")) == (1, True, 1), result.stderr


def test_reports_wait_on_disk_and_arrive_once(commands, install, tmp_path):
    server = Settings(data_dir=tmp_path / "server", admin_key=ADMIN_KEY)
    with hosted(server, jobs=False) as api:
        site, other = api.site(), api.site()
        key, others_key = site.key("reporter"), other.key("reporter")
    port = free_port()
    commands.settings |= {"url": f"http://127.0.0.1:{port}", "key": key}
    assert "2 reports queued" in commands.output("scan", "--at", "1,2", "--count", 2)
    queue = tmp_path / "data" / "scan-queue.sqlite"
    unsent = queue.read_bytes()
    assert (queue.stat().st_mode & 0o077, key.encode() in unsent) == (0, False)

    site.api = other.api = commands.serve("--data-dir", server.data_dir, port=port)
    assert "2 reports left" in commands.output("scan", "--count", 0, "--key", others_key)
    assert "Stored 3 reports" in commands.output("scan", "--at", "3,4")
    queue.write_bytes(unsent)  # as if the answer had been lost
    commands.output("scan", "--count", 0)
    assert ([report["location"]["x"] for report in site.exported()], other.count) == ([1, 1, 3], 0)


def test_reports_that_were_queued_under_an_old_key_go_with_its_successor(commands, install):
    api = commands.serve()
    site = api.site()
    commands.settings |= {"url": api.url, "key": site.key("reporter")}
    commands.output("scan", "--count", 0)
    commands.kill(api.process)
    assert "1 report queued" in commands.output("scan", "--at", "1,2")
    commands.serve(port=api.port)
    commands.output("scan", "--count", 0, "--key", site.key("reporter"))
    assert site.count == 1


def test_a_running_scanner_outlasts_a_restart_of_the_local_service(commands, install):
    api = commands.serve()
    site = api.site()
    del commands.settings["admin_key"]
    scanner = commands.start("scan", "--at", "1,2", "--every", 0.2)
    eventually(lambda: site.count)
    commands.kill(api.process)
    eventually(lambda: "2 reports queued" in commands.log.read_text())
    commands.settings["admin_key"] = ADMIN_KEY
    commands.serve(port=api.port)
    eventually(lambda: site.count >= 4)
    assert scanner.poll() is None


def test_nexmons_datagrams_become_a_report(commands, site):
    port, [payload] = free_port(), nexmon_payloads(PACKET)
    with socket.socket(type=socket.SOCK_DGRAM) as radio, socket.socket(type=socket.SOCK_DGRAM) as stranger:
        stranger.bind(("127.0.0.2", 0))
        [foreign] = nexmon_payloads(Packet("02:00:00:00:00:0b", PACKET.values))
        with repeating(lambda: [s.sendto(p, ("127.0.0.1", port)) for s, p in ((radio, payload), (stranger, foreign))]):
            commands.output(
                "scan", "--source", "nexmon", "--listen", f"127.0.0.1:{port}", "--window", 0.3, "--at", "1,2"
            )
    [[entry]] = (report["csi"] for report in site.exported())
    assert (entry["bssid"], entry["real"][0]) == (PACKET.mac, PACKET.links.real.tolist())


def test_an_esp32s_rows_become_reports(commands, site):
    board, port = pty.openpty()
    os.set_blocking(board, False)
    with repeating(lambda: os.write(board, f"I (312) wifi: connected\r\n{esp32_row(PACKET)}\r\n".encode())):
        commands.output("scan", "--serial", os.ttyname(port), "--window", 0.3, "--zone", "hall", "--count", 2)
    os.close(board)
    os.close(port)
    first, second = (report["csi"][0] for report in site.exported())
    assert first["bssid"] == second["bssid"] == PACKET.mac
    assert first["real"][0][0][2:27] == PACKET.links.real[0, 2:27].tolist()
