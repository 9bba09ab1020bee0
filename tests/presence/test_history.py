import csv
import io
import random
from contextlib import closing

import msgspec
import numpy as np
import pytest
import shapely
from sqlalchemy import func, select

from app.services.copies.backup import back_up, restore
from app.services.presence import history, history_files, keeping
from app.storage.database import Database
from app.storage.presence_tables import trails, visits
from hereabouts import GeoOrigin, TooLargeError
from tests.presence.ward import HOUR, Ward, note, seconds

DAY = 24 * HOUR


def stored_rows(ward):
    with ward.database.read() as connection:
        return [connection.scalar(select(func.count()).where(each.c.site_pk == ward.pk)) for each in (trails, visits)]


def walk(since, count, zone="Ward", device="phone", **more):
    return [note(device, since + step, zone, x=float(step), **more) for step in range(count)]


def test_a_track_has_the_zones_of_its_visits_and_no_line_through_an_absence(database):
    ward = Ward(database, keep_history_days=7, away_after_s=60)
    ward.write(*walk(0, 40), *(note("phone", at, "Lobby", x=float(at)) for at in range(40, 50)))
    ward.sweep(200)
    ward.write(*walk(300, 5, None, floor=2))
    track = ward.track("phone")
    assert [seconds(each.time) for each in track] == [*range(50), *range(300, 305)]
    assert [(each.zone, each.floor) for each in track] == [("Ward", 0)] * 40 + [("Lobby", 0)] * 10 + [(None, 2)] * 5
    assert [each.x for each in track] == pytest.approx([*range(50), *range(5)], abs=0.05)
    assert [number for number, each in enumerate(track) if each.resumes] == [0, 50]
    assert ward.visits() == [("phone", "Ward", 0, 40), ("phone", "Lobby", 40, 49)]


def test_a_device_that_stands_still_leaves_few_points_and_is_found_at_any_time(database):
    ward, rng = Ward(database, keep_history_days=7), random.Random(0)
    ward.write(*(note("pump", at, "Store", x=5 + rng.gauss(0, 0.1), y=2.0) for at in range(2 * HOUR)))
    assert len(ward.track("pump")) < 30
    assert [(seconds(each.time), round(each.x), each.zone) for each in ward.track("pump", 100, 160)] == [
        (100, 5, "Store"),
        (160, 5, "Store"),
    ]


def test_a_zone_that_is_only_a_name_has_a_track_without_coordinates(database):
    ward = Ward(database, keep_history_days=7)
    ward.write(*(note("phone", at, "Ward" if at < 30 else "Store", x=None, y=None, floor=None) for at in range(60)))
    assert {(each.x, each.floor, each.accuracy_m, each.zone) for each in ward.track("phone")} == {
        (None, None, None, "Ward"),
        (None, None, None, "Store"),
    }
    features = history_files.track_features(ward.site, "phone", ward.track("phone")).features
    assert [(each.geometry, each.properties["zone"]) for each in features] == [(None, "Ward"), (None, "Store")]


def test_who_was_in_a_zone_at_any_time_is_found_among_visits_of_every_length(database):
    ward, rng = Ward(database, keep_history_days=400, keep_occupancy_days=0, away_after_s=DAY), random.Random(0)
    spans = {f"tag-{n}": (-round(10 ** rng.uniform(0, 6.9)), round(10 ** rng.uniform(0, 6.9))) for n in range(20)}
    spans = {device: (start, min(start + length, 0)) for device, (start, length) in spans.items()}
    for device, (start, until) in spans.items():
        ward.write(*(note(device, at, "Ward") for at in range(start, until, DAY)), note(device, until, "Lobby"))
    for at in [-round(10 ** rng.uniform(0, 6.9)) for _ in range(10)] + [*spans["tag-0"]]:
        expected = {(device, "Ward", *span) for device, span in spans.items() if span[0] <= at <= span[1]}
        assert set(ward.visits(at, at, zone="ward")) == expected
    assert ward.visits(1, 1, device="tag-3") == [("tag-3", "Lobby", spans["tag-3"][1], None)]


