"""Writes what this checkout stores, from simulated scans, as the fixture of a release: python -m tests.releases.freeze

The archive is named after the schema. It holds a data folder's database, a backup, each site's export, and what the
service said about them. Everything goes through the commands and the HTTP API, as a user's data does.
"""

import json
import tarfile
import tempfile
from datetime import timedelta
from pathlib import Path

import msgspec
import numpy as np

from app.simulation.multipath import Multipath
from app.storage.migrate import SCHEMA_REVISION
from tests.support import building
from tests.support.services import Commands
from tests.walks.walker import ORIGIN, Walker

FOLDER = Path(__file__).parent
PLAN = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 12 9"><rect width="12" height="9" fill="none"/></svg>'
VIEWS = ("", "cells", "zones", "floors", "models", "tracks", "jobs", "health")
BETWEEN = [(2.5, 2.0), (6.0, 4.5), (10.0, 7.0)]


def office(api, rng):
    """Wi-Fi and beacons, new hardware, a named room, reports by latitude, and walks."""
    site = api.site(id="office", name="Büro", origin={"lat": ORIGIN.lat, "lon": ORIGIN.lon})
    site.admin("PUT", "zones/west wing", {"polygon": [[0, 0], [6, 0], [6, 9], [0, 9]]})
    site.admin("PUT", "floors/0/plan", content=PLAN, params={"width_m": 12})

    def heard(x, y, replaced=2):
        # One address serves both radios, and has to stay two transmitters.
        beacons = [{"id": "desk-7", "rssi": round(-55 - 2 * x)}, {"id": building.address(4), "rssi": round(-60 - y)}]
        wifi = [each | {"frequency": 2412, "ssid": "simulated"} for each in building.scan(x, y, rng, replaced)["wifi"]]
        return {"wifi": wifi, "ble": beacons}

    def survey(day, replaced, device):
        reports = building.survey(day=day, device=device)
        return [report | heard(*report["location"].values(), replaced) for report in reports]

    def walk(name, y, **placing):
        walker = Walker([1 + y * 1j, 11 + y * 1j])
        scans = [{"t": t} | heard(walker.at(t).real, y) for t in range(9)]
        parts = {"imu": walker.imu(rate_hz=10)} | {part: make(walker) for part, make in placing.items()}
        body = {"id": name, "device": "walker", "start": at(days=3, minutes=y), "scans": scans}
        api.wait(site.post("walks", body | msgspec.to_builtins(parts)).json()["job"])

    asked = [heard(x, y) for x, y in BETWEEN] + [{"ble": heard(3, 3)["ble"]}, {"scans": [heard(8, 2), heard(8, 2)]}]
    first = survey(0, 0, "surveyor")
    site.report(first[:4])
    answers = calibrated(site, ["auto"], asked)  # with too little to choose by, this one holds every method
    site.report(first[4:] + survey(2, 2, "phone"))
    lat, lon = ORIGIN.to_earth(6, 6)
    site.report(heard(6, 6) | {"location": {"lat": lat, "lon": lon, "accuracy_m": 2}, "time": at(days=2, hours=5)})
    site.report([heard(20, 4) | {"location": {"zone": "Küche"}, "time": at(days=2, hours=n)} for n in range(4)])
    site.report([heard(x, y) | {"time": at(days=2, hours=6, minutes=x)} for x, y in BETWEEN])
    answers |= calibrated(site, ["jda"], asked)
    walk("anchored", 1.5, anchors=lambda walker: [walker.anchor(floor=0)])
    walk("by satellites", 4.5, gnss=lambda walker: walker.fixes(range(9), noise_m=1))
    walk("by the map", 7.5)
    answers |= calibrated(site, ["htlcd", "knn", "mkmmd"], asked)
    site.admin("PUT", "pins/surveyor", {"location": {"x": 4.5, "y": 4.5}, "duration_s": 600})
    return site, asked, answers


def laboratory(api, rng):
    """CSI with and without phase, beside plain scans. It ends up rolled back."""
    site, echoes = api.site(id="laboratory", cell_size_m=3), Multipath.of(12, 9)

    def heard(x, y):
        first = echoes.channel("first", (0, 0), (x, y), rng, packets=2, links=2)
        second = echoes.channel("second", (12, 9), (x, y), rng, packets=2)
        complex_valued = {"real": first.values.real.tolist(), "imag": first.values.imag.tolist()}
        amplitudes = {"amplitude": np.abs(second.values).round().tolist()}
        entries = [{"bssid": "first", "rssi": first.rssi.tolist()} | complex_valued, {"bssid": "second"} | amplitudes]
        return building.scan(x, y, rng) | {"csi": entries, "ble": [{"id": "shelf", "rssi": round(-50 - 3 * x)}]}

    def survey(day, rounds):
        return [report | heard(*report["location"].values()) for report in building.survey(rounds, day=day)]

    asked = [heard(*place) for place in (*building.PLACES[::5], *BETWEEN)] + [building.scan(3, 3)]
    site.report(survey(0, 2))
    answers = calibrated(site, ["auto"], asked)
    site.report(survey(40, 1))
    answers |= calibrated(site, ["jda", "htlcd", "knn", "mkmmd"], asked)
    site.admin("POST", "models/1/activate")
    return site, asked, answers


def calibrated(site, methods, asked):
    """The answers of each new version."""
    return {site.calibrate(method)["model"]: site.post("locate/batch", asked).json() for method in methods}


def at(**after):
    return (building.SURVEY_DAY + timedelta(**after)).isoformat()


def views(site):
    """All that the service says about a site's stored data."""
    found = {view: site.admin("GET", view) for view in VIEWS}
    found["records"] = [site.admin("GET", f"models/{model['version']}") for model in found["models"]]
    found["keys"] = site.api.call("GET", "/v1/admin/keys", params={"site": site.id})
    for changing in ("drift", "drifting", "advice"):  # these follow the latest locates
        del found["health"][changing]
    return found


def freeze(archive):
    with tempfile.TemporaryDirectory() as scratch:
        folder, frozen = Path(scratch), {}
        commands = Commands(folder)
        with commands.cleanup:
            api, rng = commands.serve(), np.random.default_rng(0)
            for site, asked, answers in (office(api, rng), laboratory(api, rng)):
                secrets = {role: site.key(role) for role in ("reporter", "requester")}
                pins = {each["device"]: each["pin"] for each in site.admin("GET", "devices") if each["pin"]}
                frozen[site.id] = {"asked": asked, "answers": answers, "secrets": secrets, "pins": pins}
                frozen[site.id]["views"] = views(site)
                commands.output("export", f"{site.id}.ndjson", "--site", site.id)
            commands.output("backup", "backup.db")
            api.process.terminate()
            api.process.wait()
        (folder / "expected.json").write_text(json.dumps(frozen))
        stored = [*folder.glob("data/*.db"), *folder.glob("data/*-wal"), folder / "backup.db", *folder.glob("*json")]
        with tarfile.open(archive, "x:xz", preset=9) as packed:
            for file in stored:
                packed.add(file, file.relative_to(folder))


if __name__ == "__main__":
    freeze(FOLDER / f"{SCHEMA_REVISION}.tar.xz")
