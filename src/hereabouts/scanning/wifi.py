"""Has the operating system scan for access points."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from hereabouts.errors import InvalidInputError, UnavailableError
from hereabouts.scanning import listings
from hereabouts.scanning.windows import refresh_networks
from hereabouts.wire.scans import Scan, WifiReading

WifiTool = Literal["termux", "netsh", "nmcli", "iw"]

# A scan of three bands takes up to about 10 s.
_TIMEOUT_S = 40
# Termux only hands over Android's last scan, but may first ask for a permission.
TERMUX_TIMEOUT_S = 15
# nmcli waits 15 s for a scan, by a timer that is up to a second off. Then it prints the old list as if it were new.
NMCLI_GIVES_UP_S = 14
# How NetworkManager with iwd, or an old one, refuses a scan during another or just after it.
_RADIO_BUSY = "Scanning not allowed"
# For each tool, a part of what it may say, and what helps.
_CURES = {
    "iw": ("not permitted", "iw scans only as root"),
    "nmcli": (
        "not authorized",
        "over SSH or in a service, use sudo, or allow this user NetworkManager's wifi.scan in polkit",
    ),
    "termux-wifi-scaninfo": (
        "no answer",
        "install the Termux:API app too, open it once, and let it run in the background",
    ),
}
_IW_INTERFACE = re.compile(r"^\s+Interface (\S+)", re.MULTILINE)


def scanner(tool: WifiTool | None, interface: str | None) -> Callable[[], Scan]:
    """With no `tool`, the first that is installed."""
    for name, (program, listen) in _TOOLS.items():
        if tool in (None, name) and _path(program):
            return partial(_scan, listen, interface)
    if tool:
        raise InvalidInputError(f"{_TOOLS[tool][0]} is not installed")
    raise InvalidInputError(
        "found no tool that scans Wi-Fi: on Linux install NetworkManager or iw, and in Termux termux-api. "
        "macOS has none"
    )


def _scan(listen: Callable[[str | None], list[WifiReading]], interface: str | None) -> Scan:
    started = time.monotonic()
    readings = listen(interface)
    if not readings:
        raise UnavailableError("heard no access point: check that Wi-Fi is on, and that this user may scan")
    # A slow scan's first channels are seconds old by its end, but they are no leftovers of an earlier one.
    duration_ms = (time.monotonic() - started) * 1000
    for reading in readings:
        if reading.age_ms is not None and reading.age_ms <= duration_ms:
            reading.age_ms = None
    return Scan(wifi=readings)


def _termux(_interface: str | None) -> list[WifiReading]:
    text = _run("termux-wifi-scaninfo", timeout_s=TERMUX_TIMEOUT_S)
    return listings.from_termux(text, time.clock_gettime(time.CLOCK_BOOTTIME))


def _netsh(interface: str | None) -> list[WifiReading]:
    refresh_networks()
    chosen = [f"interface={interface}"] if interface else []
    return listings.from_netsh(_run("netsh", "wlan", "show", "networks", *chosen, "mode=bssid"))


def _nmcli(interface: str | None) -> list[WifiReading]:
    """NetworkManager scans without root. Its levels stop at -40 dBm and have no age, so iw's are better."""
    listing = "--terse", "--escape", "no", "--fields", listings.NMCLI_FIELDS, "device", "wifi", "list"
    chosen = ["ifname", interface] if interface else []
    _ask_for_scan(chosen)
    started = time.monotonic()
    text = _run("nmcli", *listing, *chosen, "--rescan", "yes")
    if time.monotonic() - started >= NMCLI_GIVES_UP_S:
        raise UnavailableError("NetworkManager finished no scan, and has only an old list: it may be busy connecting")
    with suppress(UnavailableError):
        if _path("iw") and (exact := _iw(interface, "dump")):
            return exact
    return listings.from_nmcli(text)


def _ask_for_scan(chosen: list[str]) -> None:
    """Only `rescan` tells of a refusal. `list` waits for the result, and asks again while the radio is busy."""
    try:
        _run("nmcli", "device", "wifi", "rescan", *chosen)
    except UnavailableError as refusal:
        if _RADIO_BUSY not in str(refusal):
            raise


def _iw(interface: str | None, *how: str) -> list[WifiReading]:
    interfaces = [interface] if interface else _IW_INTERFACE.findall(_run("iw", "dev"))
    return listings.from_iw(_run("iw", "dev", interfaces[0], "scan", *how)) if interfaces else []


_TOOLS: dict[WifiTool, tuple[str, Callable[[str | None], list[WifiReading]]]] = {
    "termux": ("termux-wifi-scaninfo", _termux),
    "netsh": ("netsh", _netsh),
    "nmcli": ("nmcli", _nmcli),
    "iw": ("iw", _iw),
}


def _path(program: str) -> str | None:
    # Debian keeps iw off an ordinary user's PATH.
    return shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))


def _run(program: str, *arguments: str, timeout_s: float = _TIMEOUT_S) -> str:
    try:
        done = subprocess.run(
            [_path(program) or program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout_s,
            encoding="oem" if os.name == "nt" else "utf-8",
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise _failure(program, f"gave no answer in {timeout_s} s") from None
    if done.returncode:
        raise _failure(program, f"failed ({' '.join((done.stderr or done.stdout).split())[:300]})")
    return done.stdout


def _failure(program: str, what: str) -> UnavailableError:
    sign, cure = _CURES.get(program, ("", ""))
    return UnavailableError(f"{program} {what}: {cure}" if cure and sign in what else f"{program} {what}")
