"""Queries on reports."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    bindparam,
    column,
    delete,
    func,
    literal,
    or_,
    select,
    tuple_,
    type_coerce,
    update,
)

from app.storage.chunks import chunks
from app.storage.columns import microseconds, now
from app.storage.database import AnyRow, Database, first_by_index, insert_rows, prefer_indexes
from app.storage.tables import BY_ARRIVAL, reports
from hereabouts.wire.reports import Location

_SCANS_PER_QUERY = 25
# A page is read in a transaction of its own, so that a slow reader holds up nothing.
_PAGE_BYTES = 4 * 2**20
_MAX_PAGE_ROWS = 2_000

LABELLED = or_(reports.c.x.is_not(None), reports.c.lat.is_not(None), reports.c.zone.is_not(None))
GEOGRAPHIC = reports.c.lat.is_not(None) & reports.c.x.is_(None)
IMPORTED = func.coalesce(reports.c.batch, "").startswith("import-")
WITHOUT_COORDINATES = reports.c.x.is_(None) & reports.c.lat.is_(None)


class Past(NamedTuple):
    """When a report came, and what calibrations and admins have made of it."""

    period: int
    received: datetime
    held: str | None
    accepted: bool


class StoredReport(NamedTuple):
    device: str
    id: str
    time: datetime
    x: float | None
    y: float | None
    lat: float | None
    lon: float | None
    floor: int | None
    accuracy_m: float | None
    zone: str | None
    scan: bytes
    walk_pk: int | None = None
    key_id: str = ""
    batch: str | None = None


class WholeReport(NamedTuple):
    """The columns of a row that `stream`, `newest` or `with_pks` gives."""

    device: str
    id: str
    time: datetime
    x: float | None
    y: float | None
    lat: float | None
    lon: float | None
    floor: int | None
    accuracy_m: float | None
    zone: str | None
    scan: bytes
    walk_pk: int | None
    key_id: str
    batch: str | None
    received: datetime
    held: str | None
    accepted: bool
    period: int
    pk: int


_STORED = [reports.c[name] for name in StoredReport._fields]
_WHOLE = [reports.c[name] for name in WholeReport._fields]
_WHEREABOUTS = [reports.c[name] for name in Location.__struct_fields__]
_ARRIVAL = reports.c.period, reports.c.pk


def arrived_before(days: float) -> ColumnElement[bool]:
    return reports.c.received < now() - timedelta(days)


def location_of(row: StoredReport | WholeReport | AnyRow | Location) -> Location | None:
    if row.x is None and row.lat is None and row.zone is None:
        return None
    return Location(
        x=row.x, y=row.y, lat=row.lat, lon=row.lon, floor=row.floor, accuracy_m=row.accuracy_m, zone=row.zone
    )


def add(connection: Connection, site_pk: int, period: int, new: Sequence[StoredReport]) -> None:
    shared = site_pk, period, microseconds(now())
    rows = [(*shared, device, report_id, microseconds(time), *rest) for device, report_id, time, *rest in new]
    insert_rows(connection, reports, ("site_pk", "period", "received", *StoredReport._fields), rows)


def restore(connection: Connection, site_pk: int, known: Iterable[tuple[Past, StoredReport]]) -> None:
    """`add`, for reports that another site has had."""
    rows = [
        (site_pk, period, microseconds(received), held, accepted, device, report_id, microseconds(time), *rest)
        for (period, received, held, accepted), (device, report_id, time, *rest) in known
    ]
    insert_rows(connection, reports, ("site_pk", *Past._fields, *StoredReport._fields), rows)


def with_ids(
    connection: Connection, site_pk: int, names: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], StoredReport]:
    """The stored reports among `names`, which are pairs of device and id."""
    if not names:
        return {}
    # One look in the index for each name. Given lists of them, Postgres reads the whole site.
    prefer_indexes(connection)
    items = func.json_each if connection.dialect.name == "sqlite" else func.json_array_elements
    name = items(literal(names, JSON)).table_valued(column("value", JSON)).c.value
    own = select(reports.c.pk).where(
        _of(site_pk), reports.c.device == name[0].as_string(), reports.c.id == name[1].as_string()
    )
    looked_up = select(own.correlate(name.table).scalar_subquery().label("pk")).select_from(name.table).subquery()
    pks = connection.scalars(select(looked_up.c.pk).where(looked_up.c.pk.is_not(None))).all()
    rows = (row for some in chunks(pks) for row in connection.execute(select(*_STORED).where(reports.c.pk.in_(some))))
    return {(row.device, row.id): StoredReport(*row) for row in rows}


def stream(database: Database, site_pk: int, *conditions: ColumnElement[bool]) -> Iterator[AnyRow]:
    """Whole rows in order of arrival, in flat memory."""
    query = select(*_WHOLE).where(_of(site_pk), BY_ARRIVAL, *conditions).order_by(*_ARRIVAL)
    last, rows = (-1, -1), 1
    while True:
        with database.read() as connection:
            page = first_by_index(connection, query.where(tuple_(*_ARRIVAL) > last).limit(rows))
        if not page:
            return
        yield from page
        last = page[-1].period, page[-1].pk
        fitting = _PAGE_BYTES * len(page) // sum(len(row.scan) for row in page)
        rows = max(1, min(fitting, 4 * rows, _MAX_PAGE_ROWS))


def newest(connection: Connection, site_pk: int, after_period: int, count: int) -> Sequence[AnyRow]:
    query = select(*_WHOLE).where(_of(site_pk), BY_ARRIVAL, reports.c.period > after_period)
    return _last(connection, query, count)[::-1]


def newest_scans(connection: Connection, site_pk: int, count: int) -> Iterator[AnyRow]:
    """The last to arrive comes first. They are fetched a few at a time, as a reader may stop early."""
    query = select(reports.c.pk).where(_of(site_pk), BY_ARRIVAL)
    wanted = [pk for (pk,) in _last(connection, query, count)]
    scans = select(reports.c.time, reports.c.received, reports.c.scan).order_by(*(each.desc() for each in _ARRIVAL))
    for first in range(0, len(wanted), _SCANS_PER_QUERY):
        yield from connection.execute(scans.where(reports.c.pk.in_(wanted[first : first + _SCANS_PER_QUERY]))).all()


def arrivals(connection: Connection, site_pk: int, device: str, key_id: str, among: int) -> Sequence[datetime]:
    """When that sender's reports came, in order, as far as they are `among` so many of the site's newest."""
    query = select(reports.c.device, reports.c.key_id, reports.c.received).where(_of(site_pk), BY_ARRIVAL)
    return sorted(received for *sender, received in _last(connection, query, among) if sender == [device, key_id])


def with_pks(connection: Connection, wanted: Sequence[int]) -> Iterator[AnyRow]:
    for chunk in chunks(wanted):
        yield from connection.execute(select(*_WHOLE).where(reports.c.pk.in_(chunk)).order_by(*_ARRIVAL))


def whereabouts(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> Iterable[AnyRow]:
    """Rows of a period, a pk, the time in microseconds, and the fields of a `Location`."""
    query = (
        select(*_ARRIVAL, type_coerce(reports.c.time, BigInteger), *_WHEREABOUTS)
        .where(_of(site_pk), BY_ARRIVAL, *conditions)
        .order_by(*_ARRIVAL)
    )
    return connection.execute(query.execution_options(yield_per=_MAX_PAGE_ROWS))


def exist(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> bool:
    return connection.scalar(select(reports.c.pk).where(_of(site_pk), BY_ARRIVAL, *conditions).limit(1)) is not None


def count(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).where(_of(site_pk), *conditions)).scalar_one()


def newest_time(connection: Connection, site_pk: int) -> datetime | None:
    time: datetime | None = connection.scalar(select(func.max(reports.c.time)).where(_of(site_pk)))
    return time


def median_lat_lon(connection: Connection, site_pk: int) -> tuple[float, float]:
    """The place of the middle one, from south to north, of the reports that are placed by latitude."""
    query = select(reports.c.lat, reports.c.lon).where(_of(site_pk), GEOGRAPHIC).order_by(reports.c.lat)
    lat, lon = connection.execute(query.offset(count(connection, site_pk, GEOGRAPHIC) // 2).limit(1)).one()
    return lat, lon


def counts_by_sender(connection: Connection, site_pk: int, periods: range) -> Sequence[AnyRow]:
    """Rows of a device's name, a key's id and their count."""
    sender, within = (reports.c.device, reports.c.key_id), reports.c.period.between(periods.start, periods.stop - 1)
    query = select(*sender, func.count()).where(_of(site_pk), BY_ARRIVAL, within)
    return connection.execute(query.group_by(*sender)).all()


def counts_by_period(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> dict[int, int]:
    query = select(reports.c.period, func.count().label("reports")).where(_of(site_pk), *conditions)
    return {row.period: row.reports for row in connection.execute(query.group_by(reports.c.period))}


def first_key(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> str | None:
    query = select(reports.c.key_id).where(_of(site_pk), *conditions).order_by(reports.c.pk).limit(1)
    key_id: str | None = connection.scalar(query)
    return key_id


def times_by_walk(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> dict[int, list[datetime]]:
    query = select(reports.c.walk_pk, reports.c.time).where(_of(site_pk), reports.c.walk_pk.is_not(None), *conditions)
    found = defaultdict(list)
    for walk_pk, time in connection.execute(query):
        found[walk_pk].append(time)
    return dict(found)


def rename_zone(connection: Connection, site_pk: int, old: str, new: str | None) -> None:
    connection.execute(update(reports).where(_of(site_pk), reports.c.zone == old).values(zone=new))


def move(connection: Connection, places: Sequence[dict[str, Any]]) -> None:
    """Each of `places` holds a report's pk as `report`, and its new columns."""
    if places:
        connection.execute(update(reports).where(reports.c.pk == bindparam("report")), places)


