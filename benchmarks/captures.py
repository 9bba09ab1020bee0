"""Time and memory of the capture readers on synthetic files of 2 and 20 MB: `python -m benchmarks.captures`."""

import time
import tracemalloc

import numpy as np

from app.formats.captures import read_capture
from hereabouts.wire.scans import CaptureFormat
from tests.captures.writers import Packet, capture_parts, random_values

SMALL_BYTES, LARGE_BYTES = 2_000_000, 20_000_000
REPEATS = 3
CASES: list[tuple[CaptureFormat, tuple[int, int, int]]] = [
    ("nexmon", (1, 1, 64)),
    ("nexmon", (1, 1, 256)),
    ("intel5300", (3, 2, 30)),
    ("atheros", (3, 2, 56)),
    ("esp32", (1, 1, 64)),
    ("feitcsi", (2, 1, 56)),
]


def cpu_seconds(tool: CaptureFormat, data: bytes) -> float:
    started = time.process_time()
    read_capture(tool, data, None)
    return time.process_time() - started


def peak_bytes(tool: CaptureFormat, data: bytes) -> int:
    tracemalloc.start()
    read_capture(tool, data, None)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def main() -> None:
    print("| Format | Links × subcarriers | Packets in 20 MB | CPU time | Against 2 MB | Peak memory ÷ file |")
    print("| --- " * 6 + "|")
    for tool, shape in CASES:
        packet = Packet("02:00:00:00:00:01", random_values(np.random.default_rng(0), shape))
        header, record = capture_parts(tool, [packet])
        small, large = (header + record * (size // len(record)) for size in (SMALL_BYTES, LARGE_BYTES))
        small_s, large_s = (min(cpu_seconds(tool, data) for _ in range(REPEATS)) for data in (small, large))
        print(
            f"| `{tool}` | {shape[0] * shape[1]} × {shape[2]} | {LARGE_BYTES // len(record):,} | {large_s:.2f} s "
            f"| {large_s / small_s:.0f} × | {peak_bytes(tool, large) / len(large):.1f} |"
        )


if __name__ == "__main__":
    main()
