"""`hereabouts scan`."""

import itertools
import math
import socket
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Literal, TypeVar, cast

import msgspec
import typer
from msgspec.structs import replace
from platformdirs import user_data_path

from hereabouts.cli.connection import DataDir, Key, SiteOption, Url
from hereabouts.cli.output import counted, say, warn
from hereabouts.cli.places import At, InZone
from hereabouts.cli.scan_link import Link
from hereabouts.cli.scan_receiver import Forwarder, csi_sightings
from hereabouts.errors import (
    ConflictError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
)
from hereabouts.scanning import bluetooth, csi, outbox, wifi
from hereabouts.wire.positions import Query
from hereabouts.wire.reports import Report
from hereabouts.wire.scans import Scan
from hereabouts.wire.transmitters import canonical_id
from hereabouts.wire.typed import typed, typed_place

QUEUE_FILE = "scan-queue.sqlite"
# Android hands out its last scan however old it is. After this long a surveyor may have walked on.
_STALE_S = 10
_PAUSE_AFTER_FAILURE_S = 1
# These spoil one scan, and the next may succeed.
_PASSING = UnavailableError, NotFoundError, ConflictError, InvalidInputError, TooLargeError

_Source = Literal["nmcli", "iw", "netsh", "termux", "nexmon", "esp32", "bluetooth"]
_Heard = TypeVar("_Heard")


def _radio(help_text: str, metavar: str | None = None, least: float | None = None) -> object:
    return typer.Option(help=help_text, metavar=metavar, min=least, rich_help_panel="Radio")


