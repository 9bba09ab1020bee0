"""Queries on stays, on the scans that may belong to one, and on the clocks of the devices that sent those."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, insert, select

from app.positioning.sender_clock import SenderClock
from app.storage.chunks import chunks
from app.storage.columns import now
from app.storage.database import upsert
from app.storage.tables import reports, sender_clocks, stay_candidates, stays
from hereabouts.wire.selections import Selection
from hereabouts.wire.stays import Stay, StayInfo

Fate = Literal["placed", "unconfirmed", "doubted", "elsewhere"]

# Longer than any stay, so that all of one can still be confirmed at its end.
_KEEP_CANDIDATES = timedelta(minutes=15)
# An empty stay waits this long for a device's queue.
_KEEP_EMPTY = timedelta(days=7)
_AS_STAY = [stays.c[name] for name in Stay.__struct_fields__]
_ITS_SCANS = (reports.c.site_pk == stays.c.site_pk) & (reports.c.batch == stays.c.id)


class Candidate(Struct, kw_only=True):
    """A scan that came near a stay, for as long as a confirmation or its sender's clock may change its fate."""

    report_id: str
    received: datetime
    claimed: datetime | None  # by the sender's clock: its own time, or else when it was sent
    has_own_time: bool
    silent_since: datetime | None = None  # it came in a burst after a silence that began then
    withheld: bytes | None = None  # the report itself, if that is stored only while it is placed
    stay: str | None = None
    fate: Fate = "elsewhere"


def put(connection: Connection, site_pk: int, changed: Iterable[Stay]) -> None:
    if rows := [asdict(stay) for stay in changed]:
        statement = upsert(connection, stays).values(site_pk=site_pk)
        new = {name: statement.excluded[name] for name in Stay.__struct_fields__}
        connection.execute(statement.on_conflict_do_update(index_elements=["site_pk", "id"], set_=new), rows)


def find(connection: Connection, site_pk: int, *conditions: ColumnElement[bool]) -> list[Stay]:
    """Oldest first."""
    query = select(*_AS_STAY).where(stays.c.site_pk == site_pk, *conditions).order_by(stays.c.start)
    return [Stay(**row) for row in connection.execute(query).mappings()]


def described(
    connection: Connection, site_pk: int, *conditions: ColumnElement[bool], limit: int = 1, offset: int = 0
) -> list[StayInfo]:
    """Newest first."""
    scans = select(func.count()).where(_ITS_SCANS).scalar_subquery().label("scans")
    query = select(*_AS_STAY, scans).where(stays.c.site_pk == site_pk, *conditions).order_by(stays.c.start.desc())
    rows, moment = connection.execute(query.limit(limit).offset(offset)).mappings().all(), now()
    return [StayInfo(**row, elapsed_s=(moment - row["start"]).total_seconds()) for row in rows]


def spans(connection: Connection, site_pk: int) -> dict[str, tuple[datetime, datetime]]:
    """From the start of each device's first stay to the end of its last."""
    query = select(stays.c.device, func.min(stays.c.start), func.max(stays.c.end)).where(stays.c.site_pk == site_pk)
    return {device: (start, end) for device, start, end in connection.execute(query.group_by(stays.c.device))}


def remove(connection: Connection, site_pk: int, gone: Collection[Stay]) -> None:
    """Their reports stay."""
    for ids in chunks([stay.id for stay in gone]):
        connection.execute(delete(stays).where(stays.c.site_pk == site_pk, stays.c.id.in_(ids)))
        connection.execute(
            delete(stay_candidates).where(stay_candidates.c.site_pk == site_pk, stay_candidates.c.stay.in_(ids))
        )


def remove_empty(connection: Connection, site_pk: int) -> None:
    old = stays.c.end < now() - _KEEP_EMPTY
    remove(connection, site_pk, find(connection, site_pk, old, ~exists().where(_ITS_SCANS)))


def forget(connection: Connection, site_pk: int, selection: Selection) -> None:
    """After the selected reports were deleted. A stay that is selected whole goes too, and places no late scan."""
    wanted = {name: value for name, value in asdict(selection).items() if value is not None}
    if wanted.keys() <= {"device", "key", "batch"}:
        whole = (stays.c["id" if name == "batch" else name] == value for name, value in wanted.items())
        remove(connection, site_pk, find(connection, site_pk, *whole))
    if wanted.keys() <= {"device", "key"}:
        for table in (stay_candidates, sender_clocks):
            of_sender = (table.c[name] == value for name, value in wanted.items())
            connection.execute(delete(table).where(table.c.site_pk == site_pk, *of_sender))
    each = stay_candidates.c
    stored = exists().where(
        reports.c.site_pk == site_pk, reports.c.id == each.report_id, reports.c.device == each.device
    )
    connection.execute(delete(stay_candidates).where(each.site_pk == site_pk, each.fate == "placed", ~stored))


def remove_expired(connection: Connection, site_pk: int) -> None:
    """The candidates whose device fell silent, and the clocks of devices that have no stay."""
    old = stay_candidates.c.received < now() - _KEEP_CANDIDATES
    connection.execute(delete(stay_candidates).where(stay_candidates.c.site_pk == site_pk, old))
    surveying = sender_clocks.c.device.in_(select(stays.c.device).where(stays.c.site_pk == site_pk))
    connection.execute(delete(sender_clocks).where(sender_clocks.c.site_pk == site_pk, ~surveying))


def keys_with_candidates(connection: Connection, site_pk: int, device: str) -> Sequence[str]:
    """The first to send one comes first."""
    each = stay_candidates.c
    query = select(each.key).where(each.site_pk == site_pk, each.device == device).group_by(each.key)
    return connection.scalars(query.order_by(func.min(each.received))).all()


class SenderRows:
    """The clock and the candidates of one device with one key."""

    def __init__(self, connection: Connection, site_pk: int, device: str, key_id: str) -> None:
        self._connection = connection
        self._sender = {"site_pk": site_pk, "device": device, "key": key_id}
        self._its_clock = [sender_clocks.c[name] == value for name, value in self._sender.items()]
        self._its_candidates = [stay_candidates.c[name] == value for name, value in self._sender.items()]

    def clock(self) -> SenderClock:
        return self._connection.scalar(select(sender_clocks.c.clock).where(*self._its_clock)) or SenderClock()

    def put_clock(self, clock: SenderClock) -> None:
        statement = upsert(self._connection, sender_clocks).values(clock=clock, **self._sender)
        self._connection.execute(
            statement.on_conflict_do_update(index_elements=list(self._sender), set_={"clock": clock})
        )

    def candidates(self, limit: int | None) -> list[Candidate]:
        """The latest to arrive."""
        columns = (stay_candidates.c[name] for name in Candidate.__struct_fields__)
        query = select(*columns).where(*self._its_candidates).order_by(stay_candidates.c.received.desc()).limit(limit)
        return [Candidate(**row) for row in self._connection.execute(query).mappings()]

    def replace_candidates(self, gone: Sequence[Candidate], new: Sequence[Candidate]) -> None:
        if gone:
            statement = delete(stay_candidates).where(
                *self._its_candidates, stay_candidates.c.report_id == bindparam("gone")
            )
            self._connection.execute(statement, [{"gone": each.report_id} for each in gone])
        if new:
            self._connection.execute(insert(stay_candidates), [asdict(each) | self._sender for each in new])
