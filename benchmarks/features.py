"""Times the features that no other benchmark does, on `busy_site.py` at its usual size and at ten times that.

python -m benchmarks.features [sqlite|postgres] [PATTERN]    # needs Mosquitto and Chromium; about five minutes
"""

import os
import re
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from http.client import HTTPConnection
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil
from playwright.sync_api import Browser, sync_playwright

from benchmarks.busy_site import BusySite
from benchmarks.history import DAY_S, END_S, SITE
from benchmarks.markdown import print_table
from benchmarks.rig import Rig, running, seconds
from hereabouts import Selection
from tests.clients.broker import Mosquitto
from tests.support.api import ADMIN_KEY, bearer
from tests.support.servers import eventually
from tests.web.browser import DESKTOP, launch

# Processor time is counted in hundredths of a second, so quick work is repeated for this long.
_LEAST_S = 0.3
_ADMIN = f"/v1/admin/sites/{SITE}"
_YESTERDAY = f"until={datetime.fromtimestamp(END_S, UTC):%FT%TZ}"
_MONTH = f"{_YESTERDAY}&since={datetime.fromtimestamp(END_S - 30 * DAY_S, UTC):%FT%TZ}"
_LISTS = (
    *("", "floors", "zones", "equipment", "batches", "stays", "tracks", "jobs", "webhooks", "models", "models/1"),
    *("health", "cells", "cells?fingerprints=false", "cells?floor=0&fingerprints=false"),
    *("cells?floor=0&transmitter=00:00:5e:00:00:00", "transmitters/heard", "transmitters/places"),
    *("devices", "tags", "tags/beacon-1", "receivers", "occupancy", "export", "walks", "archive"),
    *(f"devices/tag-0/history?format={form}&{_YESTERDAY}" for form in ("csv", "geojson")),
    *(f"visits?format=csv&{_MONTH}", f"occupancy/series?zone=zone-7&{_MONTH}"),
)
_OTHER_READS = (
    *("/metrics", "/health/ready", "/v1/admin/keys", "/v1/admin/sites", f"/v1/sites/{SITE}/map"),
    *(f"/v1/sites/{SITE}/{path}" for path in ("presence", "presence?zone=zone-7", "devices/visitor-1/position")),
    *(f"/find3/{ADMIN_KEY}/api/v1/{path}/{SITE}" for path in ("devices", "locations", "by_location", "efficacy")),
    f"/find3/{ADMIN_KEY}/api/v1/location/{SITE}/visitor-1",
)
_COMMANDS = (
    *("--version", "--help", "sites list", "sites health", "keys list", "models", "reports batches"),
    *("zones list", "zones export", "zones import map.geojson --yes", "tags list", "tags receivers"),
    *("tags set beacon-1 --learn", "equipment list", "equipment heard", "equipment import equipment.csv --dry-run"),
    *("locate --wifi 00:00:5e:00:00:00,-50", "locate scans.ndjson", "export export.ndjson"),
    *("backup backup.db", "evaluate scans.ndjson --method knn --steps 1"),
)
_PAGES = (
    "map occupancy history alerts survey calibration devices tags receivers plans equipment zones keys data settings"
)


class Feature(NamedTuple):
    name: str
    work: Callable[[], object]
    repeatable: bool = True


class Cost(NamedTuple):
    processor_s: float
    longest_wait_s: float  # of other requests meanwhile


def reading(site: BusySite, http: httpx.Client) -> Iterator[Feature]:
    for path in (*(f"{_ADMIN}/{each}".rstrip("/") for each in _LISTS), *_OTHER_READS):
        yield Feature("GET " + re.sub(rf"{_ADMIN}/|/{ADMIN_KEY}|.until=.*", "", path), partial(http.get, path))
    for method in ("cells", "tags", "health", "presence"):
        yield Feature(f"Client.{method}", partial(getattr(site.rig.client, method), SITE))
    for line in _COMMANDS:
        yield Feature(f"hereabouts {line}", partial(site.rig.commands.output, *line.split()), repeatable=False)


def streaming(site: BusySite, http: httpx.Client, broker: Mosquitto) -> Iterator[Feature]:
    def locate_all() -> None:
        for query in site.queries:
            site.rig.client.locate(SITE, query)

    def listen() -> None:
        with http.stream("GET", f"{_ADMIN}/events") as stream:
            next(lines := stream.iter_lines())
            locate_all()
            assert list(islice(filter("event: position".__eq__, lines), len(site.queries)))

    def publish() -> None:
        with broker.listening(f"{SITE}/location/#") as heard:
            locate_all()
            eventually(lambda: len(heard) >= len(site.queries))

    yield Feature("Each device located, and heard on MQTT", publish, repeatable=False)
    yield Feature("The same, and on an event stream", listen, repeatable=False)


def opening_pages(site: BusySite, chromium: Browser) -> Iterator[Feature]:
    def load(name: str) -> None:
        with chromium.new_context(**DESKTOP) as context:
            context.add_init_script(f"sessionStorage.setItem('hereabouts.key', '{ADMIN_KEY}')")
            (page := context.new_page()).goto(f"{site.rig.client.url}/#/{SITE}/{name}")
            page.get_by_role("heading", level=1, name=name).wait_for()

    return (Feature(f"Page: {name}", partial(load, name), repeatable=False) for name in _PAGES.split())


