"""Stored reports as a survey to learn from."""

from collections.abc import Iterable

import numpy as np
from sqlalchemy import ColumnElement, Connection

from app.positioning.arrays import Ints
from app.positioning.freshness import observe
from app.positioning.observation import Observation
from app.positioning.survey import Entry, Survey
from app.services.site import Site
from app.storage import reports
from app.storage.database import AnyRow
from app.storage.scan_blobs import unpack_scan

_NOTHING_HEARD = Observation()


def survey_of(site: Site, rows: Iterable[AnyRow]) -> Survey:
    def entry(row: AnyRow) -> Entry:
        scan = unpack_scan(row.scan)
        observation = observe(scan.wifi, scan.ble, [packed.channel() for packed in scan.csi] or ())
        return Entry(
            observation, row.time.timestamp(), *site.geometry.place(row), row.device or None, row.walk_pk, row.period
        )

    return Survey.of(map(entry, rows))


def labels_of(connection: Connection, site: Site, *conditions: ColumnElement[bool]) -> tuple[Survey, Ints]:
    """Where and when the labelled reports were taken, without their scans, and the pk of each."""
    pks = []

    def entry(row: AnyRow) -> Entry:
        pks.append(row.pk)
        return Entry(_NOTHING_HEARD, row.time.timestamp(), *site.geometry.place(row), period=row.period)

    survey = Survey.of(map(entry, reports.whereabouts(connection, site.pk, reports.LABELLED, *conditions)))
    return survey.take(survey.labelled), np.array(pks, np.int64)[survey.labelled]
