"""Fuzz one reader with atheris: `python -m tests.captures.fuzz nexmon -max_total_time=20`.

A run fails on an exception other than InvalidInputError, an invalid channel, a hang or a huge allocation.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from tests.captures import writers

LIMITS = ["-timeout=5", "-malloc_limit_mb=64", "-rss_limit_mb=1024", "-max_len=8192"]
# The densest format, the Intel 5300, spends two bytes on a value that takes eight in memory.
MAX_GROWTH = 4


def check_reader(tool, data):
    # Imported here so that `main` can instrument the readers first.
    from app.formats.captures import detect_format, read_capture
    from hereabouts.errors import InvalidInputError
    from hereabouts.wire.transmitters import canonical_id

    assert detect_format(data) in (None, *writers.FORMATS)
    with suppress(InvalidInputError):
        channels = read_capture(tool, data, None).channels
        assert 0 < sum(channel.values.nbytes for channel in channels) <= MAX_GROWTH * len(data)
        assert len({(channel.transmitter, channel.values.shape[1:]) for channel in channels}) == len(channels)
        for channel in channels:
            assert canonical_id(channel.transmitter) == channel.transmitter
            assert (channel.values.dtype, channel.values.ndim) == (np.complex64, 3)
            assert np.isfinite(channel.values).all()
            if channel.rssi is not None:
                assert len(channel.rssi) == len(channel.values)
                assert ((channel.rssi > -127) & (channel.rssi < 0)).all()


def seeds(tool):
    rng = np.random.default_rng(0)

    def packet(shape):
        return writers.Packet("02:00:00:00:00:0a", writers.random_values(rng, shape, largest=9))

    for shape in writers.SHAPES[tool]:
        yield writers.write_capture(tool, [packet(shape), packet(shape)])
    if tool == "nexmon":
        for chip in (0x65, 0xDEAD, 0x6A):
            payload = writers.nexmon_payload(rng.bytes(256), packet((1, 1, 64)), chip=chip)
            yield writers.pcapng([writers.udp_frame(payload)])
    if tool == "atheros":
        yield b"\xff" + writers.atheros_record(packet((1, 1, 56)), ">")
    if tool == "esp32":
        for layout, header in writers.ESP32_HEADERS.items():
            for count in (53, 64, 114, 128, 188, 192, 306):
                yield f"{header}\n{writers.esp32_row(packet((1, 1, count)), layout)}\n".encode()


def main():
    import atheris

    with atheris.instrument_imports(include=["app"]):
        import app.formats.captures  # noqa: F401

    program, tool, *options = sys.argv
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds(tool)):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([program, corpus, *LIMITS, *options], lambda data: check_reader(tool, data))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
