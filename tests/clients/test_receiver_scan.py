"""`hereabouts scan --receiver`. No radio is used: bleak runs on a stand-in for its backend."""

import asyncio
import itertools
import os
import pty
import socket
from datetime import UTC, datetime

import bleak
import pytest
from bleak.backends.scanner import AdvertisementData, BaseBleakScanner
from bleak.exc import BleakBluetoothNotAvailableError, BleakBluetoothNotAvailableReason

from app.formats.captures import read_capture
from hereabouts.cli.scan import scan
from hereabouts.errors import InvalidInputError, UnavailableError
from hereabouts.scanning import backlog, bluetooth
from hereabouts.scanning.csi import Capture
from hereabouts.wire.sightings import Sighting, SightingReceipt
from tests.captures.writers import Packet, esp32_row, nexmon_payloads
from tests.clients import home
from tests.clients.test_scan import PACKET, repeating
from tests.support.servers import eventually, free_port

IBEACON = "ibeacon:0a1b2c3d-0000-4000-8000-00000000abcd-258-7"
APPLE_DATA = bytes.fromhex("02150a1b2c3d00004000800000000000abcd01020007c5")


@pytest.fixture
def adapter(monkeypatch):
    class Adapter(BaseBleakScanner):
        """It hears a stranger, and an iBeacon."""

        starts, is_on, is_deaf = 0, True, False

        def __init__(self, callback, uuids, _mode, **_):
            super().__init__(callback, uuids)

        async def start(self):
            if not Adapter.is_on:
                raise BleakBluetoothNotAvailableError("it is off", BleakBluetoothNotAvailableReason.POWERED_OFF)
            Adapter.starts += 1
            self._task = asyncio.create_task(self._hear())

        async def stop(self):
            self._task.cancel()

        async def _hear(self):
            while not Adapter.is_deaf:
                for address, data in ((home.STRANGER.upper(), {}), ("5A:00:00:00:00:02", {0x4C: APPLE_DATA})):
                    packet = AdvertisementData(None, data, {}, [], None, -58, ())
                    device = self.create_or_update_device(address, address, None, None, packet)
                    self.call_detection_callbacks(device, packet)
                await asyncio.sleep(0.01)

    monkeypatch.setattr(bleak, "get_platform_scanner_backend_type", lambda: (Adapter, "stand-in"))
    return Adapter


def test_a_bluetooth_receiver_has_an_enrolled_tag_followed_and_keeps_nothing(sqlite_api, adapter, tmp_path, capsys):
    site = home.equipped(sqlite_api, phone={"addresses": [IBEACON]})
    scan(receiver="bedroom", count=3, window=0.1, url=sqlite_api.url, key=site.key("reporter"), data_dir=tmp_path)
    assert (home.position(site, "phone")["zone"], home.devices(site)) == ("Bedroom", ["phone"])
    kept = capsys.readouterr().out + "".join(file.read_text("latin-1") for file in tmp_path.iterdir())
    assert ("of enrolled tags" in kept, home.STRANGER in kept.lower()) == (True, False)


def test_an_adapter_that_goes_away_is_started_again_once_it_is_back(adapter):
    with bluetooth.listening("hall", None, 0.02) as window:
        adapter.is_deaf, adapter.is_on = True, False
        with pytest.raises(UnavailableError, match=r"\(it is off\): check that it is on"):
            list(map(lambda _: window(), range(20)))  # noqa: C417
        adapter.is_deaf, adapter.is_on = False, True
        assert {each.id for _ in range(3) for each in window()} == {home.STRANGER.upper(), "5A:00:00:00:00:02", IBEACON}
    assert adapter.starts == 2


def test_sightings_wait_for_the_service_within_bounds(monkeypatch):
    clock, sent = itertools.count(0, 40), []
    monkeypatch.setattr(backlog, "monotonic", lambda: next(clock))

    def away(_batch):
        raise UnavailableError("away")

    def send(batch):
        sent.append([each.id for each in batch])
        return SightingReceipt(0, len(batch))

    waiting = backlog.Backlog()
    for name in ("stale", "old", "new"):
        waiting.put([Sighting("hall", name, -60, datetime.now(UTC))] * 700)
        with pytest.raises(UnavailableError):
            list(waiting.drain(away))
    list(waiting.drain(send))
    assert (sent, len(waiting)) == ([["old"] * 700 + ["new"] * 300, ["new"] * 400], 0)

    monkeypatch.setattr(backlog, "MAX_BYTES", 1_000)
    waiting.put(Sighting("hall", f"{number:04}", -60) for number in range(1_000))
    list(waiting.drain(send))
    assert sent[-1] == [f"{number:04}" for number in range(977, 1_000)]


def test_a_capture_is_split_by_transmitter():
    packets = [PACKET, Packet("02:00:00:00:00:0b", PACKET.values), PACKET]
    capture = Capture("esp32", b"", [f"{esp32_row(each)}\n".encode() for each in packets] + [b"CSI_DATA,torn\n"])
    split = {name: read_capture("esp32", entry.data, None) for name, entry in capture.by_transmitter().items()}
    counts = {name: [(each.transmitter, len(each.values)) for each in its.channels] for name, its in split.items()}
    assert counts == {PACKET.mac: [(PACKET.mac, 2)], packets[1].mac: [(packets[1].mac, 1)]}


@pytest.mark.parametrize("source", ["nexmon", "esp32"])
def test_csi_of_a_pinned_tag_is_stored_as_heard_by_the_receiver(sqlite_api, commands, source):
    site, port, (board, line) = sqlite_api.site(), free_port(), pty.openpty()
    site.admin("PUT", "tags/laptop", {"addresses": [PACKET.mac]})
    site.admin("PUT", "pins/laptop", {"location": {"x": 1, "y": 2}})
    commands.settings |= {"url": sqlite_api.url, "key": site.key("reporter")}
    os.set_blocking(board, False)
    radio = socket.socket(type=socket.SOCK_DGRAM)

    def send():
        for packet in (PACKET, Packet(home.STRANGER, PACKET.values)):
            radio.sendto(nexmon_payloads(packet)[0], ("127.0.0.1", port))
            os.write(board, f"{esp32_row(packet)}\r\n".encode())

    where = ["--listen", f"127.0.0.1:{port}"] if source == "nexmon" else ["--serial", os.ttyname(line)]
    with radio, repeating(send):
        commands.output("scan", "--receiver", "pi", "--source", source, *where, "--window", 0.2, "--count", 2)
    os.close(board)
    os.close(line)
    reports = eventually(site.exported)
    assert {(report["device"], entry["bssid"]) for report in reports for entry in report["csi"]} == {("laptop", "pi")}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"receiver": "hall", "zone": "hall"}, "takes no --at"),
        ({"receiver": "hall", "source": "iw"}, "bluetooth, nexmon or esp32"),
        ({"receiver": ""}, "no transmitter id"),
        ({"source": "bluetooth"}, "name it with --receiver"),
    ],
)
def test_options_that_do_not_fit_a_receiver_are_refused(options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        scan(**options)
