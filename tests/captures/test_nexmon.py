import struct

import numpy as np
import pytest

from app.formats.captures import detect_format, read_capture
from hereabouts.errors import InvalidInputError
from tests.captures.writers import (
    LINUX_COOKED,
    Packet,
    nexmon_payload,
    nexmon_payloads,
    pcap,
    pcapng,
    random_values,
    udp_frame,
)

MAC = "02:00:00:00:00:0a"
PACKET = Packet(MAC, random_values(np.random.default_rng(0), (2, 2, 64)))
PAYLOADS = nexmon_payloads(PACKET)
FRAMES = [udp_frame(payload) for payload in PAYLOADS]
CONTAINERS = {
    "big-endian": pcap(FRAMES, order=">"),
    "nanoseconds": pcap(FRAMES, magic=0xA1B23C4D),
    "pcapng": pcapng(FRAMES),
    "big-endian pcapng": pcapng(FRAMES, order=">"),
    "Linux cooked": pcap([udp_frame(payload, LINUX_COOKED) for payload in PAYLOADS], link_type=113),
    "trailing bytes": pcap([frame + bytes(4) for frame in FRAMES]),
    "other traffic": pcap([udp_frame(b"\x11\x11 a question", port=53), *FRAMES, b"\xff" * 42]),
    "links out of order": pcap(FRAMES[::-1]),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_way_of_recording_gives_the_same_frame(name):
    capture = read_capture("nexmon", CONTAINERS[name], None)
    np.testing.assert_array_equal(capture.channels[0].values, [PACKET.links])
    assert capture.warning is None
    assert capture.description == "Nexmon bcm43455c0 at 20 MHz: 1 packet from 1 transmitter"
    assert detect_format(CONTAINERS[name]) == "nexmon"


def read_payloads(payloads):
    return read_capture("nexmon", pcap(map(udp_frame, payloads)), None)


def test_a_cut_pcapng_file_says_so():
    assert "cut off after 1 whole packet" in read_capture("nexmon", pcapng(FRAMES * 2)[:-100], None).warning


def test_frames_with_one_sequence_number_stay_apart():
    assert read_payloads(PAYLOADS * 3).channels[0].values.shape == (3, 4, 64)


def test_a_frame_that_lost_a_datagram_is_skipped():
    capture = read_payloads([*PAYLOADS[1:], *nexmon_payloads(PACKET, 1), *nexmon_payloads(PACKET, 2)[:3]])
    assert [channel.values.shape for channel in capture.channels] == [(1, 4, 64)]
    assert capture.warning == "skipped 2 packets with a core or stream missing"


def test_a_common_shape_with_fewer_links_is_kept():
    single = Packet(MAC, PACKET.values[:1, :1])
    payloads = [payload for n, packet in enumerate([PACKET, single] * 20) for payload in nexmon_payloads(packet, n)]
    capture = read_payloads(payloads)
    assert [channel.values.shape for channel in capture.channels] == [(20, 4, 64), (20, 1, 64)]


@pytest.mark.parametrize(("chip", "part_bits", "exponent_bits"), [(0xDEAD, 9, 5), (0x6A, 12, 6)])
def test_packed_floats_are_exact(chip, part_bits, exponent_bits):
    rng, limit = np.random.default_rng(0), 2 ** (exponent_bits - 1)
    parts = rng.integers(1 - 2 ** (part_bits - 1), 2 ** (part_bits - 1), (64, 2)).tolist()
    exponents = [-limit, limit - 1, *rng.integers(-limit, limit, 62).tolist()]
    csi, wanted = b"", []
    for (real, imag), exponent in zip(parts, exponents, strict=True):
        bits = "".join(f"{int(part < 0)}{abs(part):0{part_bits - 1}b}" for part in (real, imag))
        csi += struct.pack("<I", int(f"{bits}{exponent % (2 * limit):0{exponent_bits}b}", 2))
        wanted.append(complex(real, imag) * 2.0**exponent)
    assert read_payloads([nexmon_payload(csi, PACKET, chip=chip)]).channels[0].values.tolist() == [[wanted]]


def test_the_four_byte_magic_gives_no_rssi():
    assert read_payloads([b"\x11" * 4 + PAYLOADS[0][4:]]).channels[0].rssi is None


def test_an_impossible_rssi_becomes_the_median():
    payloads = [nexmon_payloads(Packet(MAC, PACKET.values, rssi))[0] for rssi in (-60, 99, -50, 0, -49)]
    assert read_payloads(payloads).channels[0].rssi.tolist() == [-60, -50, -50, -50, -49]


def test_the_2018_header_is_not_shifted():
    values = read_payloads([b"\x11" * 4 + PACKET.address + bytes(4) + PAYLOADS[0][18:-4]]).channels[0].values
    np.testing.assert_array_equal(values[0, 0], [*PACKET.links[0, :-1], 0])


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (FRAMES[0][:96], "snapshot length"),
        (udp_frame(nexmon_payload(bytes(256), PACKET, chip=0x1234)), "unknown chip 0x1234"),
        (udp_frame(PAYLOADS[0] + bytes(256)), "does not fit the bandwidth"),
        (udp_frame(b"a question", port=53), "dst port 5500"),
    ],
)
def test_a_pcap_without_usable_csi_names_the_cause(frame, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read_capture("nexmon", pcap([frame]), None)
