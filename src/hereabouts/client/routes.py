"""One method for each route that programs use. It only describes the request, which either client then sends."""

from collections.abc import Sequence
from datetime import datetime
from types import NoneType
from urllib.parse import quote

from msgspec import Raw, to_builtins

from hereabouts.client.calls import Answer, Call, Caller, route
from hereabouts.wire.alerts import IssuedWebhook, NewWebhook, Webhook, WebhookDelivery
from hereabouts.wire.archives import Rebuilt
from hereabouts.wire.batches import Batch, NewBatch
from hereabouts.wire.cells import Cell
from hereabouts.wire.equipment import Equipment, EquipmentChange, EquipmentEdit, HeardRadio
from hereabouts.wire.geojson import FeatureCollection, MapImport, Replacing, Units
from hereabouts.wire.health import SiteHealth
from hereabouts.wire.imports import EarlierImports, ImportSummary
from hereabouts.wire.jobs import Acceptance, Consequences, Erasure, Job, JobKind, WalkReceipt
from hereabouts.wire.keys import IssuedKey, KeyInfo, NewKey
from hereabouts.wire.methods import MethodName
from hereabouts.wire.models import CalibrationRequest, ModelSummary
from hereabouts.wire.positions import DevicePosition, Event, Position
from hereabouts.wire.presence import HistoryPoint, Occupancy, OccupancySeries, Presence, Visit
from hereabouts.wire.receivers import Listening, NewListening, ReceiverInfo
from hereabouts.wire.records import TransmitterPlace
from hereabouts.wire.reports import Receipt, Report
from hereabouts.wire.scans import Scan
from hereabouts.wire.selections import Selection
from hereabouts.wire.sightings import Sighting, SightingReceipt
from hereabouts.wire.sites import Frame, NewSite, SiteChanges, SiteInfo, Zone, ZoneRename, ZoneShape
from hereabouts.wire.stays import Confirmation, NewStay, StayInfo
from hereabouts.wire.tags import NamedTag, NewTag, Tag, TagInfo
from hereabouts.wire.walks import PlacedWalk, Walk


