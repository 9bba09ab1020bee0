"""What holds for every tool's files."""

import json
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats.captures import detect_format, read_capture
from hereabouts.errors import InvalidInputError
from hereabouts.wire.fields import MAX_BODY_BYTES
from tests.captures.fuzz import check_reader
from tests.captures.writers import FORMATS, LARGEST_PART, SHAPES, Packet, capture_parts, random_values, write_capture

MACS = ["02:00:00:00:00:0a", "02:00:00:00:00:0b", "02:00:00:00:00:0c"]
every_tool = pytest.mark.parametrize("tool", FORMATS)
seeded = settings(derandomize=True, deadline=None, max_examples=50)


@st.composite
def packet_lists(draw, tool):
    rng = np.random.default_rng(draw(st.integers(0, 1_000)))
    packet = st.tuples(st.sampled_from(MACS), st.sampled_from(SHAPES[tool]), st.integers(-90, -20))
    drawn = draw(st.lists(packet, min_size=1, max_size=8))
    if tool == "nexmon":  # a lone frame with fewer links counts as one that lost datagrams
        first_shapes = {shape[-1]: shape for _, shape, _ in drawn}
        drawn = [(mac, first_shapes[shape[-1]], rssi) for mac, shape, rssi in drawn]
    return [Packet(mac, random_values(rng, shape, LARGEST_PART[tool]), rssi) for mac, shape, rssi in drawn]


def some_packets(tool, macs):
    values = random_values(np.random.default_rng(0), SHAPES[tool][0])
    return [Packet(mac, values) for mac in macs]


def assert_holds(capture, packets):
    wanted = {}
    for packet in packets:
        wanted.setdefault((packet.mac, packet.links.shape), []).append(packet)
    assert [(channel.transmitter, channel.values.shape[1:]) for channel in capture.channels] == list(wanted)
    for channel, own in zip(capture.channels, wanted.values(), strict=True):
        assert channel.values.dtype == np.complex64
        np.testing.assert_array_equal(channel.values, [packet.links for packet in own])
        assert channel.rssi.tolist() == [packet.rssi for packet in own]


@every_tool
@seeded
@given(data=st.data())
def test_mixed_shapes_and_transmitters_come_back_exactly(tool, data):
    packets = data.draw(packet_lists(tool))
    file = write_capture(tool, packets)
    capture = read_capture(tool, file, "not-needed")
    assert_holds(capture, packets)
    assert capture.warning is None
    assert detect_format(file) == tool


@every_tool
def test_a_file_cut_at_any_byte_gives_its_whole_packets_and_says_so(tool):
    rng = np.random.default_rng(1)
    packets = [Packet(MACS[0], random_values(rng, SHAPES[tool][tool == "nexmon"])) for _ in range(3)]
    parts = capture_parts(tool, packets)
    file, ends = b"".join(parts), list(accumulate(map(len, parts)))[1:]
    closing = 2 * (tool == "esp32")  # a row is whole without its closing quote and line end
    for cut in range(ends[0], len(file)):
        whole = sum(end - closing <= cut for end in ends)
        capture = read_capture(tool, file[:cut], None)
        assert_holds(capture, packets[:whole])
        # Intel's tool logs frames that gave no CSI too, so a file may rightly end on a frame's record.
        ends_on_frame = tool == "intel5300" and file[cut:].startswith(b"\x00\xd5\xbb")
        assert (capture.warning is None) == (cut <= ends[whole - 1] or ends_on_frame), cut
    assert "cut off after 2 whole packets" in read_capture(tool, file[:-9], None).warning


@every_tool
def test_a_file_cut_inside_its_first_packet_is_refused(tool):
    file = write_capture(tool, some_packets(tool, MACS[:1]))
    with pytest.raises(InvalidInputError, match="cut off after 0 whole packets"):
        read_capture(tool, file[:-9], None)


@every_tool
def test_the_default_transmitter_names_only_packets_without_one(tool):
    file = write_capture(tool, some_packets(tool, [MACS[0], "00:00:00:00:00:00"]))
    for default, name in (("02-00-00-00-00-FF", "02:00:00:00:00:ff"), (None, "unnamed")):
        assert [channel.transmitter for channel in read_capture(tool, file, default).channels] == [MACS[0], name]


@every_tool
@seeded
@given(garbage=st.binary(max_size=600))
def test_garbage_is_refused_with_a_cause(tool, garbage):
    with pytest.raises(InvalidInputError, match=r"expected|empty"):
        read_capture(tool, garbage, None)


@every_tool
@seeded
@given(data=st.data())
def test_a_damaged_file_gives_valid_channels_or_a_named_error(tool, data):
    file = bytearray(write_capture(tool, data.draw(packet_lists(tool))))
    for position, byte in data.draw(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 255)), max_size=4)):
        file[position] = byte
    check_reader(tool, bytes(file))


@every_tool
def test_the_wrong_format_is_told_the_right_one(tool):
    for other in set(FORMATS) - {tool}:
        with pytest.raises(InvalidInputError, match=f"is {tool}, not {other}"):
            read_capture(other, write_capture(tool, some_packets(tool, MACS)), None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "x,y,floor,WAP001\n" + "1.5,2,0,-60\n" * 9_000,
        "file,x,y\nCSI_DATA.csv,1,2\n",
        "type,mac,CSI_DATA,levels\nscan,02:00:00:00:00:0a,1,2\n",
        "name,csi_data,levels,[dBm]\n",
        json.dumps([{"csi_data": [[1, 2]], "wifi": [{"bssid": MACS[0], "rssi": -60}]}] * 999),
        json.dumps({"kinds": ["csi_data", "wifi"], "levels": [-60, -70]}),
        "1574\tTYPE_WIFI\tguest\t02:00:00:00:00:0a\t-60\n" * 5_000,
    ],
    ids=lambda text: text[:20],
)
def test_ordinary_text_is_no_capture(text, encoding):
    assert detect_format(text.encode(encoding)) is None


def test_a_run_of_zeros_is_no_capture():
    assert detect_format(bytes(10_000)) is None


def test_picoscenes_is_named():
    with pytest.raises(InvalidInputError, match="PicoScenes"):
        read_capture("feitcsi", b"\xd6\x02\x00\x00\x15\x03\x15\x20" + bytes(800), None)


def test_256_transmitters_are_read_and_more_are_refused():
    packets = some_packets("feitcsi", [f"02:00:00:00:{n // 256:02x}:{n % 256:02x}" for n in range(5_000)])
    assert len(read_capture("feitcsi", write_capture("feitcsi", packets[:256]), None).channels) == 256
    for count in (257, 5_000):
        with pytest.raises(InvalidInputError, match="over 256"):
            read_capture("feitcsi", write_capture("feitcsi", packets[:count]), None)


def test_too_many_bytes_or_records_are_refused():
    with pytest.raises(InvalidInputError, match="over 32 MB"):
        read_capture("nexmon", bytes(MAX_BODY_BYTES + 1), None)
    with pytest.raises(InvalidInputError, match="over 500,000 records"):
        read_capture("intel5300", b"\x00\x01\xc1" * 500_001, None)


@pytest.mark.parametrize("tool", ["nexmon", "intel5300", "atheros", "feitcsi"])
def test_damage_in_the_middle_says_how_much_is_unread(tool):
    file = write_capture(tool, some_packets(tool, MACS))
    warning = read_capture(tool, file + bytes(100_000), None).warning
    assert warning == "the capture is damaged after 3 whole packets, and 100,000 bytes are unread"
