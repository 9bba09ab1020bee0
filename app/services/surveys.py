"""Stored reports as a survey to learn from."""

from array import array
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection

from app.positioning.arrays import Ints
from app.positioning.freshness import observe
from app.positioning.observation import Channel, Observation
from app.positioning.sparse import masked, row_numbers
from app.positioning.survey import Entry, Standing, Survey
from app.services.csi_sample import CsiSample
from app.services.site import Site
from app.storage import reports
from app.storage.database import AnyRow
from app.storage.reports import WholeReport
from app.storage.scan_blobs import unpack_scan
from hereabouts.wire.reports import Location

_NOTHING_HEARD = Observation()
# What is usual for a tag at one metre.
_BESIDE_A_RECEIVER_DBM = -59.0
_NO_PACKETS = np.zeros((0, 0, 0), np.float32)


def survey_of(site: Site, rows: Iterable[AnyRow], judged_periods: int = 0) -> Survey:
    """Calibrations have screened the reports of the first `judged_periods`. Of very much CSI, a sample is read."""
    sample, cell_size_m = CsiSample(), site.geometry.cell_size_m
    only_csi = array("b")

    def entry(row: WholeReport) -> Entry:
        scan, place = unpack_scan(row.scan), site.geometry.place(row)
        if scan.csi:
            square = None if place.x is None or place.y is None else (place.x // cell_size_m, place.y // cell_size_m)
            sample.offer(len(only_csi), (place.floor, square or place.zone), scan.csi)
        only_csi.append(bool(scan.csi) and not (scan.wifi or scan.ble))
        links = [Channel(each.transmitter, _NO_PACKETS, np.array(each.rssi)) for each in scan.csi if each.rssi]
        observation = observe(scan.wifi, scan.ble, links, scan.ranges)
        observation.channels = ()
        if scan.offline:
            _allow_for_deaf(site, row, observation, scan.offline)
        standing = Standing.ESTABLISHED if row.period < judged_periods else Standing.UNJUDGED
        return Entry(
            observation,
            row.time.timestamp(),
            *place,
            device=row.device or None,
            walk=row.walk_pk,
            period=row.period,
            key=row.key_id,
            standing=Standing.ACCEPTED if row.accepted else Standing.HELD if row.held else standing,
            received_s=None if (row.batch or "").startswith(("import-", "survey-")) else row.received.timestamp(),
        )

    # A row takes many times as long as a tuple to give a column by its name.
    survey = Survey.of(map(entry, map(WholeReport._make, rows)))
    # Without its CSI, a receiver's few levels would pass for a whole scan.
    emptied = np.array(only_csi, bool)
    for row, channels in sample.decoded():
        survey.channels[row], emptied[row] = channels, False
    return (
        replace(survey, levels=masked(survey.levels, ~emptied[row_numbers(survey.levels)])) if emptied.any() else survey
    )


def _allow_for_deaf(site: Site, row: WholeReport, observation: Observation, offline: list[str]) -> None:
    """A receiver cannot hear itself, but would hear a tag in its place better than any other receiver does."""
    observation.offline, levels = frozenset(offline), observation.ble or observation.wifi
    for name in offline:
        if levels and site.listed.get(name) == reports.location_of(row):
            levels[name] = max(_BESIDE_A_RECEIVER_DBM, *levels.values())


def labels_of(connection: Connection, site: Site, *conditions: ColumnElement[bool]) -> tuple[Survey, Ints]:
    """Where and when the labelled reports were taken, without their scans, and the pk of each."""
    # Reports that differ only in time, x and y are of one kind. Each kind is placed once, which tells in a million.
    kinds: dict[tuple[Any, ...], int] = {}
    labels, coordinates = array("q"), array("d")
    for period, pk, time_us, x, y, *rest in reports.whereabouts(connection, site.pk, reports.LABELLED, *conditions):
        stand_in = None if x is None else 0.0
        labels.extend((period, pk, time_us, kinds.setdefault((stand_in, stand_in, *rest), len(kinds))))
        coordinates.extend((x or 0.0, y or 0.0))
    periods, pks, times_us, kind = np.asarray(labels).reshape(-1, 4).T
    given = (Location(**dict(zip(Location.__struct_fields__, each, strict=True))) for each in kinds)
    survey = Survey.of(Entry(_NOTHING_HEARD, 0, *site.geometry.place(each)) for each in given).take(kind)
    places = survey.places + np.asarray(coordinates).reshape(-1, 2)
    survey = replace(survey, places=places, time_s=times_us / 1e6, period=periods)
    return survey.take(survey.labelled), pks[survey.labelled]
