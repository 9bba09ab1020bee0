"""Who is where, and the events that say so."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.services.intake.senders import RECEIVERS
from app.services.maps import zones
from app.services.presence import keeping, ledger, roll
from app.services.sighting import tags
from app.storage import occupants, presence
from hereabouts import Location
from hereabouts.wire.sites import ZoneRename
from tests.presence.ward import HOUR, START, ZONES, Ward, note

BACK, AWAY = ("back", None), ("away", None)


def test_a_silent_device_leaves_its_zone_and_goes_away_once(database):
    ward = Ward(database, away_after_s=60)
    assert ward.see("phone", 0, "Ward") == [BACK, ("enter", "Ward")]
    assert ward.see("phone", 10, "Ward") == []
    assert ward.see("phone", 20, "Lobby") == [("leave", "Ward"), ("enter", "Lobby")]
    assert ward.sweep(79) == []
    assert ward.sweep(80) == [("leave", "Lobby"), AWAY]
    assert ward.sweep(500) == []
    assert ward.see("phone", 600, "Lobby") == [BACK, ("enter", "Lobby")]


@pytest.mark.parametrize(
    ("device", "every_s", "patience_s"), [("tag", 1, 30), ("tag", 40, 120), ("phone", 5, 150), ("phone", 300, 900)]
)
def test_by_default_a_devices_own_pace_decides(database, device, every_s, patience_s):
    ward = Ward(database)
    ward.enrol("tag")
    for scan in range(10):
        ward.sweep(scan * every_s)
        assert ward.see(device, scan * every_s, None) == [BACK] * (scan == 0)
    assert ward.sweep(9 * every_s + patience_s - 1) == []
    assert ward.sweep(9 * every_s + patience_s) == [AWAY]


def test_a_changed_patience_holds_for_a_device_that_is_silent_already(database):
    ward = Ward(database, away_after_s=HOUR)
    ward.enrol("pump", away_after_s=5_000)
    ward.see("phone", 0, None), ward.see("pump", 0, None)
    ward.change(away_after_s=100)
    assert ward.sweep(99) == []
    assert ward.sweep(100) == [AWAY]
    assert ward.sweep(4_999) == []
    assert ward.sweep(5_000) == [AWAY]


def test_silence_while_the_service_was_down_counts_for_nothing(database):
    ward = Ward(database, away_after_s=60)
    ward.see("stays", 0, "Ward"), ward.see("goes", 0, "Ward")
    assert ward.sweep(500, listening_s=59) == []
    assert ward.see("stays", 500, "Ward") == []
    assert ward.sweep(501, listening_s=60) == [("leave", "Ward"), AWAY]


def test_a_tags_last_position_lasts_and_a_phone_leaves_no_coordinates_and_is_forgotten(database):
    ward = Ward(database)
    ward.enrol("pump")
    ward.see("phone", 0, "Ward", x=3.0), ward.see("pump", 0, "Store", x=7.0)
    assert (ward.records()["phone"].position.x, ward.records()["phone"].trail.marks) == (None, [])
    ward.sweep(HOUR - 1)
    assert ward.records().keys() == {"phone", "pump"}
    ward.sweep(1e8)
    [(name, pump)] = ward.records().items()
    assert (name, pump.away, pump.position.x, pump.position.zone, pump.seen_s) == ("pump", True, 7, "Store", START)


def test_an_older_position_from_a_slower_process_changes_nothing(database):
    ward = Ward(database)
    ward.see("phone", 5, "Ward")
    assert ward.see("phone", 4, "Lobby") == []
    assert ward.now().zones == {"Ward": 1, "Lobby": 0, "Store": 0}


def test_a_key_that_takes_over_a_name_counts_once_and_each_key_hears_its_own_leave(database):
    ward = Ward(database)
    ward.see("phone", 0, "Ward", key="first"), ward.see("phone@second", 1, "Lobby", key="second")
    ward.events.clear()
    ward.see("phone", 2, "Lobby", key="second")
    assert [(each.key_id, each.event.kind, each.event.zone) for each in ward.events] == [
        *[("first", "leave", "Ward"), ("first", *AWAY), ("second", "leave", "Lobby"), ("second", *AWAY)],
        *[("second", *BACK), ("second", "enter", "Lobby")],
    ]
    assert ward.now().site == 1


def test_a_phone_whose_name_a_tag_takes_counts_once_and_leaves_before_it_enters_again(database):
    ward = Ward(database)
    ward.see("pump", 0, "Ward")
    ward.enrol("pump")
    assert ward.see("pump@key", 1, "Ward") == [("leave", "Ward"), AWAY, BACK, ("enter", "Ward")]
    assert ward.now().site == 1


def test_a_record_from_a_host_whose_clock_was_far_ahead_does_not_freeze_its_device(database):
    ward = Ward(database, away_after_s=60)
    ward.see("phone", 1e8, "Ward")
    assert ward.see("phone", 0, "Lobby") == [("leave", "Ward"), ("enter", "Lobby")]
    assert ward.sweep(60) == [("leave", "Lobby"), AWAY]


def test_an_erasure_that_a_crash_cut_short_is_finished(database):
    ward = Ward(database, keep_history_days=7)
    ward.enrol("pump"), ward.enrol("bed")
    ward.see("pump", 0, "Ward"), ward.see("bed", 0, "Ward"), ward.see("phone", 0, "Ward")
    ward.sweep(HOUR)
    tags.unenrol(database, ward.site, "pump")
    keeping.remove_expired(database, ward.pk)
    assert ward.records().keys() == {each[0] for each in ward.visits()} == {"bed", "phone"}


def test_of_very_many_that_are_away_the_latest_and_every_tag_are_listed(database, monkeypatch):
    monkeypatch.setattr(roll, "MAX_LISTED_AWAY", 2)
    ward = Ward(database, keep_history_days=7, away_after_s=60)
    ward.enrol("pump")
    ward.see("pump", 0, None), ward.write(*(note(f"phone-{at}", at, None) for at in (1, 2, 3, 4, 500)))
    ward.sweep(500)
    assert ward.records().keys() == {"pump", "phone-3", "phone-4", "phone-500"}
    with database.read() as connection:
        assert occupants.departed(connection, ward.pk, most=2).keys() == {"pump", "phone-3", "phone-4"}


def test_those_that_are_to_be_forgotten_delay_no_away(database):
    ward = Ward(database, keep_history_days=7, away_after_s=60)
    ward.write(*(note(f"phone-{number}", -900, None) for number in range(3)))
    ward.sweep(-800)
    ward.change(keep_history_days=1)
    ward.see("the first due", -1e6, None)
    with database.read() as connection:
        assert (ward.pk, "the first due") in presence.overdue(connection, START, 1e9, most=3)


def test_an_erasure_takes_all_of_a_device_and_what_was_under_way_does_not_bring_it_back(database):
    ward = Ward(database, keep_history_days=7)
    hook = ward.subscribe("enter", "leave")
    for device, key in (("phone", "key"), ("phone@other", "other"), ("bystander", "key")):
        ward.write(*(note(device, at, ZONES[at // 40], x=2.0 * at, key=key) for at in range(100)))
    assert Counter(ward.erase("phone")) == {("leave", "Store"): 2, ("erased", None): 2}
    assert ward.write(note("phone", 100, "Ward"), note("phone@other", 100, "Ward", key="other")) == []
    assert ward.track("phone") == ward.track("phone@other") == []
    assert len(ward.track("bystander")) == 100
    assert {
        *ward.records(),
        *(each[0] for each in ward.visits()),
        *(each.data.device for each in ward.alerts(hook)),
    } == {"bystander"}
    assert ward.now().site == 1
    assert ward.see("phone", time.time() + 1 - START, None) == [BACK]


def test_an_erasure_takes_the_waiting_alerts_of_a_namesake_that_has_been_forgotten(database):
    ward = Ward(database)
    hook = ward.subscribe("back")
    ward.see("phone@other", 0, None, key="other"), ward.see("bystander", 0, None)
    ward.sweep(2 * HOUR)
    ward.erase("phone")
    assert (ward.records(), [each.data.device for each in ward.alerts(hook)]) == ({}, ["bystander"])


def test_a_position_of_a_tag_that_is_no_longer_enrolled_is_dropped(database):
    ward = Ward(database)
    assert ward.write(note("pump", 0, "Ward", key=RECEIVERS, tag_pk=10**9)) == []


def test_a_renamed_zone_takes_its_visits_counts_and_webhooks_along(database):
    ward = Ward(database, keep_history_days=7)
    hook = ward.subscribe("enter", "leave", zones=["ward"])
    ward.write(note("phone", 0, "Ward"), note("phone", 60, "Lobby"), note("phone", 90, "Ward"))
    zones.rename(database, ward.site, "Ward", ZoneRename("Lobby", merge=True), dry_run=False)
    assert ward.see("phone", 95, "Ward") == []
    assert ward.now().zones == {"Lobby": 1, "Store": 0}
    assert ward.see("phone", 100, "Lobby") == [("leave", "Ward"), ("enter", "Lobby")]
    assert ward.visits() == [("phone", "Lobby", 0, 60), ("phone", "Lobby", 60, 90), ("phone", "Lobby", 90, None)]
    assert {name: each.visits for name, each in ward.series(0, HOUR).zones.items()} == {"Lobby": [3]}
    assert [(each.type, each.data.zone) for each in ward.alerts(hook)][2:] == [
        ("enter", "Ward"),
        ("leave", "Ward"),
        ("enter", "Lobby"),
    ]


def test_a_tag_that_always_lies_in_one_place_is_no_occupant_but_is_missed(database):
    ward = Ward(database, away_after_s=60)
    ward.enrol("reference", location=Location(zone="Ward"))
    ward.see("reference", 0, "Ward"), ward.see("reference", 30, "Ward")
    assert (ward.now().site, ward.series(0, HOUR).site.mean) == (0, [0])
    assert ward.sweep(90) == [("leave", "Ward"), AWAY]


def test_a_tag_that_gets_or_loses_a_fixed_place_ends_or_begins_its_visit(database):
    ward = Ward(database)
    for at, location, count in [
        (0, Location(zone="Ward"), 0),
        (100, None, 1),
        (160, None, 1),
        (170, Location(zone="Ward"), 0),
    ]:
        ward.enrol("pump", location=location)
        ward.see("pump", at, "Ward")
        assert ward.now().site == count
    ward.sweep(HOUR)
    counts = ward.series(0, HOUR).zones["Ward"]
    assert (counts.visits, counts.dwell_s) == ([1], [60])


def test_one_key_cannot_crowd_out_the_others(database, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_PRESENT_FOR_A_KEY", 3)
    ward = Ward(database)
    ward.write(*(note(f"made-up-{number}", 0, None) for number in range(5)))
    ward.write(note("one-more", 1, None), note("phone", 1, None, key="other"))
    assert ward.records().keys() == {"made-up-0", "made-up-1", "made-up-2", "phone"}


def test_enters_and_leaves_pair_up_and_add_up_to_the_counts_whatever_several_writers_do(database):
    ward, rng = Ward(database, away_after_s=10, keep_history_days=7), random.Random(0)
    hook = ward.subscribe("enter", "leave", "away", "back")

    def lot(at):
        return [
            note(f"phone-{rng.randrange(5)}", at + rng.uniform(0, 30), rng.choice([*ZONES, None])) for _ in range(3)
        ]

    with ThreadPoolExecutor(3) as pool:
        for at in range(0, 400, 20):
            work = [pool.submit(ward.write, *lot(at)), pool.submit(ward.write, *lot(at)), pool.submit(ward.sweep, at)]
            assert all(each.result() is not None for each in work)
    here, inside, alerts = set(), {}, ward.alerts(hook)
    for alert in alerts:
        device, zone = alert.data.device, alert.data.zone
        assert (device in here) == (alert.type != "back")
        assert inside.pop(device, None) == (zone if alert.type == "leave" else None)
        if alert.type == "enter":
            inside[device] = zone
        here = here - {device} if alert.type == "away" else here | {device}
    kinds, present = Counter(alert.type for alert in alerts), ward.now()
    assert min(kinds["leave"], kinds["away"]) > 0
    assert (present.site, Counter(present.zones)) == (len(here), Counter(inside.values()))
    assert kinds["enter"] == len(ward.visits()) == sum(each.visits[0] for each in ward.series(0, HOUR).zones.values())
