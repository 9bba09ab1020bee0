import csv
import io
from base64 import b64encode

import numpy as np
import pytest

from app.formats.captures import detect_format, read_capture
from hereabouts.errors import InvalidInputError
from tests.captures.writers import ESP32_HEADERS, Packet, esp32_row
from tests.formats.files import items

MAC = "02:00:00:00:00:0a"
BOOT = "ets Jun  8 2016 00:22:57\r\n\x1b[0;32mI (312) wifi: type, mode [sta] ÿþ\x1b[0m\r\n"


def span(first, last):
    return list(range(first, last + 1))


def fft_order(size):
    return span(0, size // 2 - 1) + span(-size // 2, -1)


def field(subcarriers, used, stream=1):
    """Values that tell their subcarrier and stream, and are zero outside the used band."""
    return [complex(k, 60 + stream) if 0 < abs(k) <= used else 0 for k in subcarriers]


def row_of(values, layout="esp-csi", **columns):
    return esp32_row(Packet(MAC, np.array(values)), layout, **columns)


def read(text):
    return read_capture("esp32", text.encode(), None)


def first_packets(text):
    return [channel.values[0].tolist() for channel in read(text).channels]


def resaved(text, **dialect):
    output = io.StringIO()
    csv.writer(output, **dialect).writerows([*row, "", ""] for row in csv.reader(text.splitlines()))
    return output.getvalue()


LEGACY = field(fft_order(64), 26)
HT20 = span(-28, -1) + span(1, 28)
ROW = row_of(LEGACY)
SAVED = {
    "boot messages": lambda text: (BOOT + text + BOOT).encode("latin-1"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no header": lambda text: text.partition("\n")[2].encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "time stamps": lambda text: "".join(f"[12:00:01] {line},1700000000\n" for line in text.splitlines()).encode(),
    "semicolons": lambda text: resaved(text, delimiter=";").replace(".", ",").encode(),
    "tabs and quotes": lambda text: resaved(text, delimiter="\t", quoting=csv.QUOTE_ALL).encode(),
    "colours": lambda text: text.replace("\nCSI_DATA", "\n\x1b[0;32mCSI_DATA\x1b[0m").encode(),
    "spaces": lambda text: text.replace(",", ", ").encode(),
    "lower case": lambda text: text.lower().encode(),
}


@pytest.mark.parametrize("layout", ESP32_HEADERS)
@pytest.mark.parametrize("way", SAVED)
def test_a_log_reads_the_same_however_it_was_saved(layout, way):
    values = [0, 0, *LEGACY[2:]]
    data = SAVED[way](f"{ESP32_HEADERS[layout]}\n" + f"{row_of(values, layout)}\n" * 3)
    capture = read_capture("esp32", data, None)
    (channel,) = capture.channels
    assert (channel.transmitter, channel.values.tolist(), channel.rssi.tolist()) == (MAC, [[values]] * 3, [-50] * 3)
    assert capture.warning is None
    assert detect_format(data) == "esp32"


# The rows of ESP-IDF's table: secondary channel, bandwidth, streams, and each HT field's subcarriers from its centre.
@pytest.mark.parametrize(
    ("secondary", "wide", "streams", "subcarriers"),
    [
        (0, 0, 1, fft_order(64)),
        (0, 0, 2, fft_order(64)),
        (2, 0, 1, span(-32, 31)),
        (2, 0, 2, span(-32, 30)),
        (1, 0, 2, span(-30, 31)),
        (1, 1, 1, fft_order(128)),
        (2, 1, 2, span(0, 60) + span(-60, -1)),
    ],
)
def test_training_fields_get_a_channel_each(secondary, wide, streams, subcarriers):
    used, wanted = (58, fft_order(128)) if wide else (28, HT20)
    values = field(span(-32, 31) if secondary else fft_order(64), 26)
    for stream in range(streams):
        values += field(subcarriers, used, stream)
    row = row_of(values, secondary_channel=secondary, bandwidth=wide)
    assert first_packets(row) == [[LEGACY], [field(wanted, used, stream) for stream in range(streams)]]


@pytest.mark.parametrize(
    ("used", "size", "streams", "stored"),
    [(26, 64, 1, 53), (28, 64, 2, 57), (58, 128, 1, 117), (122, 256, 1, 245), (28, 64, 1, 64), (58, 128, 1, 128)],
)
@pytest.mark.parametrize("low_to_high", [False, True])
def test_c5_and_c6_rows_come_out_in_fft_order(used, size, streams, stored, low_to_high):
    subcarriers = sorted(fft_order(size)) if stored == size else span(-used, used)
    if not low_to_high:
        subcarriers = np.fft.ifftshift(subcarriers).tolist()
    values = [value for stream in range(streams) for value in field(subcarriers, used, stream)]
    assert first_packets(row_of(values, "c6")) == [[field(fft_order(size), used, stream) for stream in range(streams)]]


def test_an_invalid_first_word_is_zeroed():
    assert first_packets(row_of([66 + 32j, 4j, *LEGACY[2:]], first_word=1)) == [[[0, 0, *LEGACY[2:]]]]


def test_the_csi_tools_len_may_count_fields_that_it_does_not_print():
    assert read(row_of(LEGACY, "csi-tool", len=384)).channels[0].values.shape == (1, 1, 64)


@pytest.mark.parametrize("name", ["Secondary Channel", "second"])
def test_a_renamed_column_does_not_change_the_layout(name):
    header = ESP32_HEADERS["esp-csi"].replace("secondary_channel", name)
    row = row_of(field(span(-32, 31), 26) + field(fft_order(128), 58), secondary_channel=2, bandwidth=1)
    assert first_packets(f"{header}\n{row}\n") == [[LEGACY], [field(fft_order(128), 58)]]


def test_a_header_row_explains_added_columns():
    row = ROW.replace(f",{MAC}", f",ff:ff:ff:ff:ff:ff,7,{MAC}")
    assert first_packets(ESP32_HEADERS["esp-csi"].replace(",mac", ",dmac,gain,mac") + f"\n{row}\n") == [[LEGACY]]
    with pytest.raises(InvalidInputError, match="unknown set of columns"):
        read(row)


@pytest.mark.parametrize(
    ("damaged", "cause"),
    [
        (ROW.replace("61,5,", "", 1) + "\n", "not as long as `len`"),
        (ROW.replace("61,5,", "61,5x,", 1) + "\n", "whole numbers"),
        (ROW.replace("61,5,", "61,500000,", 1) + "\n", "whole numbers"),
        (ROW.replace(MAC, MAC[:-1]) + "\n", "`mac`"),
        (ROW.replace("-50", "n/a") + "\n", "`rssi`"),
        (row_of(LEGACY[:3]) + "\n", "pairs of numbers"),
        (ROW[:100] + "\n", "broken off"),
        (ROW[:100], "broken off"),
        (ROW[:8] + ROW[9:] + "\n", "broken off"),
        (ROW[:100] + BOOT, "broken off"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_damaged_row_is_skipped_and_counted(damaged, cause):
    capture = read(f"{ROW}\n{damaged}{ROW}\n")
    assert capture.channels[0].values.tolist() == [[LEGACY]] * 2
    assert capture.warning.startswith("skipped 1 packet whose")
    assert cause in capture.warning


def test_a_c5s_legacy_field_of_twelve_bits_reads_alike_as_bytes_and_as_numbers():
    values = [complex(420 - 33 * k, 29 * k - 400) for k in range(26)]
    words = np.array([(value.imag, value.real) for value in values], "<i2") & 0xFFF
    listed = [*words.view(np.int8).ravel().tolist(), 0, 0]
    assert first_packets(row_of([], "c6", len=106, data=f'"{listed}"')) == [[values]]
    assert first_packets(row_of(values, "c6")) == [[values]]


def test_a_field_of_eight_bits_that_is_as_long_stays_as_it_is():
    values = [complex(k % 7 + 3, k - 20) for k in range(53)]
    assert sorted(filter(None, first_packets(row_of(values, "c6"))[0][0]), key=lambda value: value.imag) == values


@pytest.mark.parametrize("has_header", [True, False])
def test_the_radar_consoles_rows_in_base64_are_one_capture(has_header):
    values = [complex(k - 26, 20 - k) for k in range(52)]
    data = b64encode(np.array([(value.imag, value.real) for value in values], np.int8).tobytes()).decode()
    rows = [row_of(values, "radar", taget="unknown", data=data)] * 5
    [report] = items("\n".join([ESP32_HEADERS["radar"]] * has_header + rows), unlabelled=True)
    [channel] = read_capture("esp32", report.csi[0].data, None).channels
    assert channel.values.tolist() == [[values]] * 5


def test_rows_in_an_unknown_order_are_not_taken_for_a_table_of_levels():
    with pytest.raises(InvalidInputError, match="no known layout"):
        items(f"data,rssi,mac,type\n{'A' * 140},-50,{MAC},CSI_DATA\n", unlabelled=True)
