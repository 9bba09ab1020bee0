"""What a site knows of the transmitters around it: which are heard, and where they hang."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from app.positioning.equipment.radios import Siblings, radio_of, same_radio, with_siblings
from app.services.runtime.live.devices import DeviceState
from app.services.site import Site
from app.storage import models, reports
from app.storage.columns import now
from app.storage.database import Database
from app.storage.scan_blobs import StoredScan, unpack_scan
from hereabouts.wire.equipment import HeardRadio
from hereabouts.wire.levels import is_measured
from hereabouts.wire.records import Record, TransmitterPlace
from hereabouts.wire.scans import Scan

_RECENT_REPORTS = 1_000
# The reports of a site with CSI are large, and fewer of them are read.
_RECENT_BYTES = 32 * 2**20
_SILENCE_DBM = -1_000.0
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


@dataclass(slots=True)
class _Address:
    address: str
    is_wifi: bool = False
    scans: set[int] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    levels: list[float] = field(default_factory=list)
    ranges: list[float] = field(default_factory=list)

    @property
    def rank(self) -> tuple[float, float, str]:
        return -max(self.levels, default=_SILENCE_DBM), min(self.ranges, default=0), self.address


def heard(database: Database, site: Site, tracked: Sequence[DeviceState], within_s: float | None) -> list[HeardRadio]:
    """In the newest reports and each tracked device's last scan, the strongest radio first."""
    since = now() - timedelta(seconds=within_s) if within_s else _LONG_AGO
    scans: list[tuple[datetime, Scan | StoredScan]] = [
        (state.seen, scan) for state in tracked if (scan := state.last_scan) and state.seen >= since
    ]
    with database.read() as connection:
        scans += _recent_scans(connection, site, since)
    listed = {entry.id: site.geometry.place_of(entry) for entry in site.geometry.equipment}
    siblings = Siblings(whole := with_siblings(listed))
    scattered = set(map(radio_of, listed)) - set(map(radio_of, whole))

    def has_siblings(each: _Address) -> bool:
        """Beacons are numbered in a row, and so are access points whose series is listed in several places."""
        return each.is_wifi and radio_of(each.address) not in scattered

    def described(radio: list[_Address]) -> HeardRadio:
        addresses, numbers = [each.address for each in radio], set[int]().union(*(each.scans for each in radio))
        sibling = siblings.of(addresses[0]) if radio[0].is_wifi else None
        return HeardRadio(
            addresses=addresses,
            names=sorted(set[str]().union(*(each.names for each in radio))),
            rssi=max(radio[0].levels, default=None),
            distance_m=min((distance for each in radio for distance in each.ranges), default=None),
            scans=len(numbers),
            last_heard=max(scans[number][0] for number in numbers),
            listed=next((name for name in addresses if name in listed), sibling),
        )

    return [described(radio) for radio in _by_radio(_addresses([scan for _, scan in scans]), has_siblings)]


def places(database: Database, site: Site) -> list[TransmitterPlace]:
    """The equipment where it is listed now, and what the active model adds to that."""
    with database.read() as connection:
        active = models.get(connection, site.pk, site.active_version)
    found = []
    for entry in site.geometry.equipment:
        x, y, floor, _, zone = site.geometry.place_of(entry)
        found.append(
            TransmitterPlace(id=entry.id, how="listed", x=x, y=y, floor=None if x is None else floor, zone=zone)
        )
    return found + (model_places(site, models.record_of(active)) if active else [])


def model_places(site: Site, record: Record) -> list[TransmitterPlace]:
    """What the model found out by itself, without what later edits of the list have overtaken."""
    listed = {entry.id for entry in site.geometry.equipment}

    def holds(place: TransmitterPlace) -> bool:
        if place.how == "misplaced":
            return (place.of or place.id) in listed
        return place.how != "listed" and place.id not in listed and (place.how == "inferred" or place.of in listed)

    return list(filter(holds, record.equipment))


def _recent_scans(connection: Connection, site: Site, since: datetime) -> Iterator[tuple[datetime, StoredScan]]:
    size = 0
    for row in reports.newest_scans(connection, site.pk, _RECENT_REPORTS):
        if row.received < since or (size := size + len(row.scan)) > _RECENT_BYTES:
            return
        if row.time >= since:
            yield row.time, unpack_scan(row.scan)


def _addresses(scans: Sequence[Scan | StoredScan]) -> list[_Address]:
    found: dict[str, _Address] = {}

    def noted(address: str, number: int) -> _Address:
        each = found.get(address) or found.setdefault(address, _Address(address))
        each.scans.add(number)
        return each

    for number, scan in enumerate(scans):
        for reading in scan.wifi:
            if is_measured(reading.rssi):
                (each := noted(reading.bssid, number)).levels.append(reading.rssi)
                each.is_wifi = True
                if reading.ssid:
                    each.names.add(reading.ssid)
        for beacon in scan.ble:
            if is_measured(beacon.rssi):
                noted(beacon.id, number).levels.append(beacon.rssi)
        for ranged in scan.ranges:
            noted(ranged.id, number).ranges.append(ranged.distance_m)
        for channel in scan.csi if isinstance(scan, StoredScan) else ():
            noted(channel.transmitter, number).levels.extend(filter(is_measured, channel.rssi or ()))
    return sorted(found.values(), key=lambda each: each.rank)


def _by_radio(addresses: list[_Address], has_siblings: Callable[[_Address], bool]) -> list[list[_Address]]:
    """Keeps their order, within each radio and among the radios' first."""
    radios: list[list[_Address]] = []
    related: defaultdict[str, list[list[_Address]]] = defaultdict(list)
    for each in addresses:
        candidates = related[radio_of(each.address)] if has_siblings(each) else []
        if radio := next((radio for radio in candidates if same_radio(radio[0].address, each.address)), None):
            radio.append(each)
        else:
            radios.append([each])
            candidates.append(radios[-1])
    return radios
