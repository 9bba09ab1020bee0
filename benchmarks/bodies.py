"""What large bodies cost an API process in memory, and what they cost the small requests beside them.

python -m benchmarks.bodies [WALKS_AT_ONCE ...]
"""

import gzip
import resource
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import msgspec

from benchmarks.rig import Rig, peak_mb, running, seconds
from benchmarks.service import LIBRARY
from hereabouts import Query, Scan
from hereabouts.wire.fields import MAX_BURST, MAX_READINGS
from hereabouts.wire.scans import CsiEntry, WifiReading
from tests.support.api import ADMIN_KEY, bearer

_MEMORY_CAP_BYTES = 3 * 2**30
_WALK_S = 10_300  # 29 MB
_encode = msgspec.json.encode


def send_at_once(rig: Rig, what: str, count: int, path: str, body: bytes, **headers: str) -> None:
    statuses: Counter[int | str] = Counter()
    small, waits_s = _encode(LIBRARY.scans(1, seed=1)[0]), []

    def send() -> None:
        pieces = (body[start : start + 2**20] for start in range(0, len(body), 2**20))
        try:
            statuses[http.post(path, content=pieces, headers=headers).status_code] += 1
        except httpx.TransportError:
            statuses["cut off"] += 1

    def locate() -> None:
        http.post("/v1/sites/library/locate", content=small).raise_for_status()

    def work() -> None:
        with ThreadPoolExecutor(count) as senders:
            sent = [senders.submit(send) for _ in range(count)]
            while not all(each.done() for each in sent):
                waits_s.append(seconds(locate))

    limits = httpx.Limits(max_connections=None)
    with httpx.Client(base_url=rig.client.url, headers=bearer(ADMIN_KEY), timeout=600, limits=limits) as http:
        taken_s, memory_mb = peak_mb(work, lambda: [rig.server])
    print(
        f"{count:4} × {what:36}{taken_s:6.1f} s {memory_mb:6,.0f} MB   a small locate waited "
        f"{max(waits_s):.2f} s at most, {max(waits_s) / taken_s:.2f} of it   {dict(statuses)}",
        flush=True,
    )


def large_locates() -> dict[str, object]:
    known = LIBRARY.scans(1, seed=2)[0].wifi
    strangers = [WifiReading(number.to_bytes(6).hex(":"), -80) for number in range(MAX_READINGS - len(known))]
    crowded = [Scan(wifi=known + strangers)] * MAX_BURST
    packets = [[[float(number % 90) for number in range(30)]] * 3] * 22_000
    return {
        "readings": Query(scans=crowded),
        "readings, tracked": Query(scans=crowded, device="phone"),
        "unknown readings": Query(scans=[Scan(wifi=strangers)] * MAX_BURST),
        "CSI": Query(wifi=known, csi=[CsiEntry(bssid="ap", real=packets, imag=packets)]),
        "sensor rows": Query(wifi=known, device="watch", imu=LIBRARY.walk(_WALK_S * 3 // 4, seed=0).imu),
    }


def main() -> None:
    with running("sqlite") as rig:
        rig.site("library", LIBRARY.reports(300, seed=0))
        rig.calibrate("library")
        rig.site("inbox", [])
        for job_runner in rig.server.children():
            job_runner.suspend()  # or placing the walks would take the processor
        rig.server.rlimit(resource.RLIMIT_DATA, (_MEMORY_CAP_BYTES, _MEMORY_CAP_BYTES))
        for what, query in large_locates().items():
            body = _encode(query)
            send_at_once(rig, f"{len(body) / 1e6:.0f} MB locate of {what}", 1, "/v1/sites/library/locate", body)
        walk = _encode(LIBRARY.walk(_WALK_S, seed=0))
        what, inbox = f"{len(walk) / 1e6:.0f} MB walk", "/v1/sites/inbox/walks"
        for count in map(int, sys.argv[1:] or (1, 12, 120)):
            send_at_once(rig, what, count, inbox, walk)
        if not sys.argv[1:]:
            packed = gzip.compress(walk, 1)
            send_at_once(rig, f"{what}, gzipped", 12, inbox, packed, **{"Content-Encoding": "gzip"})
            send_at_once(rig, f"{what}, as a .gz upload", 12, "/v1/admin/sites/inbox/imports", packed)


if __name__ == "__main__":
    main()
