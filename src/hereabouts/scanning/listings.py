"""The lists of access points that operating systems' tools print."""

import re

import msgspec

from hereabouts.errors import UnavailableError
from hereabouts.wire.fields import MAX_NAME_LENGTH
from hereabouts.wire.scans import WifiReading

NMCLI_FIELDS = "BSSID,SIGNAL,FREQ,SSID"

_MAC = r"[0-9A-Fa-f]{2}(?::[0-9A-Fa-f]{2}){5}"
# Both tools give a percentage that is linear in dBm, from -100 dBm up to these.
_NETWORKMANAGER_FULL_DBM, _WINDOWS_FULL_DBM = -40, -50
_NO_SIGNAL_DBM = -100

_IW_BSS = re.compile(rf"^BSS ({_MAC})", re.MULTILINE)
_IW_FACT = re.compile(r"^\s+(freq|signal|last seen): (-?\d+(?:\.\d+)?)(?: dBm| ms ago)?$", re.MULTILINE)
_IW_SSID = re.compile(r"^\s+SSID: ?(.*)$", re.MULTILINE)
_NMCLI_ROW = re.compile(rf"^({_MAC}):(\d+):(\d*)[^:\n]*:(.*)$", re.MULTILINE)
# netsh translates its labels, so its lines are told by their indentation and their values.
_NETSH_NETWORK = re.compile(r"\S[^:]*\d\s*: ?(.*)")
_NETSH_ADDRESS = re.compile(rf"\s[^:]*:\s*({_MAC})")
_NETSH_SIGNAL = re.compile(r"\s[^:]*:\s*(?:%\s?(\d+)|(\d+)\s?\S?%)")


class _TermuxNetwork(msgspec.Struct):
    bssid: str
    rssi: int
    frequency_mhz: int | None = None
    ssid: str | None = None
    timestamp: int | None = None  # µs since the phone started


def from_iw(text: str) -> list[WifiReading]:
    """`iw dev wlan0 scan`."""
    _, *parts = _IW_BSS.split(text)
    readings = []
    for address, block in zip(parts[::2], parts[1::2], strict=True):
        facts = {name: float(value) for name, value in _IW_FACT.findall(block)}
        if "signal" in facts:
            name, megahertz = _IW_SSID.search(block), round(facts.get("freq", 0))
            readings.append(_heard(address, facts["signal"], megahertz, name and name[1], facts.get("last seen")))
    return readings


def from_nmcli(text: str) -> list[WifiReading]:
    """`nmcli --terse --escape no --fields BSSID,SIGNAL,FREQ,SSID device wifi list`."""
    return [
        _heard(address, _dbm(percent, _NETWORKMANAGER_FULL_DBM), int(megahertz or 0), name)
        for address, percent, megahertz, name in _NMCLI_ROW.findall(text)
    ]


def from_netsh(text: str) -> list[WifiReading]:
    """`netsh wlan show networks mode=bssid`, in any language."""
    readings, name, address = [], None, None
    for line in map(str.rstrip, text.split("\n")):
        if found := _NETSH_NETWORK.fullmatch(line):
            name, address = found[1], None
        elif found := _NETSH_ADDRESS.fullmatch(line):
            address = found[1]
        elif address and (found := _NETSH_SIGNAL.fullmatch(line)):
            readings.append(_heard(address, _dbm(found[1] or found[2], _WINDOWS_FULL_DBM), None, name))
            address = None
    return readings


def from_termux(text: str, uptime_s: float) -> list[WifiReading]:
    """`termux-wifi-scaninfo`."""
    try:
        listed = msgspec.json.decode(text, type=list[_TermuxNetwork] | dict[str, str])
    except msgspec.DecodeError:
        raise UnavailableError("termux-wifi-scaninfo gave no list: install the Termux:API app too") from None
    if isinstance(listed, dict):
        raise UnavailableError(f"Android gave no scan: {'; '.join(listed.values())}")
    readings = []
    for each in listed:
        age_ms = max(round(uptime_s * 1000 - each.timestamp / 1000), 0) if each.timestamp else None
        readings.append(_heard(each.bssid, each.rssi, each.frequency_mhz, each.ssid, age_ms))
    return readings


def _dbm(percent: str, full_dbm: int) -> int:
    return round(_NO_SIGNAL_DBM + min(int(percent), 100) * (full_dbm - _NO_SIGNAL_DBM) / 100)


def _heard(
    address: str, dbm: float, megahertz: int | None, name: str | None, age_ms: float | None = None
) -> WifiReading:
    """A name is cut at the front, since its end may be _nomap."""
    return WifiReading(address.lower(), round(dbm), megahertz or None, (name or "")[-MAX_NAME_LENGTH:] or None, age_ms)