def relocate(
    connection: Connection, site_pk: int, device: str, ids: Sequence[str], period: int, place: dict[str, Any]
) -> int:
    """Moves them to the `place` and into the `period`. Gives the number that were of an earlier one."""
    earlier = 0
    for chunk in chunks(ids):
        these = reports.c.device == device, reports.c.id.in_(chunk)
        earlier += count(connection, site_pk, *these, reports.c.period < period)
        connection.execute(update(reports).where(_of(site_pk), *these).values(period=period, held=None, **place))
    return earlier


def pks(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> Sequence[int]:
    return connection.scalars(select(reports.c.pk).where(_of(site_pk), *conditions)).all()


def pks_by_walk(connection: Connection, site_pk: int) -> dict[int, list[int]]:
    """Each walk's reports, in the order of its scans."""
    query = select(reports.c.walk_pk, reports.c.pk).where(_of(site_pk), reports.c.walk_pk.is_not(None))
    found = defaultdict(list)
    for walk_pk, pk in connection.execute(query.order_by(reports.c.pk)):
        found[walk_pk].append(pk)
    return found


def remove_each(
    connection: Connection, site_pk: int, column: str, values: Sequence[Any], *conditions: ColumnElement[bool]
) -> list[int]:
    """Gives the period of each report that it removed."""
    statement = delete(reports).where(_of(site_pk), *conditions).returning(reports.c.period)
    return [
        each for chunk in chunks(values) for each in connection.scalars(statement.where(reports.c[column].in_(chunk)))
    ]


def remove(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> int:
    return connection.execute(delete(reports).where(_of(site_pk), *conditions)).rowcount


def _last(connection: Connection, query: Select[*tuple[Any, ...]], count: int) -> Sequence[AnyRow]:
    """The last to arrive comes first."""
    return first_by_index(connection, query.order_by(*(each.desc() for each in _ARRIVAL)).limit(count))


def _of(site_pk: int) -> ColumnElement[bool]:
    return reports.c.site_pk == site_pk
