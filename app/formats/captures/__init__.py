"""Readers for the files that CSI capture tools write. docs/captures.md describes what each gives."""

from types import ModuleType

from app.formats.captures import atheros, esp32, feitcsi, intel5300, nexmon
from app.formats.captures.collector import Capture, Collector
from hereabouts.errors import InvalidInputError
from hereabouts.wire.fields import MAX_BODY_BYTES
from hereabouts.wire.scans import CaptureFormat

__all__ = ["Capture", "detect_format", "read_capture"]

# Each has `recognises(data)`, `read(data, collector)` and `EXPECTED`. The surest signatures come first.
_READERS: dict[CaptureFormat, ModuleType] = {
    "nexmon": nexmon,
    "feitcsi": feitcsi,
    "atheros": atheros,
    "intel5300": intel5300,
    "esp32": esp32,
}
_PICOSCENES_MAGIC = (0x20150315).to_bytes(4, "little")


def detect_format(data: bytes) -> CaptureFormat | None:
    """The tool that wrote `data`, judged by how it starts, or None where it is no capture that can be read."""
    return next((name for name, reader in _READERS.items() if reader.recognises(data)), None)


def read_capture(format: CaptureFormat, data: bytes, default_transmitter: str | None) -> Capture:  # noqa: A002
    """The whole packets in `data`. `default_transmitter` names those that name no transmitter themselves."""
    if not data:
        raise InvalidInputError("the capture is empty")
    if len(data) > MAX_BODY_BYTES:
        raise InvalidInputError(f"the capture is over {MAX_BODY_BYTES // 2**20} MB: record fewer packets at one place")
    if data[4:8] == _PICOSCENES_MAGIC:
        raise InvalidInputError(
            "this is a PicoScenes capture, which cannot be read: "
            "parse it with the PicoScenes toolbox and send its CSI as `real` and `imag`"
        )
    reader, collector = _READERS[format], Collector(default_transmitter)
    if not reader.recognises(data) and (actual := detect_format(data)):
        raise InvalidInputError(f"this capture's format is {actual}, not {format}")
    reader.read(data, collector)
    return collector.finish(reader.EXPECTED)