def scan(
    at: At = None,
    zone: InZone = None,
    unlabelled: Annotated[bool, typer.Option("--unlabelled", help="Report scans without a place.")] = False,
    count: Annotated[int | None, typer.Option(min=0, help="How many scans. 0 only sends the queue.")] = None,
    every: Annotated[float | None, typer.Option(min=0, max=86_400, metavar="SECONDS", help="Keep scanning.")] = None,
    device: Annotated[str | None, typer.Option(help="This machine's name. By default, its host name.")] = None,
    receiver: Annotated[str | None, typer.Option(metavar="ID", help="Stay put, and listen for tags.")] = None,
    source: Annotated[_Source | None, _radio("By default the Wi-Fi tool, or for a receiver bluetooth.")] = None,
    interface: Annotated[str | None, _radio("Such as wlan0 or hci0, where there are several.")] = None,
    serial: Annotated[str | None, _radio("An ESP32's port, such as /dev/ttyUSB0 or COM3.", "PORT")] = None,
    baud: Annotated[int, _radio("Of that port.", least=1)] = 921_600,
    listen: Annotated[str, _radio("For Nexmon's datagrams.", "ADDRESS:PORT")] = f"0.0.0.0:{csi.NEXMON_PORT}",
    window: Annotated[float, _radio("How long one scan listens for CSI or tags.", "SECONDS", least=0.01)] = 1.0,
    site: SiteOption = None,
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """Scan with this machine's radio. With --at or --zone the scans are reported, and otherwise located."""
    place = typed_place(at, zone)
    if receiver is not None:
        receiver = _receiver_name(receiver, source, place, unlabelled, device, every)
    elif source == "bluetooth":
        raise InvalidInputError("Bluetooth is scanned only by a fixed receiver: name it with --receiver ID")
    if place and unlabelled:
        raise InvalidInputError("--unlabelled reports no place: leave out either it, or --at and --zone")
    # Checked now, since a queued report would be refused only much later.
    blank: Report = typed(msgspec.to_builtins(Report(location=place, device=device or socket.gethostname())), Report)
    reporting = bool(place or unlabelled or receiver or count == 0)
    turns = 1 if count is None and every is None else count
    with (
        outbox.opened((data_dir or user_data_path("hereabouts")) / QUEUE_FILE) as queue,
        closing(Link(queue, url, key, data_dir, site)) as link,
    ):
        with suppress(UnavailableError):
            link.greet()
        if reporting and not link.may_report:
            raise ForbiddenError("this key may only locate: reporting needs one from `hereabouts keys create`")
        if count == 0:
            _send_queue(link)
            others = queue.count_all()
            say(f"{counted(others, 'report')} left, for another --url, --site or --key" if others else "None is left")
            return
        use = partial(_report if reporting else _locate, link, blank)
        if radio := _csi_radio(source, serial, baud, listen, window):
            with radio as capture:
                if receiver:
                    _repeat(count, 0, partial(csi_sightings, receiver, capture), Forwarder(link))
                else:
                    _repeat(turns, every or 0, lambda: capture().as_scan(), use)
        elif receiver:
            with bluetooth.listening(receiver, interface, window) as sightings:
                _repeat(count, 0, sightings, Forwarder(link))
        else:
            _repeat(turns, every or 0, wifi.scanner(cast("wifi.WifiTool | None", source), interface), use)


def _csi_radio(
    source: _Source | None, serial: str | None, baud: int, listen: str, window_s: float
) -> AbstractContextManager[Callable[[], csi.Capture]] | None:
    if serial and source in (None, "esp32"):
        return csi.esp32(serial, baud, window_s)
    if serial or source == "esp32":
        raise InvalidInputError("an ESP32, and nothing else, is read with --serial PORT")
    return csi.nexmon(listen, window_s) if source == "nexmon" else None


def _receiver_name(receiver: str, source: _Source | None, *scan_options: object) -> str:
    if any(scan_options):
        raise InvalidInputError(
            "a receiver takes no --at, --zone, --unlabelled, --device or --every: give its place with "
            "`hereabouts equipment`, and its pace with --window"
        )
    if source not in (None, "bluetooth", "nexmon", "esp32"):
        raise InvalidInputError(
            f"{source} lists only access points: a receiver's --source is bluetooth, nexmon or esp32"
        )
    return canonical_id(receiver)


def _repeat(
    turns: int | None, every_s: float, listen_once: Callable[[], _Heard], use: Callable[[_Heard, float], None]
) -> None:
    """`use` is also told how many seconds ago the scan before ended. Only a run with no success fails."""
    succeeded, due, ended = False, time.monotonic(), -math.inf
    for turn in itertools.count(1) if turns is None else range(1, turns + 1):
        time.sleep(max(due - time.monotonic(), 0))
        due = time.monotonic() + every_s
        try:
            heard = listen_once()
            before, ended = ended, time.monotonic()
            use(heard, ended - before)
            succeeded = True
        except _PASSING as error:
            if turn == turns and not succeeded:
                raise
            warn(str(error))
            due = max(due, time.monotonic() + _PAUSE_AFTER_FAILURE_S)


def _locate(link: Link, blank: Report, heard: Scan, _since_last_s: float) -> None:
    if _age_s(heard) > _STALE_S:
        warn(_staleness(heard))
    say(msgspec.json.encode(link.locate(Query(wifi=heard.wifi, csi=heard.csi, device=blank.device))).decode())
    _send_queue(link, tell=warn)


def _report(link: Link, blank: Report, heard: Scan, since_last_s: float) -> None:
    if _age_s(heard) > min(_STALE_S, since_last_s):
        raise UnavailableError(f"not reported: {_staleness(heard)}")
    try:
        link.queue(replace(blank, wifi=heard.wifi, csi=heard.csi, time=datetime.now(UTC), id=uuid.uuid4().hex))
    except TooLargeError:
        with suppress(UnavailableError):
            _send_queue(link)
        raise
    try:
        _send_queue(link)
    except UnavailableError as error:
        warn(str(error))
        say(f"{counted(link.waiting, 'report')} queued, to go with a later scan")


def _send_queue(link: Link, tell: Callable[[str], None] = say) -> None:
    stored, refusals = 0, []
    for receipt in link.send_queue():
        stored += receipt.accepted + receipt.duplicates
        refusals += [remark.detail for remark in receipt.rejected]
        for detail in {remark.detail for remark in receipt.warnings}:
            warn(detail)
    if stored:
        tell(f"Stored {counted(stored, 'report')}")
    if refusals:
        raise InvalidInputError(f"the service refused {counted(len(refusals), 'report')}: {refusals[-1]}")


def _age_s(heard: Scan) -> float:
    return min((reading.age_ms or 0 for reading in heard.wifi), default=0) / 1000


def _staleness(heard: Scan) -> str:
    return f"the system's last scan is {_age_s(heard):.0f} s old. Android scans while its Wi-Fi settings are on screen"
