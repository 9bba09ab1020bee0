"""A track or visits as a spreadsheet, and a track as GeoJSON."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby

from app.formats.spreadsheet_text import as_text
from app.services.maps import geojson
from app.services.site import Site
from hereabouts.wire.geojson import Feature, FeatureCollection, Shape
from hereabouts.wire.presence import HistoryPoint, Visit


def track_table(site: Site, device: str, points: Sequence[HistoryPoint]) -> bytes:
    on_earth = ["lon", "lat"] if site.geometry.origin else []
    degrees = iter(_coordinates(site, points))
    rows = (
        [device, each.time.isoformat(), each.x, each.y, each.floor, each.zone, each.accuracy_m, int(each.resumes)]
        + (next(degrees) if on_earth and each.x is not None else [None] * len(on_earth))
        for each in points
    )
    return _table(["device", "time", "x", "y", "floor", "zone", "accuracy_m", "resumes", *on_earth], rows)


def visits_table(visits: Sequence[Visit]) -> bytes:
    rows = ([each.device, each.zone, each.start.isoformat(), each.until and each.until.isoformat()] for each in visits)
    return _table(["device", "zone", "from", "until"], rows)


def _table(header: list[str], rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads every accent


def track_features(site: Site, device: str, points: Sequence[HistoryPoint]) -> FeatureCollection:
    """One for each stretch in one zone and on one floor, with the time of each of its points."""
    features = []
    for stretch in _stretches(points):
        first, shape = stretch[0], None
        if first.x is not None:
            line = _coordinates(site, stretch)
            shape = Shape("LineString", line) if len(line) > 1 else Shape("Point", line[0])
        facts = {"device": device, "floor": first.floor, "zone": first.zone}
        times = {"from": first.time, "until": stretch[-1].time, "times": [each.time for each in stretch]}
        features.append(Feature(shape, facts | times))
    return geojson.collection(site, features)


def _coordinates(site: Site, points: Sequence[HistoryPoint]) -> list[list[float]]:
    return geojson.coordinates(site, [(each.x, each.y) for each in points if each.x is not None and each.y is not None])


def _stretches(points: Sequence[HistoryPoint]) -> Iterator[list[HistoryPoint]]:
    calls = accumulate(each.resumes for each in points)
    for _, stretch in groupby(points, lambda each: (next(calls), each.floor, each.zone, each.x is None)):
        yield list(stretch)