class Routes(Caller):
    @route
    def locate(self, site: str, scan: Scan, top: int | None = None) -> Call[Position]:
        """Pass a `Query` to track a device, or to send several scans from one spot."""
        return Call(Position, "POST", _site(site, "locate"), scan, top=top)

    @route
    def locate_batch(self, site: str, scans: Sequence[Scan], top: int | None = None) -> Call[list[Position | None]]:
        return Call(list[Position | None], "POST", _site(site, "locate", "batch"), list(scans), top=top)

    @route
    def last_position(self, site: str, device: str) -> Call[DevicePosition]:
        return Call(DevicePosition, "GET", _site(site, "devices", device, "position"))

    @route
    def report(self, site: str, reports: Sequence[Report | Raw], batch: NewBatch | None = None) -> Call[Receipt]:
        """What is sent with one `NewBatch.of("import", source)` can be taken back together."""
        return _sending(Receipt, site, "reports", list(reports), batch)

    @route
    def send_walk(self, site: str, walk: Walk, batch: NewBatch | None = None) -> Call[WalkReceipt]:
        return _sending(WalkReceipt, site, "walks", walk, batch)

    @route
    def walk(self, site: str, walk_id: str, device: str | None = None) -> Call[PlacedWalk]:
        return Call(PlacedWalk, "GET", _site(site, "walks", walk_id), device=device)

    @route
    def own_key(self) -> Call[KeyInfo]:
        return Call(KeyInfo, "GET", "/v1/key")

    @route
    def create_site(self, site: NewSite) -> Call[SiteInfo]:
        return Call(SiteInfo, "POST", _admin("sites"), site)

    @route
    def sites(self) -> Call[list[SiteInfo]]:
        return Call(list[SiteInfo], "GET", _admin("sites"))

    @route
    def site(self, site: str) -> Call[SiteInfo]:
        return Call(SiteInfo, "GET", _admin("sites", site))

    @route
    def change_site(self, site: str, changes: SiteChanges) -> Call[SiteInfo]:
        return Call(SiteInfo, "PATCH", _admin("sites", site), changes)

    @route
    def preview_site_change(self, site: str, changes: SiteChanges) -> Call[Consequences]:
        return Call(Consequences, "PATCH", _admin("sites", site), changes, dry_run=True)

    @route
    def delete_site(self, site: str) -> Call[None]:
        return Call(NoneType, "DELETE", _admin("sites", site))

    @route
    def preview_site_deletion(self, site: str) -> Call[Erasure]:
        return Call(Erasure, "DELETE", _admin("sites", site), dry_run=True)

    @route
    def rebuild_site(self, site: str, archive: bytes) -> Call[Rebuilt]:
        """Makes a new site from what `archive` gave."""
        return Call(Rebuilt, "PUT", _admin("sites", site, "archive"), archive)

    @route
    def delete_floor(self, site: str, floor: int, contents: bool = False, dry_run: bool = False) -> Call[Erasure]:
        """One that holds more than a plan is refused without `contents`."""
        return Call(Erasure, "DELETE", _admin("sites", site, "floors", floor), contents=contents, dry_run=dry_run)

    @route
    def start_stay(self, site: str, stay: NewStay) -> Call[StayInfo]:
        return Call(StayInfo, "POST", _admin("sites", site, "stays"), stay)

    @route
    def confirm_stay(self, site: str, stay_id: str, stood_s: float, stop: bool = False) -> Call[StayInfo]:
        """The scans of its first `stood_s` seconds take its place."""
        return Call(StayInfo, "PATCH", _admin("sites", site, "stays", stay_id), Confirmation(stood_s, stop))

    @route
    def stays(self, site: str, limit: int | None = None, offset: int | None = None) -> Call[list[StayInfo]]:
        return Call(list[StayInfo], "GET", _admin("sites", site, "stays"), limit=limit, offset=offset)

    @route
    def discard_stay(self, site: str, stay_id: str, dry_run: bool = False) -> Call[Erasure]:
        return Call(Erasure, "DELETE", _admin("sites", site, "stays", stay_id), dry_run=dry_run)

    @route
    def zones(self, site: str) -> Call[list[Zone]]:
        return Call(list[Zone], "GET", _admin("sites", site, "zones"))

    @route
    def put_zone(self, site: str, name: str, shape: ZoneShape) -> Call[Zone]:
        return Call(Zone, "PUT", _admin("sites", site, "zones", name), shape)

    @route
    def preview_zone(self, site: str, name: str, shape: ZoneShape) -> Call[Consequences]:
        return Call(Consequences, "PUT", _admin("sites", site, "zones", name), shape, dry_run=True)

    @route
    def rename_zone(
        self, site: str, name: str, new_name: str, merge: bool = False, dry_run: bool = False
    ) -> Call[Consequences]:
        """With `merge`, into the zone that has the new name already."""
        wanted = ZoneRename(new_name, merge)
        return Call(Consequences, "PATCH", _admin("sites", site, "zones", name), wanted, dry_run=dry_run)

    @route
    def delete_zone(self, site: str, name: str) -> Call[None]:
        return Call(NoneType, "DELETE", _admin("sites", site, "zones", name))

    @route
    def preview_zone_deletion(self, site: str, name: str) -> Call[Consequences]:
        return Call(Consequences, "DELETE", _admin("sites", site, "zones", name), dry_run=True)

    @route
    def map(self, site: str, units: Units | None = None) -> Call[FeatureCollection]:
        """The floors, plans and zones as GeoJSON, for any key of the site."""
        return Call(FeatureCollection, "GET", _site(site, "map"), units=units)

    @route
    def import_map(
        self,
        site: str,
        file: bytes,
        *,
        floor: int | None = None,
        floor_from: str | None = None,
        name_from: Sequence[str] = (),
        skip: Sequence[str] = (),
        outline: bool = False,
        units: Units | None = None,
        encoding: str | None = None,
        replace: Replacing | None = None,
        dry_run: bool = False,
    ) -> Call[MapImport]:
        """Zones and floor outlines from GeoJSON, or from a zip archive of it."""
        reading = {"floor_from": floor_from, "name_from": name_from, "skip": skip, "units": units, "encoding": encoding}
        path = _admin("sites", site, "map")
        return Call(
            MapImport, "POST", path, file, floor=floor, outline=outline, replace=replace, dry_run=dry_run, **reading
        )

    @route
    def equipment(self, site: str) -> Call[list[Equipment]]:
        return Call(list[Equipment], "GET", _admin("sites", site, "equipment"))

    @route
    def replace_equipment(
        self, site: str, entries: Sequence[Equipment], dry_run: bool = False
    ) -> Call[EquipmentChange]:
        """The answer's job makes the model. A site that does not calibrate by itself has none."""
        return Call(EquipmentChange, "PUT", _admin("sites", site, "equipment"), list(entries), dry_run=dry_run)

    @route
    def edit_equipment(
        self, site: str, put: Sequence[Equipment] = (), remove: Sequence[str] = (), dry_run: bool = False
    ) -> Call[EquipmentChange]:
        """Adds or replaces some entries, and removes others by their ids. The rest stay."""
        edit = EquipmentEdit(put=list(put), remove=[remove] if isinstance(remove, str) else list(remove))
        return Call(EquipmentChange, "PATCH", _admin("sites", site, "equipment"), edit, dry_run=dry_run)

    @route
    def heard(self, site: str, within_s: float | None = None) -> Call[list[HeardRadio]]:
        """The radios in recent scans, the strongest first."""
        return Call(list[HeardRadio], "GET", _admin("sites", site, "transmitters", "heard"), within_s=within_s)

    @route
    def transmitter_places(self, site: str) -> Call[list[TransmitterPlace]]:
        return Call(list[TransmitterPlace], "GET", _admin("sites", site, "transmitters", "places"))

    @route
    def send_sightings(self, site: str, sightings: Sequence[Sighting]) -> Call[SightingReceipt]:
        return Call(SightingReceipt, "POST", _site(site, "sightings"), list(sightings))

    @route
    def tags(self, site: str) -> Call[list[TagInfo]]:
        return Call(list[TagInfo], "GET", _admin("sites", site, "tags"))

    @route
    def tag(self, site: str, device: str) -> Call[TagInfo]:
        return Call(TagInfo, "GET", _admin("sites", site, "tags", device))

    @route
    def put_tag(self, site: str, device: str, tag: NewTag) -> Call[Tag]:
        """Enrols it, or replaces its settings. Its key stays unless `tag` has another, or `forget_irk`."""
        return Call(Tag, "PUT", _admin("sites", site, "tags", device), tag)

    @route
    def put_tags(self, site: str, tags: Sequence[NamedTag]) -> Call[list[Tag]]:
        return Call(list[Tag], "POST", _admin("sites", site, "tags"), list(tags))

    @route
    def erase_tag(self, site: str, device: str, keep_reports: bool = False, dry_run: bool = False) -> Call[Erasure]:
        return Call(
            Erasure, "DELETE", _admin("sites", site, "tags", device), keep_reports=keep_reports, dry_run=dry_run
        )

    @route
    def receivers(self, site: str) -> Call[list[ReceiverInfo]]:
        return Call(list[ReceiverInfo], "GET", _admin("sites", site, "receivers"))

    @route
    def start_listening(self, site: str, receiver: str) -> Call[Listening]:
        """For a minute, `listening` gives the loudest addresses at the receiver."""
        return Call(Listening, "POST", _admin("sites", site, "listening"), NewListening(receiver))

    @route
    def listening(self, site: str) -> Call[Listening]:
        return Call(Listening, "GET", _admin("sites", site, "listening"))

    @route
    def stop_listening(self, site: str) -> Call[None]:
        return Call(NoneType, "DELETE", _admin("sites", site, "listening"))

    @route
    def presence(self, site: str, zone: str | None = None) -> Call[list[Presence]]:
        """Where each device is, or was last. With a `zone`, who is in it."""
        return Call(list[Presence], "GET", _site(site, "presence"), zone=zone)

    @route
    def history(
        self, site: str, device: str, since: datetime | None = None, until: datetime | None = None
    ) -> Call[list[HistoryPoint]]:
        """By default, of the last day."""
        return Call(
            list[HistoryPoint], "GET", _admin("sites", site, "devices", device, "history"), **_span(since, until)
        )

    @route
    def visits(
        self,
        site: str,
        since: datetime | None = None,
        until: datetime | None = None,
        device: str | None = None,
        zone: str | None = None,
    ) -> Call[list[Visit]]:
        """With `since` equal to `until`, who was where at that moment."""
        return Call(
            list[Visit], "GET", _admin("sites", site, "visits"), device=device, zone=zone, **_span(since, until)
        )

    @route
    def occupancy(self, site: str) -> Call[Occupancy]:
        return Call(Occupancy, "GET", _admin("sites", site, "occupancy"))

    @route
    def occupancy_series(
        self,
        site: str,
        since: datetime | None = None,
        until: datetime | None = None,
        step_s: int | None = None,
        zone: str | None = None,
    ) -> Call[OccupancySeries]:
        path = _admin("sites", site, "occupancy", "series")
        return Call(OccupancySeries, "GET", path, step_s=step_s, zone=zone, **_span(since, until))

    @route
    def create_webhook(self, site: str, webhook: NewWebhook) -> Call[IssuedWebhook]:
        return Call(IssuedWebhook, "POST", _admin("sites", site, "webhooks"), webhook)

    @route
    def webhooks(self, site: str) -> Call[list[Webhook]]:
        return Call(list[Webhook], "GET", _admin("sites", site, "webhooks"))

    @route
    def change_webhook(self, site: str, webhook_id: int, webhook: NewWebhook) -> Call[Webhook]:
        return Call(Webhook, "PUT", _admin("sites", site, "webhooks", webhook_id), webhook)

    @route
    def delete_webhook(self, site: str, webhook_id: int) -> Call[None]:
        return Call(NoneType, "DELETE", _admin("sites", site, "webhooks", webhook_id))

    @route
    def try_webhook(self, site: str, webhook_id: int) -> Call[WebhookDelivery]:
        return Call(WebhookDelivery, "POST", _admin("sites", site, "webhooks", webhook_id, "test"))

    @route
    def deliveries(self, site: str, webhook_id: int) -> Call[list[WebhookDelivery]]:
        return Call(list[WebhookDelivery], "GET", _admin("sites", site, "webhooks", webhook_id, "deliveries"))

    @route
    def put_plan(self, site: str, floor: int, picture: bytes, width_m: float, x: float = 0, y: float = 0) -> Call[None]:
        return Call(NoneType, "PUT", _admin("sites", site, "floors", floor, "plan"), picture, width_m=width_m, x=x, y=y)

    @route
    def create_key(self, key: NewKey) -> Call[IssuedKey]:
        return Call(IssuedKey, "POST", _admin("keys"), key)

    @route
    def list_keys(self) -> Call[list[KeyInfo]]:
        return Call(list[KeyInfo], "GET", _admin("keys"))

    @route
    def revoke_key(self, key_id: str) -> Call[None]:
        return Call(NoneType, "DELETE", _admin("keys", key_id))

    @route
    def calibrate(self, site: str, method: MethodName = "auto", unless_busy: bool = False) -> Call[Job]:
        path = _admin("sites", site, "calibrations")
        return Call(Job, "POST", path, CalibrationRequest(method), unless_busy=unless_busy)

    @route
    def job(self, job_id: int) -> Call[Job]:
        return Call(Job, "GET", _admin("jobs", job_id))

    @route
    def jobs(self, site: str, kind: JobKind | None = None) -> Call[list[Job]]:
        """The latest, newest first."""
        return Call(list[Job], "GET", _admin("sites", site, "jobs"), kind=kind)

    @route
    def cancel(self, job_id: int) -> Call[Job]:
        return Call(Job, "POST", _admin("jobs", job_id, "cancel"))

    @route
    def models(self, site: str) -> Call[list[ModelSummary]]:
        return Call(list[ModelSummary], "GET", _admin("sites", site, "models"))

    @route
    def activate(self, site: str, version: int) -> Call[ModelSummary]:
        return Call(ModelSummary, "POST", _admin("sites", site, "models", version, "activate"))

    @route
    def health(self, site: str) -> Call[SiteHealth]:
        return Call(SiteHealth, "GET", _admin("sites", site, "health"))

    @route
    def cells(self, site: str) -> Call[list[Cell]]:
        return Call(list[Cell], "GET", _admin("sites", site, "cells"))

    @route
    def erase_device(self, site: str, device: str, dry_run: bool = False) -> Call[Erasure]:
        return Call(Erasure, "DELETE", _admin("sites", site, "devices", device), dry_run=dry_run)

    @route
    def batches(self, site: str, limit: int | None = None, offset: int | None = None) -> Call[list[Batch]]:
        """The latest imports and survey stays, newest first."""
        return Call(list[Batch], "GET", _admin("sites", site, "batches"), limit=limit, offset=offset)

    @route
    def earlier_imports(self, site: str, first_scans: Sequence[Report | Raw]) -> Call[EarlierImports]:
        """The imports that hold these scans, at whatever times and places. A reporter learns only of its own."""
        return Call(EarlierImports, "POST", _site(site, "batches", "earlier"), list(first_scans))

    @route
    def import_file(
        self, site: str, content: bytes, name: str, replaces: Sequence[str] = (), partial: bool = False
    ) -> Call[ImportSummary]:
        """It takes the place of the batches that it `replaces` in one step, or changes nothing."""
        path = _admin("sites", site, "imports")
        return Call(ImportSummary, "POST", path, content, name=name, replaces=list(replaces), partial=partial)

    @route
    def preview_import(
        self, site: str, content: bytes, name: str, replaces: Sequence[str] = (), partial: bool = False
    ) -> Call[Consequences]:
        query = {"name": name, "replaces": list(replaces), "partial": partial}
        return Call(Consequences, "POST", _admin("sites", site, "imports"), content, dry_run=True, **query)

    @route
    def delete_reports(self, site: str, selection: Selection, dry_run: bool = False) -> Call[Erasure]:
        """Once the answer's job has succeeded, no model holds them."""
        return Call(Erasure, "DELETE", _admin("sites", site, "reports"), dry_run=dry_run, **to_builtins(selection))

    @route
    def accept_reports(self, site: str, selection: Selection) -> Call[Acceptance]:
        """Those of them that are held back. The answer's job learns from them."""
        return Call(Acceptance, "POST", _admin("sites", site, "reports", "accept"), **to_builtins(selection))

    @route
    def adopt_frame(self, site: str, frame: Frame) -> Call[None]:
        return Call(NoneType, "POST", _admin("sites", site, "frame"), frame)

    @route
    def preview_frame(self, site: str, frame: Frame) -> Call[Consequences]:
        return Call(Consequences, "POST", _admin("sites", site, "frame"), frame, dry_run=True)


def export_of(site: str) -> Call[None]:
    return Call(NoneType, "GET", _admin("sites", site, "export"))


def archive_of(site: str) -> Call[None]:
    return Call(NoneType, "GET", _admin("sites", site, "archive"))


def events_of(site: str) -> Call[Event]:
    return Call(Event, "GET", _admin("sites", site, "events"))


def own_events_of(site: str, device: str | None) -> Call[Event]:
    return Call(Event, "GET", _site(site, "events"), device=device)


def _sending(receipt: type[Answer], site: str, what: str, body: object, batch: NewBatch | None) -> Call[Answer]:
    if batch is None:
        return Call(receipt, "POST", _site(site, what), body)
    return Call(receipt, "POST", _site(site, "batches", batch.id, what), body, source=batch.source)


def _span(since: datetime | None, until: datetime | None) -> dict[str, str | None]:
    return {"since": to_builtins(since), "until": to_builtins(until)}


def _site(*parts: object) -> str:
    return _path("sites", *parts)


def _admin(*parts: object) -> str:
    return _path("admin", *parts)


def _path(*parts: object) -> str:
    # A device named ".." must not climb to the route above it.
    return "/v1/" + "/".join(quote(str(part), safe="").replace(".", "%2E") for part in parts)
