"""How many sightings one API process takes over HTTP, and how many tags it follows. Everything is simulated.

python -m benchmarks.sightings [sqlite] [postgres]
"""

import math
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import httpx
import msgspec
import numpy as np

from benchmarks.rig import DATABASES, Rig, running
from hereabouts import Equipment, NamedTag, Sighting
from hereabouts.wire.fields import MAX_BATCH
from tests.support.api import ADMIN_KEY, bearer

SITE = "hall"
TAGS, SECONDS = 2_000, 10
RECEIVERS = {f"node-{n}": (8.0 * (n % 5), 12.0 * (n // 5)) for n in range(10)}
_KEYS, _STRANGERS_A_ROUND = 100, 200_000
_ROUNDS = 4


def address(number: int, first: int = 0xC2) -> str:
    return (first << 40 | number).to_bytes(6).hex(":")


def prepare(rig: Rig) -> None:
    """A hall of 32 × 12 m, whose model rests on its receivers' places."""
    rig.site(SITE, [])
    rig.client.replace_equipment(SITE, [Equipment(id=name, x=x, y=y) for name, (x, y) in RECEIVERS.items()])
    rig.calibrate(SITE)
    rng = np.random.default_rng(0)
    irks = [rng.bytes(16).hex() for _ in range(_KEYS)] + [None] * (TAGS - _KEYS)
    rig.client.put_tags(SITE, [NamedTag(device=f"tag-{n}", addresses=[address(n)], irk=irks[n]) for n in range(TAGS)])


def one_second(second: int) -> list[list[Sighting]]:
    """For each receiver, one sighting of every tag."""
    rng = np.random.default_rng(second)
    places = np.random.default_rng(0).uniform((0, 0), (32, 12), (TAGS, 2)) + math.sin(second / 5)
    views = []
    for name, place in RECEIVERS.items():
        levels = -55 - 22 * np.log10(1 + np.hypot(*(places - place).T)) + rng.normal(0, 4, TAGS)
        views.append([Sighting(name, address(n), level) for n, level in enumerate(levels.round().astype(int).tolist())])
    return views


def bodies(sightings: Sequence[Sighting]) -> list[bytes]:
    return [msgspec.json.encode(sightings[first : first + MAX_BATCH]) for first in range(0, len(sightings), MAX_BATCH)]


@dataclass
class Load:
    rig: Rig
    http: httpx.Client

    def post(self, body: bytes) -> None:
        self.http.post(f"/v1/sites/{SITE}/sightings", content=body).raise_for_status()

    def processor_s(self) -> float:
        return float(sum(self.rig.server.cpu_times()[:2]))

    def steady(self, seconds: Sequence[list[bytes]]) -> Iterator[str]:
        """Sends each second's bodies spread over that second."""
        began, used_s = time.monotonic(), self.processor_s()
        for second, lot in enumerate(seconds):
            for number, body in enumerate(lot):
                time.sleep(max(began + second + number / len(lot) - time.monotonic(), 0))
                self.post(body)
        taken_s, ended = max(time.monotonic() - began, len(seconds)), time.time()
        time.sleep(1.5)
        used_s, tags = self.processor_s() - used_s, self.rig.client.tags(SITE)
        fresh = sum(tag.position is not None and tag.position.time.timestamp() > ended - 1.5 for tag in tags)
        yield f"{len(seconds) * TAGS * len(RECEIVERS) / taken_s:,.0f} a second"
        yield f"{used_s / len(seconds):.0%} of a core"
        yield f"{fresh:,} of {TAGS:,} tags up to date 1.5 s later"

    def flood(self) -> Iterator[str]:
        """Of addresses that look private and never come again, so that each meets every key."""
        sizes_mb, rng = [], np.random.default_rng(1)
        for _ in range(_ROUNDS):
            numbers = rng.integers(2**40, size=_STRANGERS_A_ROUND).tolist()
            lot = bodies([Sighting("node-0", address(number, 0x5A), -80) for number in numbers])
            used_s = self.processor_s()
            for body in lot:
                self.post(body)
            used_s = self.processor_s() - used_s
            sizes_mb.append(self.rig.server.memory_info().rss / 1e6)
        yield f"{_STRANGERS_A_ROUND / used_s:,.0f} a second of a core, with {_KEYS} IRKs"
        yield f"{sizes_mb[-1] - sizes_mb[0]:+.1f} MB over the last {(_ROUNDS - 1) * _STRANGERS_A_ROUND:,}"


def main(databases: Sequence[str]) -> None:
    seconds = [one_second(second) for second in range(SECONDS)]
    by_receiver = [[body for view in views for body in bodies(view)] for views in seconds]
    by_tag = [bodies([each for of_tag in zip(*views, strict=True) for each in of_tag]) for views in seconds]
    for database in databases:
        with running(database) as rig, httpx.Client(base_url=rig.client.url, headers=bearer(ADMIN_KEY)) as http:
            prepare(rig)
            load = Load(rig, http)
            print(database, "| each batch from one receiver:", ", ".join(load.steady(by_receiver)))
            print(database, "| each batch from all receivers:", ", ".join(load.steady(by_tag)))
            print(database, "| strangers:", ", ".join(load.flood()))


if __name__ == "__main__":
    main(sys.argv[1:] or DATABASES)