def changing(site: BusySite, http: httpx.Client) -> Iterator[Feature]:
    client, folder, numbers = site.rig.client, site.rig.commands.folder, count()
    batch, stay = Selection(batch=client.batches(SITE, 1_000)[-1].id), client.stays(SITE)[0].id
    square = {"polygon": [[0, 0], [1, 0], [1, 1]]}
    yield Feature("Draw a zone", lambda: http.put(f"{_ADMIN}/zones/new-{next(numbers)}", json=square))
    yield Feature(
        "Enrol a tag", lambda: http.put(f"{_ADMIN}/tags/new-{next(numbers)}", json={"irk": os.urandom(16).hex()})
    )
    yield Feature("Pin a device", lambda: http.put(f"{_ADMIN}/pins/new", json={"location": {"x": 1, "y": 1}}))
    yield Feature("Make a key", lambda: http.post("/v1/admin/keys", json={"role": "reporter", "site": SITE}))
    yield Feature("Change a setting", lambda: http.patch(_ADMIN, json={"name": f"Site {next(numbers)}"}))
    yield Feature("Preview taking back a batch", partial(client.delete_reports, SITE, batch, dry_run=True))
    yield Feature("Preview deleting the site", partial(client.preview_site_deletion, SITE))
    once: dict[str, Callable[[], object]] = {
        "Rename a zone": partial(client.rename_zone, SITE, "zone-7", "hall"),
        "Move equipment": lambda: http.put(f"{_ADMIN}/equipment/00:00:5e:00:00:00", json={"x": 1, "y": 1}),
        "Upload a file": lambda: client.import_file(SITE, (folder / "scans.ndjson").read_bytes(), "scans.ndjson"),
        "Accept held reports": partial(client.accept_reports, SITE, Selection(held=True)),
        "Discard a stay": partial(client.discard_stay, SITE, stay),
        "Take back a batch": partial(client.delete_reports, SITE, batch),
        "Erase a tag": partial(client.erase_tag, SITE, "beacon-2"),
        "Erase a device": partial(client.erase_device, SITE, "phone-7"),
        "Remove a floor": partial(client.delete_floor, SITE, 1, contents=True),
        "Rebuild the site": lambda: client.rebuild_site("copy", (folder / "site.zip").read_bytes()),
        "Delete the site": partial(client.delete_site, SITE),
    }
    for name, work in once.items():
        yield Feature(name, work, repeatable=False)
        for job in (job for each in client.sites() for job in client.jobs(each.id, "calibration") if job.pending):
            client.cancel(job.id)


def cost_of(feature: Feature, rig: Rig) -> Cost:
    """In all processes but the workers: the caller, the service, the database and the broker."""
    counted = set(psutil.Process().children(recursive=True)) - set(rig.workers())

    def spent_s() -> float:
        total = sum(os.times()[:4])
        for each in counted:
            with suppress(psutil.Error):
                total += sum(each.cpu_times()[: 2 if each == rig.server else 4])  # its ended children are workers
        return total

    if feature.repeatable:
        feature.work()  # the first use of a route may load a library
    with waits_of_others(rig) as waits:
        before_s, until_s, runs = spent_s(), time.monotonic() + _LEAST_S, 0
        while not runs or (feature.repeatable and time.monotonic() < until_s):
            feature.work()
            runs += 1
        each_s = (spent_s() - before_s) / runs
    return Cost(each_s, max(waits, default=0))


@contextmanager
def waits_of_others(rig: Rig) -> Iterator[list[float]]:
    waits, done = list[float](), threading.Event()

    def ask() -> None:
        with closing(HTTPConnection(rig.client.url.removeprefix("http://"))) as line:
            while not done.wait(0.05):
                waits.append(seconds(lambda: (line.request("GET", "/health"), line.getresponse().read())))

    (asking := threading.Thread(target=ask)).start()
    try:
        yield waits
    finally:
        done.set()
        asking.join()


def costs(database: str, times: int, pattern: str) -> dict[str, Cost]:
    with ExitStack() as stack:
        (broker := Mosquitto(Path(stack.enter_context(tempfile.TemporaryDirectory())))).start()
        stack.callback(broker.stop)
        os.environ["HEREABOUTS_MQTT_URL"] = broker.url
        (site := BusySite(rig := stack.enter_context(running(database)), times)).build()
        strict = {"response": [httpx.Response.raise_for_status]}
        http = httpx.Client(base_url=rig.client.url, headers=bearer(ADMIN_KEY), timeout=300, event_hooks=strict)
        chromium = launch(stack.enter_context(sync_playwright()))
        ways = reading(site, http), opening_pages(site, chromium), streaming(site, http, broker), changing(site, http)
        return {each.name: cost_of(each, rig) for way in ways for each in way if re.search(pattern, each.name)}


def main(database: str = "sqlite", pattern: str = "") -> None:
    usual, large = (costs(database, times, pattern) for times in (1, 10))
    print_table(
        (f"Simulated, on {database}", "Usual (ms)", "Ten times (ms)", "Growth", "Others waited (ms)"),
        (
            [name, f"{1e3 * small_s:,.0f}", f"{1e3 * large_s:,.0f}", f"{large_s / small_s:.1f}", f"{1e3 * wait_s:,.0f}"]
            for name, (small_s, _), (large_s, wait_s) in zip(usual, usual.values(), large.values(), strict=True)
        ),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
