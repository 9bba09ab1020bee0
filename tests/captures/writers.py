"""Writers of synthetic captures. They pack bit by bit with Python's integers, so they share no logic with the readers.

data = write_capture("nexmon", [Packet("02:00:00:00:00:01", values, rssi=-50)])
"""

import struct
from dataclasses import dataclass

import numpy as np

FORMATS = ["nexmon", "intel5300", "atheros", "esp32", "feitcsi"]
# Receive antennas × streams × subcarriers that each tool can write.
SHAPES = {
    "nexmon": [(1, 1, 64), (2, 2, 64), (1, 3, 128), (1, 1, 256)],
    "intel5300": [(3, 1, 30), (3, 2, 30), (2, 1, 30), (1, 1, 30), (3, 3, 30)],
    "atheros": [(3, 2, 56), (1, 1, 56), (1, 1, 114), (3, 3, 114)],
    "esp32": [(1, 1, 64)],
    "feitcsi": [(2, 1, 56), (2, 2, 242), (1, 1, 52)],
}
LARGEST_PART = {"nexmon": 32767, "intel5300": 127, "atheros": 511, "esp32": 127, "feitcsi": 32767}

ETHERNET = b"\xff" * 6 + b"NEXMON\x08\x00"
LINUX_COOKED = b"\x00\x01\x00\x01\x00\x06NEXMON\x00\x00\x08\x00"

_RADIO = (
    "mac,rssi,rate,sig_mode,mcs,bandwidth,smoothing,not_sounding,aggregation,stbc,fec_coding,sgi,noise_floor,"
    "ampdu_cnt,channel,secondary_channel,local_timestamp,ant,sig_len,rx_state"
)
ESP32_HEADERS = {
    "csi-tool": f"type,role,{_RADIO},real_time_set,real_timestamp,len,CSI_DATA",
    "esp-csi": f"type,id,{_RADIO},len,first_word,data",
    "radar": f"type,sequence,timestamp,taget_seq,taget,{_RADIO},agc_gain,fft_gain,len,first_word,data",
    "c6": "type,seq,mac,rssi,rate,noise_floor,fft_gain,agc_gain,channel,local_timestamp,sig_len,rx_state,len,"
    "first_word,data",
}


@dataclass
class Packet:
    mac: str
    values: np.ndarray  # receive antennas × streams × subcarriers, with whole real and imaginary parts
    rssi: int = -50

    @property
    def address(self):
        return bytes.fromhex(self.mac.replace(":", ""))

    @property
    def links(self):
        return self.values.reshape(-1, self.values.shape[-1])


def random_values(rng, shape, largest=100):
    return rng.integers(-largest - 1, largest + 1, shape) + 1j * rng.integers(-largest - 1, largest + 1, shape)


def write_capture(tool, packets):
    return b"".join(capture_parts(tool, packets))


def capture_parts(tool, packets):
    """The file's header, which may be empty, and then each packet's bytes."""
    if tool == "nexmon":
        frames = [map(udp_frame, nexmon_payloads(packet, sequence)) for sequence, packet in enumerate(packets)]
        return [pcap([]), *(b"".join(map(_pcap_record, frame)) for frame in frames)]
    write = {"intel5300": intel_records, "atheros": atheros_record, "esp32": _esp32_line, "feitcsi": feitcsi_record}
    return [b"", *map(write[tool], packets)]


def nexmon_payloads(packet, sequence=0):
    return [
        nexmon_payload(_int16_pairs(packet.values[core, stream]), packet, sequence, link=core | stream << 3)
        for core, stream in np.ndindex(packet.values.shape[:2])
    ]


