"""Recordings from real chips, against reference values and against csiread where that is right."""

import json
from collections import Counter

import numpy as np
import pytest

from app.formats.captures import detect_format, read_capture
from hereabouts.errors import InvalidInputError
from tests.captures.writers import FORMATS

# The reference scales packed floats and drops their fractions.
PACKED_FLOAT_CHIPS = {"bcm4358", "bcm4366c0"}


def recordings(public_data, tool):
    folder = public_data / "captures"
    expected = json.loads((folder / "expected.json").read_text())
    found = [(folder / name, facts) for name, facts in expected.items() if (folder / name).name.startswith(tool)]
    assert found
    return found


def in_file_order(first_packet, tool, data):
    """The reference counts positions as stored: low to high where an ESP32 had a secondary channel."""
    if tool != "esp32":
        return first_packet
    row = next(line for line in data.splitlines() if line.startswith(b"CSI_DATA"))
    return first_packet if row.split(b",")[17] == b"0" else np.fft.fftshift(first_packet)


@pytest.mark.parametrize("tool", FORMATS)
def test_every_recording_matches_its_reference(public_data, tool):
    for path, facts in recordings(public_data, tool):
        data = path.read_bytes()
        assert detect_format(data) == tool
        capture = read_capture(tool, data, None)
        assert capture.warning is None
        assert facts.get("chip", "") in capture.description
        assert f"{facts.get('bandwidth_mhz', '')} MHz" in capture.description

        channel = capture.channels[0]
        packets, links, subcarriers = channel.values.shape
        records = packets * links if tool == "nexmon" else packets
        assert Counter({channel.transmitter: records}) == (facts["transmitter_macs"] or {"unnamed": facts["packets"]})
        assert (links, subcarriers) == (facts["antenna_links"], 64 if tool == "esp32" else facts["subcarriers"])
        if "first_rssi_dbm" in facts:
            assert channel.rssi[0] == facts["first_rssi_dbm"]

        wanted = np.array(facts["first_packet"]["amplitudes"])
        first = in_file_order(np.abs(channel.values[0, 0]), tool, data)
        amplitudes = first[facts["first_packet"]["positions_in_file_order"]]
        packed = facts.get("chip") in PACKED_FLOAT_CHIPS
        scale = 2 ** np.round(np.log2(wanted[0] / amplitudes[0])) if packed else 1
        np.testing.assert_allclose(amplitudes * scale, wanted, atol=2**0.5 if packed else 1e-3, err_msg=path.name)


def test_picoscenes_recordings_are_named(public_data):
    for path, _ in recordings(public_data, "picoscenes"):
        assert detect_format(path.read_bytes()) is None
        with pytest.raises(InvalidInputError, match="PicoScenes"):
            read_capture("feitcsi", path.read_bytes(), None)


def test_intel_recordings_agree_with_csiread_throughout(public_data):
    csiread = pytest.importorskip("csiread")
    for path, facts in recordings(public_data, "intel5300"):
        links = facts["antenna_links"]
        oracle = csiread.Intel(str(path), 3, links // 3, if_report=False)
        oracle.read()
        (channel,) = read_capture("intel5300", path.read_bytes(), None).channels
        np.testing.assert_array_equal(channel.values, oracle.csi.reshape(-1, 30, links).transpose(0, 2, 1))
        np.testing.assert_allclose(channel.rssi, oracle.get_total_rss(), atol=0.006)
