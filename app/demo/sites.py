"""Sets the simulated office up, as its operator would have."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np

from app.simulation.office import CORRIDOR, FLOORS, ROOMS
from app.simulation.plan import MARGIN_M, PLAN_WIDTH_M, plan_of
from app.simulation.radio import Radio, survey_spots
from app.simulation.walker import Walker
from hereabouts import Client, Location, Report, Walk
from hereabouts.errors import ConflictError
from hereabouts.wire.sites import GeoOrigin, NewSite, SiteChanges, ZoneShape
from hereabouts.wire.walks import Anchor, TimedScan

SITE = "simulated-office"
# The same survey and the same first model, left alone: what the error would be without calibration.
FROZEN_SITE = "simulated-office-never-updated"
TAG_SITE = "simulated-office-tags"
_SURVEYED = SITE, FROZEN_SITE
_NAMES = {SITE: "Simulated office", FROZEN_SITE: "Simulated office, never updated", TAG_SITE: "Simulated tags"}
# In the open sea, so that it passes for no real building.
_ORIGIN = GeoOrigin(lat=30.0, lon=-40.0)
_CELL_SIZE_M = 1.2
_HISTORY_DAYS = 7
_SURVEY_AGE, _SURVEY_PACE = timedelta(days=14), timedelta(seconds=20)
_WALKS_A_FLOOR, _WALK_S, _SCAN_EVERY_S, _WALK_M_PER_S = 2, 60, 2, 1.2


def create(client: Client, radio: Radio, rng: np.random.Generator) -> None:
    survey = list(_survey(radio, rng))
    for site in _NAMES:
        _lay_out(client, site)
    for site in _SURVEYED:
        client.report(site, survey)


def _lay_out(client: Client, site: str) -> None:
    client.create_site(
        NewSite(
            id=site,
            name=_NAMES[site],
            cell_size_m=_CELL_SIZE_M,
            origin=_ORIGIN,
            auto_calibrate=False,
            keep_history_days=_HISTORY_DAYS,
        )
    )
    for floor in FLOORS:
        client.put_plan(site, floor, plan_of(floor), PLAN_WIDTH_M, -MARGIN_M, -MARGIN_M)
        client.put_zone(site, f"Corridor {floor}", ZoneShape(floor=floor, polygon=CORRIDOR))
    for room in ROOMS:
        client.put_zone(site, room.name, ZoneShape(floor=room.floor, polygon=room.corners))


def put_to_work(client: Client, radio: Radio, rng: np.random.Generator) -> None:
    """Returns once both surveyed sites answer locates."""
    jobs = [client.calibrate(site, "knn") for site in _SURVEYED]  # the quickest to train
    for job in map(client.wait, jobs):
        if job.status == "failed":
            raise ConflictError(f"the first calibration failed: {job.detail}")
    for walk in _walks(radio, rng):
        client.send_walk(SITE, walk)
    client.change_site(SITE, SiteChanges(auto_calibrate=True))


def _survey(radio: Radio, rng: np.random.Generator) -> Iterator[Report]:
    start = datetime.now(UTC) - _SURVEY_AGE
    for number, spot in enumerate(survey_spots(_CELL_SIZE_M, rng)):
        scan, place = radio.scan(spot), Location(x=spot.x, y=spot.y, floor=spot.floor)
        measured = start + number * _SURVEY_PACE
        yield Report(wifi=scan.wifi, csi=scan.csi, location=place, time=measured, device="simulated-surveyor")


def _walks(radio: Radio, rng: np.random.Generator) -> Iterator[Walk]:
    for number, floor in enumerate(FLOORS * _WALKS_A_FLOOR, 1):
        walker = Walker([room for room in ROOMS if room.floor == floor], _WALK_M_PER_S, rng)
        spots = {t: walker.advance(_SCAN_EVERY_S) for t in range(0, _WALK_S, _SCAN_EVERY_S)}
        yield Walk(
            id=f"simulated-round-{number}",
            device="simulated-caretaker",
            start=datetime.now(UTC) - timedelta(days=number),
            floor=floor,
            anchors=[Anchor(t=t, x=spot.x, y=spot.y) for t, spot in list(spots.items())[::2]],
            scans=[TimedScan(t=t, wifi=radio.scan(spot).wifi) for t, spot in spots.items()],
        )
