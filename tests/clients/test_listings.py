"""The listings here are made up, after the tools' formats."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hereabouts.errors import UnavailableError
from hereabouts.scanning.listings import from_iw, from_netsh, from_nmcli, from_termux
from hereabouts.wire.scans import WifiReading

A, B, C = (f"02:00:00:00:00:0{letter}" for letter in "abc")

IW = f"""BSS {A}(on wlan0) -- associated
\tlast seen: 5120.312s [boottime]
\tfreq: 5180.0
\tsignal: -61.00 dBm
\tlast seen: 340 ms ago
\tSSID: signal: -20 dBm
\tBSS Load:
\t\t * station count: 3
BSS {B}(on wlan0)
\tfreq: 2412
\tsignal: -83.00 dBm
\tSSID:
\tHT capabilities:
BSS {C}(on wlan0)
\tsignal: 40/100
"""

NETSH = """
{interface} : Wi-Fi 2

SSID 1 : Cafe: 100%
    {kind}            : Infrastructure
    BSSID 1                 : {A}
         {signal}             : {strong}{padding}
         Bss Load:
             Channel Utilization:        92 (36 %)
    BSSID 2                 : {B}
         {signal}             : {weak}

SSID 2 :{padding}
    BSSID 1                 : {C}
         {signal}             : {weak}
"""


def test_iw_gives_levels_ages_and_names():
    assert from_iw(IW) == [WifiReading(A, -61, 5180, "signal: -20 dBm", 340), WifiReading(B, -83, 2412)]


def test_networkmanagers_percentages_give_back_every_level_that_it_can_show():
    for dbm in range(-100, -39):
        percent = 100 - math.floor(100 * (-40 - dbm) / 60)
        assert from_nmcli(f"{A.upper()}:{percent}:2437 MHz:a:b_nomap\n") == [WifiReading(A, dbm, 2437, "a:b_nomap")]


@pytest.mark.parametrize(
    ("interface", "kind", "signal", "percent"),
    [
        ("Interface name", "Network type", "Signal", "{}%"),
        ("Schnittstellenname", "Netzwerktyp", "Signal", "{}%"),
        ("Nom de l’interface\xa0", "Type de réseau", "Signal\xa0", "{}\xa0%"),
        ("Имя интерфейса", "Тип сети", "Сигнал", "{}%"),
        ("接口名称", "网络类型", "信号", "{}%"),
        ("Arabirim adı", "Ağ türü", "Sinyal", "%{}"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_netsh_reads_alike_in_every_language(interface, kind, signal, percent, line_end):
    levels = {"strong": percent.format(84), "weak": percent.format(20), "padding": "  "}
    text = NETSH.format(interface=interface, kind=kind, signal=signal, A=A, B=B, C=C, **levels)
    named = [WifiReading(A, -58, ssid="Cafe: 100%"), WifiReading(B, -90, ssid="Cafe: 100%")]
    assert from_netsh(text.replace("\n", line_end)) == [*named, WifiReading(C, -90)]


def test_termux_ages_count_from_the_phones_start():
    listed = [{"bssid": A, "frequency_mhz": 2437, "rssi": -55, "ssid": "", "timestamp": 97_500_000, "other": "20"}]
    assert from_termux(json.dumps(listed), uptime_s=100) == [WifiReading(A, -55, 2437, None, 2_500)]
    with pytest.raises(UnavailableError, match="Location needs"):
        from_termux('{"API_ERROR": "Location needs to be enabled on the device"}', 100)


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_characters="\n"), max_size=32) | st.just(f"BSS {C}") | st.just(f"x: {C}"))
def test_no_network_name_changes_a_reading(name):
    listings = [
        from_nmcli(f"{A}:50:2437 MHz:{name}\n"),
        from_iw(f"BSS {A}(on wlan0)\n\tsignal: -70.00 dBm\n\tSSID: {name}\n"),
        from_netsh(f"SSID 1 : {name}\n    BSSID 1 : {A}\n         Signal : 60%\n"),
    ]
    assert [[(each.bssid, each.rssi) for each in readings] for readings in listings] == [[(A, -70)]] * 3