def nexmon_payload(csi, packet, sequence=0, link=0, chip=0x65):
    chanspec = {64: 0xD024, 128: 0xD826, 256: 0xE02A}[len(csi) // 4]
    fields = packet.rssi, 0x80, packet.address, sequence << 4 & 0xFFFF, link, chanspec, chip
    return b"\x11\x11" + struct.pack("<bB6sHHHH", *fields) + csi


def udp_frame(payload, link_header=ETHERNET, port=5500):
    addresses = bytes([10, 10, 10, 10, 255, 255, 255, 255])
    ip = struct.pack(">BBHHHBBH8s", 0x45, 0, 28 + len(payload), 1, 0, 1, 17, 0, addresses)
    return link_header + ip + struct.pack(">HHHH", port, port, 8 + len(payload), 0) + payload


def pcap(frames, order="<", magic=0xA1B2C3D4, link_type=1):
    header = struct.pack(f"{order}IHHiIII", magic, 2, 4, 0, 0, 262144, link_type)
    return header + b"".join(_pcap_record(frame, order) for frame in frames)


def pcapng(frames, order="<"):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        length = struct.pack(f"{order}I", len(body) + 12)
        return struct.pack(f"{order}I", kind) + length + body + length

    section = block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1))
    interface = block(1, struct.pack(f"{order}HHI", 1, 0, 262144))
    packets = (block(6, struct.pack(f"{order}5I", 0, 0, 0, len(frame), len(frame)) + frame) for frame in frames)
    return section + interface + b"".join(packets) + block(5, bytes(12))


def intel_records(packet, antennas=(0, 1, 2), with_frame=True):
    """`antennas` is the antenna on each receive chain."""
    chains, streams, _ = packet.values.shape
    rows = [sorted(antennas[:chains]).index(antenna) for antenna in antennas[:chains]]
    fields = []
    for subcarrier in range(30):
        fields.append((7, 3))
        for value in packet.values[rows, :, subcarrier].ravel():
            fields += [(value.real, 8), (value.imag, 8)]
    csi, selection = _bit_stream(fields), sum(antenna << 2 * chain for chain, antenna in enumerate(antennas))
    level, gain = packet.rssi + 44 + 60, 60
    header = struct.pack("<IHHBBBBBbBBHH", 1, 1, 0, chains, streams, level, 0, 0, -90, gain, selection, len(csi), 0x101)
    records = [b"\xc1" + _wifi_frame(packet)] * with_frame + [b"\xbb" + header + csi]
    return b"".join(struct.pack(">H", len(record)) + record for record in records)


def atheros_record(packet, order="<", error=0):
    antennas, streams, tones = packet.values.shape
    csi = _bit_stream([(part, 10) for value in packet.values.T.ravel() for part in (value.imag, value.real)])
    frame, levels = _wifi_frame(packet), [packet.rssi + 95] * 4
    fields = 1, len(csi), 2437, error, 0, 0x8F, tones > 56, tones, antennas, streams, *levels, len(frame)
    body = struct.pack(f"{order}QHH11BH", *fields) + csi + frame
    return struct.pack(f"{order}H", len(body)) + body


def feitcsi_record(packet):
    header, csi = bytearray(272), _int16_pairs(packet.values)
    struct.pack_into("<I", header, 0, len(csi))
    header[46:48] = packet.values.shape[:2]
    struct.pack_into("<I", header, 52, packet.values.shape[2])
    struct.pack_into("<II6s", header, 60, -packet.rssi, 0, packet.address)
    return bytes(header) + csi


def esp32_row(packet, layout="esp-csi", **columns):
    """A row of text without its line end. `columns` sets cells by name."""
    numbers = [str(int(part)) for value in packet.values.ravel() for part in (value.imag, value.real)]
    cells = {"type": "CSI_DATA", "role": "AP", "mac": packet.mac, "rssi": packet.rssi, "len": len(numbers)}
    cells |= {"real_timestamp": 80.25, "data": f'"[{",".join(numbers)}]"', "CSI_DATA": f"[{' '.join(numbers)} ]"}
    return ",".join(str((cells | columns).get(name, 0)) for name in ESP32_HEADERS[layout].split(","))


def _esp32_line(packet):
    return f"{esp32_row(packet)}\n".encode()


def _pcap_record(frame, order="<"):
    return struct.pack(f"{order}IIII", 1, 0, len(frame), len(frame)) + frame


def _wifi_frame(packet):
    return b"\x08\x00\x30\x00" + b"\xff" * 6 + packet.address + b"\xff" * 6 + bytes(2)


def _int16_pairs(values):
    return np.stack([values.real, values.imag], axis=-1).astype("<i2").tobytes()


def _bit_stream(fields):
    stream = bits = 0
    for number, width in fields:
        stream |= int(number) % 2**width << bits
        bits += width
    return stream.to_bytes((bits + 7) // 8, "little")