def test_history_ages_out_by_the_setting_and_goes_when_it_is_switched_off(database, monkeypatch):
    monkeypatch.setattr(keeping, "_ROWS_IN_A_LOT", 1)
    monkeypatch.setattr(keeping, "_PAUSE_S", 0)
    ward = Ward(database, keep_history_days=30)
    ward.write(*walk(-10 * DAY, 40), *walk(-9 * DAY, 40), *walk(0, 40), note("phone", 40, "Lobby", x=40.0))
    assert (len(ward.track("phone", -30 * DAY)), stored_rows(ward)) == (121, [5, 3])
    assert ward.change(dry_run=True, keep_history_days=20).warnings == []
    assert "more than 5 days ago is deleted" in ward.change(dry_run=True, keep_history_days=5).warnings[0]
    ward.change(keep_history_days=5)
    assert (len(ward.track("phone", -30 * DAY)), len(ward.visits(-30 * DAY))) == (41, 2)
    keeping.remove_expired(database, ward.pk)
    assert stored_rows(ward) == [1, 1]
    ward.change(keep_history_days=0)
    keeping.remove_expired(database, ward.pk)
    ward.sweep(41)
    assert (stored_rows(ward), ward.records()["phone"].trail.marks, ward.records()["phone"].position.x) == (
        [0, 0],
        [],
        None,
    )


def test_a_track_that_is_too_long_is_refused(database, monkeypatch):
    monkeypatch.setattr(history, "MAX_POINTS", 64)
    ward = Ward(database, keep_history_days=7)
    ward.write(*walk(0, 100))
    with pytest.raises(TooLargeError, match="ask for less time"):
        ward.track("phone")


def test_exports_keep_names_as_text_and_give_longitude_before_latitude(database):
    name, origin = '=HYPERLINK("x"),Küche', GeoOrigin(48.0, 11.0)
    ward = Ward(database, keep_history_days=7, origin=origin)
    ward.write(*walk(0, 10, "-1+1", name, y=-2.0), note(name, 10, None, x=10.0, y=-2.0))
    track = ward.track(name)
    rows = list(csv.DictReader(io.StringIO(history_files.track_table(ward.site, name, track).decode("utf-8-sig"))))
    assert (rows[0]["device"], rows[0]["zone"], rows[0]["y"], len(rows)) == (f"'{name}", "'-1+1", "-2.0", 11)
    assert (float(rows[0]["lat"]), float(rows[0]["lon"])) == pytest.approx((48 - 2 / 111_190, 11), abs=1e-6)
    line, point = msgspec.to_builtins(history_files.track_features(ward.site, name, track))["features"]
    assert (line["properties"]["device"], len(line["properties"]["times"]), point["geometry"]["type"]) == (
        name,
        10,
        "Point",
    )
    assert np.array(shapely.geometry.shape(line["geometry"]).bounds) == pytest.approx([11, 48, 11, 48], abs=2e-4)


@pytest.mark.parametrize(("database", "settings"), [("sqlite", "postgres")], indirect=True)
def test_a_backup_carries_presence_history_counts_and_alerts_into_postgres(database, settings, tmp_path):
    ward = Ward(database, keep_history_days=7)
    hook = ward.subscribe("enter", "leave")
    ward.write(*walk(0, 40), *walk(40, 5, "Lobby"), *walk(0, 5, device="erased"))
    ward.erase("erased")
    back_up(database, tmp_path / "backup", lambda _: None)

    def answers():
        return ward.records(), ward.track("phone"), ward.visits(), ward.series(0, HOUR), ward.alerts(hook)

    before = answers()
    with closing(Database.of(settings)) as ward.database:
        restore(tmp_path / "backup", ward.database, lambda _: None)
        assert answers() == before
        assert ward.write(*walk(45, 40, "Store"), *walk(5, 1, device="erased")) == [
            ("leave", "Lobby"),
            ("enter", "Store"),
        ]
        assert (len(ward.track("phone")), len(ward.alerts(hook)), ward.subscribe("away") > hook) == (85, 5, True)
